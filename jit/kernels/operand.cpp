#include "kernels/operand.hpp"

#include <fmt/ranges.h>

#include "ir/positions.hpp"

namespace shapejit::kernels {

std::int64_t Arguments::offset_of(const Operand& operand, std::span<const std::int64_t> index) const {
  std::int64_t bytes = operand.offset.value(sizes);
  for (std::size_t dim = 0; dim < index.size(); ++dim)
    bytes += index[dim] * operand.strides[dim].value(sizes);
  return bytes;
}

char* Arguments::address_of(const Operand& operand, std::span<const std::int64_t> index) const {
  void* const start = operand.slot == Operand::kOrigin ? ir::positions_origin() : data[operand.slot];
  return static_cast<char*>(start) + offset_of(operand, index);
}

bool step_index(std::span<std::int64_t> index, std::span<const std::int64_t> extents) {
  for (std::size_t dim = index.size(); dim-- > 0;) {
    if (++index[dim] < extents[dim]) return true;
    index[dim] = 0;
  }
  return false;
}

std::string sizes_text(std::span<const Size> sizes, std::string_view separator, std::string_view unknown) {
  std::vector<std::string> words;
  for (const Size& size : sizes)
    words.emplace_back(size.is_known() ? fmt::to_string(size.constant()) : unknown);
  return fmt::format("{}", fmt::join(words, separator));
}

std::string operand_text(std::string_view role, const Operand& operand) {
  return fmt::format("  {}: {}{}, strides in bytes [{}]\n", role, name_of(operand.dtype),
                     operand.is_positions ? " positions" : "", sizes_text(operand.strides, ", ", "any"));
}

std::string operands_text(std::span<const Operand> operands, std::size_t first_input, std::size_t inputs) {
  std::string text;
  for (std::size_t i = first_input; const Operand& operand : operands) {
    text +=
        operand_text(i < inputs ? fmt::format("input {}", i) : fmt::format("output {}", i - inputs), operand);
    ++i;
  }
  return text;
}

}  // namespace shapejit::kernels
