#include "kernels/operand.hpp"

#include <bit>

#include "x86/any_length.hpp"

namespace shapejit::kernels {
namespace {

std::int64_t lengths_in(std::int64_t stride, int length_slot) {
  return length_slot == x86::kNoLengthSlot ? 0 : stride / x86::kAnyLength;
}

}  // namespace

std::string extent_text(std::int64_t extent) {
  if (extent == kCount) return "count";
  return extent == kSecondCount ? "count2" : std::to_string(extent);
}

std::string operand_text(const std::string& role, const Operand& operand, int length_slot) {
  std::string text = "  " + role + ": " + std::string(name_of(operand.dtype)) + ", strides in bytes [";
  for (std::size_t i = 0; i < operand.strides.size(); ++i) {
    const std::int64_t stride = operand.strides[i];
    const bool is_known = slot_of_stride(stride) < 0 && lengths_in(stride, length_slot) == 0;
    text += (i > 0 ? ", " : "") + (is_known ? std::to_string(stride) : "any");
  }
  return text + "]\n";
}

std::int64_t actual_stride(std::int64_t stride, void* const* data, int length_slot) {
  if (const int slot = slot_of_stride(stride); slot >= 0) return std::bit_cast<std::int64_t>(data[slot]);
  const std::int64_t lengths = lengths_in(stride, length_slot);
  return lengths == 0 ? stride : lengths * std::bit_cast<std::int64_t>(data[length_slot]);
}

}  // namespace shapejit::kernels
