#include "graph/fusion/seams.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace shapejit::graph {
namespace {

// Elements of a row for each one that is computed in vain.
constexpr std::int64_t kLeastRowToSeam = 8;

// The two innermost axes of a stage, and the elements from the end of one row to the start of the next.
struct Seam {
  std::size_t rows;
  std::size_t columns;
  std::int64_t width;
};

// An index that is computed in vain could be refused.
bool is_plain_pointwise(const Stage& stage) {
  return std::holds_alternative<Pointwise>(stage.body) && !stage.is_update &&
         std::ranges::none_of(stage.reads, &Access::is_displaced);
}

std::optional<Seam> find_seam(const Stage& stage) {
  if (!is_plain_pointwise(stage)) return std::nullopt;
  const std::vector<std::int64_t>& strides = stage.writes[0].strides;
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (stage.extents[axis] > 1) axes.push_back(axis);
  }
  std::ranges::sort(axes, {}, [&](std::size_t axis) { return strides[axis]; });
  if (axes.size() < 2 || strides[axes[0]] != 1) return std::nullopt;

  const std::int64_t pitch = strides[axes[1]];
  const Seam seam{axes[1], axes[0], pitch - stage.extents[axes[0]]};
  bool runs_on = seam.width > 0 && seam.width <= stage.extents[seam.columns] / kLeastRowToSeam;
  stage.for_each_access([&](const Access& access) {
    runs_on &= access.strides[seam.rows] == pitch * access.strides[seam.columns];
  });
  return runs_on ? std::optional(seam) : std::nullopt;
}

// Whether the other only fills more of the same buffers, so that either may run first.
bool is_sibling(const Stage& stage, const Stage& other) {
  const auto is_written = [&](const Access& access) {
    return std::ranges::count(stage.writes, access.buffer, &Access::buffer) > 0;
  };
  return is_plain_pointwise(other) && std::ranges::all_of(other.writes, is_written) &&
         std::ranges::none_of(other.reads, is_written);
}

// The columns that `other` writes just before or after each row of `write`.
std::int64_t columns_beside(const Stage& stage, const Access& write, const Seam& seam, const Stage& other) {
  std::vector<std::int64_t> extents = stage.extents;
  if (other.extents.size() != extents.size()) return 0;
  const std::int64_t columns = std::exchange(extents[seam.columns], other.extents[seam.columns]);
  if (other.extents != extents) return 0;
  return extents[seam.columns] * std::ranges::count_if(other.writes, [&](const Access& each) {
           const std::int64_t first = each.offset - write.offset;
           return each.buffer == write.buffer && each.strides == write.strides &&
                  each.block_step == write.block_step && first != 0 && first >= -seam.width &&
                  first + extents[seam.columns] <= columns + seam.width;
         });
}

bool fill_seam(std::span<const Stage> siblings, const Stage& stage, const Seam& seam) {
  return std::ranges::all_of(stage.writes, [&](const Access& write) {
    std::int64_t filled = 0;
    for (const Stage& other : siblings) filled += columns_beside(stage, write, seam, other);
    return write.strides[seam.columns] == 1 && filled == seam.width;
  });
}

// The stages run one after another, on the same block if they have one.
void widen_stages(std::span<Stage> stages) {
  for (auto stage = stages.begin(); stage != stages.end(); ++stage) {
    const std::optional<Seam> seam = find_seam(*stage);
    if (!seam || !is_sibling(*stage, *stage)) continue;
    auto first = stage;
    while (first != stages.begin() && is_sibling(*stage, first[-1])) --first;
    const auto end =
        std::find_if_not(stage, stages.end(), [&](const Stage& other) { return is_sibling(*stage, other); });
    if (!fill_seam({first, end}, *stage, *seam)) continue;

    std::int64_t& columns = stage->extents[seam->columns];
    columns += (std::exchange(stage->extents[seam->rows], 1) - 1) * (columns + seam->width);
    if (stage != first) std::swap(stage->boundary, stage[-1].boundary);
    std::rotate(first, stage, stage + 1);
  }
}

}  // namespace

void run_across_seams(Schedule& schedule) {
  std::size_t first = 0;
  const auto take_until = [&](std::size_t end) {
    widen_stages(std::span(schedule.stages).first(end).subspan(std::exchange(first, end)));
  };
  for (const BlockRun& run : schedule.runs) {
    for (const std::size_t end : {run.first, run.first + run.stages, run.end()}) take_until(end);
  }
  take_until(schedule.stages.size());
}

}  // namespace shapejit::graph
