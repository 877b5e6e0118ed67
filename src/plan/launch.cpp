#include "plan/launch.hpp"

#include <algorithm>

namespace shapejit::plan {

Size LaunchBuilder::extent(Amount extent) {
  if (!extent.changes) return extent.value;
  launch.sizes.push_back(extent);
  return Size::symbol(static_cast<int>(launch.sizes.size()) - 1);
}

// Equal strides share a symbol, and so the registers that hold its multiples.
Size LaunchBuilder::stride(Amount bytes, DType dtype) {
  if (!bytes.changes || std::abs(bytes) <= short_elements_ * size_of(dtype)) return bytes.value;
  const auto equal =
      std::ranges::find(stride_symbols_, bytes.value, [&](int symbol) { return launch.sizes[symbol]; });
  if (equal != stride_symbols_.end()) return Size::symbol(*equal);
  stride_symbols_.push_back(static_cast<int>(launch.sizes.size()));
  return extent(bytes);
}

kernels::Operand LaunchBuilder::describe(const Strided& operand, int slot, int dims) {
  if (is_one_call_)
    slot = operand.buffer == Bindings::kPositions ? kernels::Operand::kOrigin : operand.buffer;
  kernels::Operand described{.slot = slot, .dtype = operand.dtype, .is_positions = operand.is_positions};
  described.strides.reserve(dims);
  for (const Amount bytes : std::span(operand.strides).first(dims))
    described.strides.push_back(stride(bytes, operand.dtype));
  if (is_one_call_) described.offset = extent(operand.offset);
  return described;
}

int LaunchBuilder::add(kernels::Description::Kind kernel) {
  launch.kernels.push_back(std::make_shared<const kernels::Description>(std::move(kernel)));
  return static_cast<int>(launch.kernels.size()) - 1;
}

void LaunchBuilder::set_loops(const Loops& loops, int work_dims) {
  launch.bindings = {work_dims, {loops.extents.begin() + work_dims, loops.extents.end()}};
}

int LaunchBuilder::bind(const Strided& operand) {
  Bindings& bindings = launch.bindings;
  bindings.starts.push_back({operand.buffer, operand.offset});
  bindings.strides.insert(bindings.strides.end(), operand.strides.begin(), operand.strides.end());
  bindings.strides.resize(bindings.starts.size() * bindings.dims());
  return static_cast<int>(bindings.starts.size()) - 1;
}

}  // namespace shapejit::plan
