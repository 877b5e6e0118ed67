#include <optional>
#include <utility>

#include "graph/fusion/lowering.hpp"
#include "graph/fusion/unpacking.hpp"

namespace shapejit::graph {
namespace {

// The kept axis that runs along all of N, provided that the last axis runs along all of K, and that the
// others step over whole matrices.
std::optional<int> find_panel_axis(const Stage& stage, const Access& factor, const Panels& panels) {
  if (stage.extents.back() != panels.k || (panels.k > 1 && factor.strides.back() != panels.columns))
    return std::nullopt;
  const auto axes = static_cast<int>(stage.extents.size());
  const int kept = axes - std::get<Product>(stage.body).summed_axes;
  std::optional<int> found;
  for (int axis = 0; axis + 1 < axes; ++axis) {
    if (factor.strides[axis] % (panels.rows * panels.columns) == 0) continue;
    if (found || axis >= kept || factor.strides[axis] != 1 || stage.extents[axis] != panels.n)
      return std::nullopt;
    found = axis;
  }
  if (panels.n > 1) return found;
  // Nothing moves along a single column, so any unit axis can stand for it.
  for (int axis = 0; axis < kept; ++axis) {
    if (stage.extents[axis] == 1) found = axis;
  }
  return found;
}

// Its values have no addresses of their own, so the access counts bytes.
void count_in_bytes(Access& factor, const Panels& panels) {
  const std::int64_t column_bytes = panels.format.column_bytes(panels.k);
  factor.dtype = DType::kU8;
  factor.offset = factor.offset / panels.rows * column_bytes;
  for (std::int64_t& stride : factor.strides) stride = stride / panels.rows * column_bytes;
  factor.strides.back() = 1;
}

// Any axis may step along K, or over whole panels. One kept axis runs along the columns. None may run on from
// the end of one row into the next, as a reshape could make it.
void try_reading_filters(const Stage& stage, Access& factor, const Panels& panels) {
  const std::int64_t width = panels.format.panel_columns;
  const auto in_panels = [&](std::int64_t place) {
    return place / panels.columns * width + place % panels.columns * panels.rows;
  };
  Access read = factor;
  std::int64_t last_column = factor.offset % panels.columns;
  for (int axis = 0; axis < std::ssize(stage.extents); ++axis) {
    const std::int64_t stride = stage.extents[axis] > 1 ? factor.strides[axis] : 0;
    const bool is_along_columns =
        stride == 1 && read.panel_axis < 0 && axis < std::ssize(stage.result_extents());
    if (is_along_columns) read.panel_axis = axis;
    if (!is_along_columns && (stride < 0 || stride % width != 0)) return;
    read.strides[axis] = in_panels(stride);
    last_column += (stage.extents[axis] - 1) * (stride % panels.columns);
  }
  if (read.panel_axis < 0 || factor.offset % width != 0 || last_column >= panels.columns) return;
  read.offset = in_panels(factor.offset);
  read.format = panels.format;
  factor = std::move(read);
}

void try_reading_in_place(Stage& stage, const Panels& panels) {
  if (!panels.suits_target || !std::holds_alternative<Product>(stage.body)) return;
  const int side = stage.reads[0].buffer == panels.input ? 0 : 1;
  Access& factor = stage.reads[side];
  const Access& other = stage.reads[1 - side];
  if (factor.buffer != panels.input || other.buffer == panels.input || other.format.is_packed()) return;
  if (panels.format.holds_filters && factor.windows.empty()) try_reading_filters(stage, factor, panels);
  if (panels.format.holds_filters || !stage.reads[0].windows.empty()) return;
  const std::optional<int> axis = find_panel_axis(stage, factor, panels);
  // In an einsum the other factor may run along the columns too, which makes them a batch.
  if (!axis || other.strides[*axis] != 0) return;
  factor.format = panels.format;
  factor.panel_axis = *axis;
  factor.strides[*axis] = panels.rows;
  factor.strides.back() = panels.format.panel_columns;
  if (panels.format.is_quantized()) count_in_bytes(factor, panels);
  for (Sum& sum : stage.sums) try_reading_in_place(sum.alone, panels);
}

// Adds stages to a schedule one by one, with those that unpack for them.
class PackedBinder {
 public:
  PackedBinder(Schedule& schedule, const Request& request)
      : schedule_(schedule), request_(request), inputs_(request.inputs.size()) {
    for (const PackedInput& packed : request.packed) inputs_[packed.input].packed = &packed;
  }

  // Binds the packed inputs before `end`, from the last to the first. Of two packed factors only one is read
  // in place, and the weight usually comes last.
  void add(Stage&& stage, int end) {
    while (const PackedInput* packed = last_packed_input(stage, end)) {
      end = packed->input;
      const Panels panels{*packed, request_.inputs[packed->input]};
      if (std::vector<Stage> stages = unpack_gathered(panels, stage, request_.features); !stages.empty()) {
        for (Stage& each : stages) add(std::move(each), end);
        return;
      }
      try_reading_in_place(stage, panels);
      for (Access& read : stage.reads) {
        if (read.buffer == packed->input && !read.format.is_packed()) read.buffer = copy_of(panels);
      }
    }
    schedule_.stages.push_back(std::move(stage));
  }

 private:
  struct InputState {
    const PackedInput* packed = nullptr;
    int copy = kAbsent;
  };

  const PackedInput* last_packed_input(const Stage& stage, int end) const {
    int last = kAbsent;
    for (const Access& read : stage.reads) {
      if (read.buffer > last && read.buffer < end && inputs_[read.buffer].packed != nullptr)
        last = read.buffer;
    }
    return last == kAbsent ? nullptr : inputs_[last].packed;
  }

  int copy_of(const Panels& panels) {
    int& copy = inputs_[panels.input].copy;
    if (copy != kAbsent) return copy;
    copy = request_.first_temporary() + static_cast<int>(schedule_.temporaries.size());
    const Dims shape{panels.matrices, panels.rows, panels.columns};
    schedule_.temporaries.push_back({panels.layout.dtype, shape, ops::row_major_strides(shape)});
    schedule_.stages.push_back(unpack_whole(panels, copy, request_.features));
    return copy;
  }

  Schedule& schedule_;
  const Request& request_;
  std::vector<InputState> inputs_;
};

}  // namespace

void bind_packed_inputs(Schedule& schedule, const Request& request) {
  if (request.packed.empty()) return;
  std::vector<Stage> stages = std::exchange(schedule.stages, {});
  schedule.stages.reserve(stages.size());
  PackedBinder binder(schedule, request);
  for (Stage& stage : stages) binder.add(std::move(stage), static_cast<int>(request.inputs.size()));
}

}  // namespace shapejit::graph
