#include "plan/collapse.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>

namespace shapejit::plan {

std::int64_t Loops::points() const {
  return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies{});
}

void Loops::add(const graph::Access& access, const Dims& strides) {
  kernels::Operand& operand = operands.emplace_back(kernels::Operand{access.buffer, access.dtype});
  operand.offset = access.offset * size_of(access.dtype);
  operand.strides.resize(strides.size());
  // The stride of a unit dimension may be anything, even too large to count in bytes.
  for (std::size_t dim = 0; dim < strides.size(); ++dim)
    operand.strides[dim] = extents[dim] == 1 ? 0 : strides[dim] * size_of(access.dtype);
}

Loops Loops::select(std::span<const int> dims) const {
  const auto pick = [&](const std::vector<std::int64_t>& values, std::int64_t for_unit) {
    std::vector<std::int64_t> picked(dims.size());
    std::ranges::transform(dims, picked.begin(), [&](int dim) { return dim < 0 ? for_unit : values[dim]; });
    return picked;
  };
  Loops result{pick(extents, 1)};
  result.operands.reserve(operands.size());
  for (const kernels::Operand& each : operands)
    result.operands.push_back({each.slot, each.dtype, pick(each.strides, 0), each.offset});
  return result;
}

Loops collapse(const Loops& loops, int leader) {
  std::vector<int> order;
  order.reserve(loops.rank());
  for (int dim = 0; dim < loops.rank(); ++dim) {
    if (loops.extents[dim] != 1) order.push_back(dim);
  }
  std::ranges::sort(order, {},
                    [&](int dim) { return std::pair(-std::abs(loops.operands[leader].strides[dim]), dim); });
  Loops result = loops.select(order);

  int kept = 0;
  for (int dim = 0; dim < result.rank(); ++dim) {
    const std::int64_t extent = result.extents[dim];
    if (result.operands[leader].strides[dim] < 0) {
      for (kernels::Operand& operand : result.operands) {
        operand.offset += (extent - 1) * operand.strides[dim];
        operand.strides[dim] = -operand.strides[dim];
      }
    }
    const bool merges =
        kept > 0 && std::ranges::all_of(result.operands, [&](const kernels::Operand& operand) {
          return operand.strides[kept - 1] == operand.strides[dim] * extent;
        });
    if (!merges) result.extents[kept++] = 1;
    result.extents[kept - 1] *= extent;
    for (kernels::Operand& operand : result.operands) operand.strides[kept - 1] = operand.strides[dim];
  }
  result.extents.resize(kept);
  for (kernels::Operand& operand : result.operands) operand.strides.resize(kept);
  return result;
}

std::string list_text(std::span<const std::int64_t> values) {
  std::string text = "[";
  for (const std::int64_t value : values) text += (text.size() > 1 ? ", " : "") + std::to_string(value);
  return text + "]";
}

}  // namespace shapejit::plan
