#include "plan/fit.hpp"

#include <algorithm>
#include <cstdlib>

#include "x86/any_length.hpp"

namespace shapejit::plan {

bool Fit::stretch(std::span<kernels::Operand> operands, std::span<const std::int64_t> extents) const {
  const auto is_too_large = [&](const kernels::Operand& operand) {
    std::int64_t bytes = std::abs(operand.offset);
    for (std::size_t dim = 0; dim < extents.size(); ++dim)
      bytes += std::abs(operand.strides[dim]) * extents[dim];
    return bytes > x86::kMostBytesBesideAnyLength;
  };
  if (changing_extent < 2 || std::ranges::any_of(operands, is_too_large)) return false;

  bool found = false;
  for (kernels::Operand& operand : operands) {
    std::int64_t step = 0;
    for (std::size_t dim = 0; dim < extents.size(); ++dim) {
      const std::int64_t stride = std::abs(operand.strides[dim]);
      if (extents[dim] == changing_extent && stride != 0 && (step == 0 || stride < step)) step = stride;
    }
    for (std::int64_t& stride : operand.strides) {
      if (step == 0 || stride == 0 || stride % (step * changing_extent) != 0) continue;
      stride = stride / changing_extent * x86::kAnyLength;
      found = true;
    }
  }
  return found;
}

}  // namespace shapejit::plan
