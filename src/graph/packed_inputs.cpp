#include "graph/packed_inputs.hpp"

#include <algorithm>
#include <optional>

namespace shapejit::graph {
namespace {

// A packed input: some matrices of K by N, each filled up to `rows` by `columns`.
struct Panels {
  Panels(const PackedInput& packed, const ops::Layout& layout)
      : buffer(packed.input), dtype(layout.dtype), format(packed.format) {
    const std::size_t rank = layout.shape.size();
    const bool sums_last = layout.strides.back() != 1;
    const Dims padded = format.padded_shape(layout.shape, sums_last);
    k = layout.shape[rank - (sums_last ? 1 : 2)];
    n = layout.shape[rank - (sums_last ? 2 : 1)];
    rows = padded[rank - 2];
    columns = padded[rank - 1];
    matrices = ops::element_count(layout.shape) / (k * n);
  }

  int buffer;
  DType dtype;
  formats::Format format;
  std::int64_t k;
  std::int64_t n;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t matrices;
};

// The kept axis that runs along all of N, provided that the last axis runs along all of K, and that the
// others step over whole matrices.
std::optional<int> find_panel_axis(const Stage& stage, const Access& factor, const Panels& panels) {
  if (stage.extents.back() != panels.k || factor.strides.back() != panels.columns) return std::nullopt;
  const auto axes = static_cast<int>(stage.extents.size());
  const int kept = axes - std::get<Product>(stage.body).summed_axes;
  std::optional<int> found;
  for (int axis = 0; axis + 1 < axes; ++axis) {
    if (factor.strides[axis] % (panels.rows * panels.columns) == 0) continue;
    if (found || axis >= kept || factor.strides[axis] != 1 || stage.extents[axis] != panels.n)
      return std::nullopt;
    found = axis;
  }
  return found;
}

void try_reading_in_place(Stage& stage, const Panels& panels) {
  if (!std::holds_alternative<Product>(stage.body)) return;
  const int side = stage.reads[0].buffer == panels.buffer ? 0 : 1;
  Access& factor = stage.reads[side];
  const Access& other = stage.reads[1 - side];
  if (factor.buffer != panels.buffer || other.buffer == panels.buffer || other.format.is_packed()) return;
  const std::optional<int> axis = find_panel_axis(stage, factor, panels);
  if (!axis) return;
  factor.format = panels.format;
  factor.panel_axis = *axis;
  factor.strides[*axis] = panels.rows;
  factor.strides.back() = panels.format.panel_columns;
  for (Sum& sum : stage.sums) try_reading_in_place(sum.alone, panels);
}

// Each point reads one block, and writes its values to consecutive rows of the copy.
Stage unpacking_stage(const Panels& panels, int copy, ir::Features features) {
  const std::int64_t width = panels.format.panel_columns;
  const std::int64_t depth = panels.format.family->depth;
  const std::int64_t blocks = panels.rows / depth;  // of a column
  Stage stage{.label = "unpack",
              .extents = {panels.matrices, panels.columns / width, blocks, width},
              .program = panels.format.family->unpack(panels.dtype, features)};
  stage.reads.push_back(
      {panels.buffer, stage.program.inputs[0], {blocks * panels.columns, blocks * width, width, 1}});
  for (std::int64_t row = 0; row < depth; ++row) {
    stage.writes.push_back({copy,
                            stage.program.outputs[row].dtype,
                            {panels.rows * panels.columns, width, depth * panels.columns, 1},
                            row * panels.columns});
  }
  return stage;
}

}  // namespace

void PackedInputs::bind(Stage& stage, Schedule& schedule) {
  // Of two packed factors only one is read in place, and the weight usually comes last.
  for (std::size_t i = request_.packed.size(); i-- > 0;) {
    const PackedInput& packed = request_.packed[i];
    if (std::ranges::count(stage.reads, packed.input, &Access::buffer) == 0) continue;
    const Panels panels(packed, request_.inputs[packed.input]);
    if (packed.suits_target) try_reading_in_place(stage, panels);
    for (Access& read : stage.reads) {
      if (read.buffer != packed.input || read.format.is_packed()) continue;
      if (copies_[i] == 0) {
        copies_[i] =
            static_cast<int>(request_.inputs.size() + request_.outputs.size() + schedule.temporaries.size());
        const Dims shape{panels.matrices, panels.rows, panels.columns};
        schedule.temporaries.push_back({panels.dtype, shape, ops::row_major_strides(shape)});
        schedule.stages.push_back(unpacking_stage(panels, copies_[i], request_.features));
      }
      read.buffer = copies_[i];
    }
  }
}

}  // namespace shapejit::graph
