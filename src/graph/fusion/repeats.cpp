#include "graph/fusion/repeats.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "graph/fusion/lowering.hpp"

namespace shapejit::graph {
namespace {

// Whether it fills a temporary with copies of elements, which it may widen.
bool only_repeats(const Stage& stage, const Schedule& schedule, int first_temporary) {
  if (!std::holds_alternative<Pointwise>(stage.body) || stage.is_update || stage.reads.size() != 1 ||
      stage.writes.size() != 1 || stage.program.instructions.size() != 1)
    return false;
  const Access& read = stage.reads[0];
  const Access& write = stage.writes[0];
  bool repeats = false;
  for (std::size_t axis = 0; axis < stage.extents.size(); ++axis)
    repeats |= stage.extents[axis] > 1 && read.strides[axis] == 0;
  const bool keeps_values =
      write.dtype == read.dtype || (is_floating(read.dtype) && write.dtype == DType::kF32);
  if (!repeats || !keeps_values || write.buffer < first_temporary) return false;
  return ops::element_count(stage.extents) ==
         ops::element_count(schedule.temporaries[write.buffer - first_temporary].shape);
}

// The axis of the copy along which a step of so many elements in its temporary leads.
std::optional<std::size_t> axis_holding(const Stage& copy, std::int64_t step) {
  for (std::size_t axis = 0; axis < copy.extents.size(); ++axis) {
    const std::int64_t stride = copy.writes[0].strides[axis];
    if (stride > 0 && stride <= step && step < stride * copy.extents[axis] && step % stride == 0) return axis;
  }
  return std::nullopt;
}

// Leaves an axis `inner` indices, and adds a last one for the rest. A row stays whole, for the order of its
// sums.
bool split_axis(Stage& stage, std::size_t axis, std::int64_t inner) {
  const auto* reduction = std::get_if<Reduction>(&stage.body);
  if (inner < 2 || stage.extents[axis] % inner != 0 || stage.extents.size() == kMaxRank ||
      (reduction != nullptr && reduction->axes[axis]))
    return false;
  const std::int64_t outer = std::exchange(stage.extents[axis], inner) / inner;
  stage.extents.push_back(outer);
  stage.for_each_access([&](Access& access) { access.strides.push_back(access.strides[axis] * inner); });
  return true;
}

bool redirect(Stage& stage, std::size_t read, const Stage& copy) {
  Access original = copy.reads[0];
  original.strides.clear();
  std::vector<std::int64_t> reached(copy.extents.size());  // the last index along each of the copy's axes
  for (std::size_t axis = 0; axis < stage.extents.size(); ++axis) {
    const std::int64_t step = stage.extents[axis] > 1 ? stage.reads[read].strides[axis] : 0;
    std::int64_t& stride = original.strides.emplace_back(0);
    if (step == 0) continue;
    const std::optional<std::size_t> along = axis_holding(copy, step);
    if (!along) return false;
    const std::int64_t extent = copy.extents[*along];
    const std::int64_t indices = step / copy.writes[0].strides[*along];
    const bool runs_on = (stage.extents[axis] - 1) * indices >= extent;
    if (runs_on && (extent % indices != 0 || !split_axis(stage, axis, extent / indices))) return false;
    reached[*along] += (stage.extents[axis] - 1) * indices;
    if (reached[*along] >= extent) return false;
    stride = indices * copy.reads[0].strides[*along];
  }
  stage.program.inputs[read] = original.dtype;
  stage.reads[read] = std::move(original);
  return true;
}

// The dimensions of a summed row may have to merge, which those of the original need not.
bool can_take_other_reads(const Stage& stage) {
  if (const auto* reduction = std::get_if<Reduction>(&stage.body))
    return stage.sums.empty() || reduction->axes.count() == 1;
  return std::holds_alternative<Pointwise>(stage.body);
}

std::optional<Stage> reading_through(Stage stage, const Stage& copy) {
  if (!can_take_other_reads(stage)) return std::nullopt;
  for (std::size_t i = 0; i < stage.reads.size(); ++i) {
    const Access& read = stage.reads[i];
    if (read.buffer != copy.writes[0].buffer) continue;
    if (read.offset != 0 || read.is_displaced() || !redirect(stage, i, copy)) return std::nullopt;
  }
  return stage;
}

// Changes nothing unless every reader can do without the copy.
bool bypass(const Stage& copy, std::vector<Stage>& stages) {
  const int temporary = copy.writes[0].buffer;
  std::vector<std::pair<Stage*, Stage>> changes;
  bool is_source_replaced = false;  // as an update replaces its base
  for (Stage& stage : stages) {
    const auto writes = [&](int buffer) {
      return std::ranges::count(stage.writes, buffer, &Access::buffer) > 0;
    };
    if (&stage != &copy && writes(temporary)) return false;
    is_source_replaced |= &stage > &copy && writes(copy.reads[0].buffer);
    if (std::ranges::count(stage.reads, temporary, &Access::buffer) == 0) continue;
    if (is_source_replaced) return false;
    std::optional<Stage> changed = reading_through(stage, copy);
    if (!changed) return false;
    changes.emplace_back(&stage, std::move(*changed));
  }
  for (auto& [stage, changed] : changes) *stage = std::move(changed);
  return true;
}

}  // namespace

void read_through_repeats(Schedule& schedule, int first_temporary) {
  std::vector<bool> is_dropped(schedule.temporaries.size());
  for (Stage& stage : schedule.stages) {
    if (!only_repeats(stage, schedule, first_temporary) || !bypass(stage, schedule.stages)) continue;
    is_dropped[stage.writes[0].buffer - first_temporary] = true;
    stage.reads.clear();
    stage.writes.clear();
  }
  drop_temporaries(schedule, first_temporary, is_dropped);
}

}  // namespace shapejit::graph
