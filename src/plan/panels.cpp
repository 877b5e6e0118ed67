#include "plan/panels.hpp"

#include <algorithm>
#include <utility>

#include "ops/shapes.hpp"
#include "plan/contraction/packing.hpp"
#include "plan/contraction/tiling.hpp"

namespace shapejit::plan {
namespace {

// One packed input, in the terms of its panels.
struct Panels {
  Panels(const ops::Layout& layout, PanelFormat its_format) : dtype(layout.dtype), format(its_format) {
    const bool sums_last = layout.strides.back() != 1;
    k = layout.shape[layout.shape.size() - (sums_last ? 1 : 2)];
    n = layout.shape[layout.shape.size() - (sums_last ? 2 : 1)];
    const Dims padded = padded_shape(layout.shape, sums_last, format);
    rows = padded[padded.size() - 2];
    columns = padded.back();
    matrices = ops::element_count(layout.shape) / (k * n);
  }

  DType dtype;
  PanelFormat format;
  std::int64_t k;
  std::int64_t n;
  std::int64_t rows;  // with the filling
  std::int64_t columns;
  std::int64_t matrices;
};

// The dimension of the stage that runs along all the columns, if the sum runs along all the rows and the
// other dimensions take whole matrices. Otherwise -1.
int find_panel_dim(const graph::Stage& stage, const Dims& sum_extents, const graph::Factor& factor,
                   const Panels& panels) {
  const auto takes_matrices = [&](std::int64_t stride) {
    return stride % (panels.rows * panels.columns) == 0;
  };
  if (sum_extents.back() != panels.k || factor.sum_strides.back() != panels.columns ||
      !std::all_of(factor.sum_strides.begin(), factor.sum_strides.end() - 1, takes_matrices))
    return -1;
  const Dims& strides = factor.access.strides;
  const auto* const along = std::ranges::find_if_not(strides, takes_matrices);
  if (along == strides.end() || *along != 1 || !std::all_of(along + 1, strides.end(), takes_matrices))
    return -1;
  const auto dim = along - strides.begin();
  return stage.extents[dim] == panels.n ? static_cast<int>(dim) : -1;
}

// Has the stage's product read the input in its panels, if it can.
void try_reading_in_place(graph::Stage& stage, int input, const Panels& panels) {
  if (!stage.product) return;
  graph::Product& product = *stage.product;
  const bool is_a = product.a.access.buffer == input;
  graph::Factor& factor = is_a ? product.a : product.b;
  const graph::Factor& other = is_a ? product.b : product.a;
  if (factor.access.buffer != input || other.access.buffer == input || other.panel_columns != 0) return;
  const int dim = find_panel_dim(stage, product.sum_extents, factor, panels);
  if (dim < 0) return;
  factor.panel_dim = dim;
  factor.panel_columns = panels.format.columns;
  factor.access.strides[dim] = panels.rows;
  factor.sum_strides.back() = panels.format.columns;
  for (graph::Sum& sum : stage.sums) try_reading_in_place(sum.alone, input, panels);
}

bool reads_unpacked(const graph::Stage& stage, int input) {
  const auto reads = [&](const graph::Factor& factor) {
    return factor.access.buffer == input && factor.panel_columns == 0;
  };
  return std::ranges::count(stage.inputs, input, &graph::Access::buffer) > 0 ||
         (stage.product && (reads(stage.product->a) || reads(stage.product->b))) ||
         (stage.attention && std::ranges::any_of(stage.attention->operands, reads));
}

void renumber_panels(graph::Stage& stage, int from, int to) {
  if (!stage.product) return;
  for (graph::Factor* factor : {&stage.product->a, &stage.product->b}) {
    if (factor->access.buffer == from && factor->panel_columns != 0) factor->access.buffer = to;
  }
}

graph::Stage unpacking_stage(const Panels& panels, int from, int to, ir::Features features) {
  const std::int64_t width = panels.format.columns;
  const std::int64_t group = panels.format.row_group();
  const std::int64_t matrix = panels.rows * panels.columns;
  const DType bits = size_of(panels.dtype) == 2 ? DType::kI16 : panels.dtype;
  return {.label = "unpack",
          .extents = {panels.matrices, panels.columns / width, panels.rows / group, group, width},
          .program = copy_program(bits, bits, features),
          .inputs = {{from, bits, {matrix, panels.rows * width, group * width, 1, group}}},
          .outputs = {{to, bits, {matrix, width, group * panels.columns, panels.columns, 1}}}};
}

}  // namespace

PanelFormat panel_format_for(DType dtype, std::int64_t k, std::int64_t n, const x86::Target& target) {
  const int columns = panel_columns_for(dtype, n, target);
  if (k <= 1 || n <= columns || dtype == DType::kBool) return {};
  return {columns, dtype == DType::kBF16 && target.bf16_dot != x86::PairDot::kAbsent};
}

Dims padded_shape(const Dims& shape, bool sums_last, PanelFormat format) {
  Dims padded = shape;
  std::int64_t& rows = padded[shape.size() - 2];
  if (sums_last) std::swap(rows, padded.back());
  rows = kernels::round_up(rows, format.row_group());
  padded.back() = kernels::round_up(padded.back(), std::max(1, format.columns));
  return padded;
}

Dims packed_strides(const Dims& shape, bool sums_last, PanelFormat format) {
  Dims strides = ops::row_major_strides(padded_shape(shape, sums_last, format));
  if (sums_last) std::swap(strides[shape.size() - 2], strides.back());
  return strides;
}

void bind_packed_inputs(graph::Schedule& schedule, const graph::Graph& graph,
                        std::span<const ops::Layout> inputs, std::span<const PackedInput> packed,
                        const x86::Target& target) {
  if (schedule.stages.empty()) return;
  // Of two packed factors only one stays so, and the weight usually comes last.
  for (auto each = packed.rbegin(); each != packed.rend(); ++each) {
    const auto [input, format] = *each;
    const Panels panels(inputs[input], format);
    if (format == panel_format_for(panels.dtype, panels.k, panels.n, target)) {
      for (graph::Stage& stage : schedule.stages) try_reading_in_place(stage, input, panels);
    }
    if (std::ranges::none_of(schedule.stages,
                             [&](const graph::Stage& stage) { return reads_unpacked(stage, input); }))
      continue;
    const auto temporary =
        static_cast<int>(inputs.size() + graph.outputs().size() + schedule.temporaries.size());
    const Dims shape{panels.matrices, panels.rows, panels.columns};
    schedule.temporaries.push_back({panels.dtype, shape, ops::row_major_strides(shape)});
    schedule.exchanged_buffers.emplace_back(input, temporary);
    for (graph::Stage& stage : schedule.stages) renumber_panels(stage, input, temporary);
    schedule.stages.insert(schedule.stages.begin(),
                           unpacking_stage(panels, temporary, input, target.features()));
  }
}

}  // namespace shapejit::plan
