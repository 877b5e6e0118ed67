#include "kernels/operand.hpp"

namespace shapejit::kernels {

std::string extent_text(std::int64_t extent) {
  if (extent == kCount) return "count";
  return extent == kSecondCount ? "count2" : std::to_string(extent);
}

std::string operand_text(const std::string& role, const Operand& operand) {
  std::string text = "  " + role + ": " + std::string(name_of(operand.dtype)) + ", strides in bytes [";
  for (std::size_t i = 0; i < operand.strides.size(); ++i) {
    const std::int64_t stride = operand.strides[i];
    text += (i > 0 ? ", " : "") + (slot_of_stride(stride) < 0 ? std::to_string(stride) : "any");
  }
  return text + "]\n";
}

}  // namespace shapejit::kernels
