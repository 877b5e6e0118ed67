#include "graph/blockwise/slicing.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

namespace shapejit::graph {
namespace {

constexpr std::size_t kMostStagesSearched = 128;  // bounds the search's time

class SliceSearch {
 public:
  SliceSearch(const SlicedStage& last, std::span<const Stage* const> first_touches)
      : slices_(last.slices()), first_touches_(first_touches), earliest_(last.stage) {
    add(last);
  }

  // Whether the stage, or one before it, has a buffer in common with those found.
  bool reaches(const Stage& stage) const { return &stage >= earliest_; }

  void consider(const Stage& stage) {
    if (const std::optional<SlicedStage> sliced = find_axis(stage)) return add(*sliced);
    for (const Access& read : stage.reads) read_steps_[read.buffer] = kReadWhole;
  }

  std::vector<SlicedStage> found;

 private:
  // In place of a step: no stage that is found later may write the buffer.
  static constexpr std::int64_t kReadWhole = 0;

  void add(const SlicedStage& sliced) {
    found.push_back(sliced);
    for (const Access& read : sliced.stage->reads) {
      const std::int64_t step = sliced.keeps_to_slices(read) ? sliced.step_bytes_of(read) : kReadWhole;
      std::int64_t& known = read_steps_.try_emplace(read.buffer, step).first->second;
      if (known != step) known = kReadWhole;
    }
    sliced.stage->for_each_access_to_memory([&](const Access& access) {
      if (sliced.step_of(access) == 0) return;
      windows_.emplace(access.buffer, sliced.step_bytes_of(access));
      earliest_ = std::min(earliest_, first_touches_[access.buffer]);
    });
  }

  std::optional<SlicedStage> find_axis(const Stage& stage) const {
    for (int axis = 0; axis < std::ssize(stage.extents); ++axis) {
      if (!can_slice(stage, axis) || stage.extents[axis] % slices_ != 0) continue;
      const SlicedStage sliced{&stage, axis, stage.extents[axis] / slices_};
      if (writes_in_time(sliced) && shares_a_window(sliced)) return sliced;
    }
    return std::nullopt;
  }

  bool writes_in_time(const SlicedStage& sliced) const {
    return std::ranges::all_of(sliced.stage->writes, [&](const Access& write) {
      const auto read = read_steps_.find(write.buffer);
      return read == read_steps_.end() ||
             (read->second == sliced.step_bytes_of(write) && sliced.keeps_to_slices(write));
    });
  }

  bool shares_a_window(const SlicedStage& sliced) const {
    const auto is_shared = [&](const Access& access) {
      return windows_.contains({access.buffer, sliced.step_bytes_of(access)});
    };
    return std::ranges::any_of(sliced.stage->reads, is_shared) ||
           std::ranges::any_of(sliced.stage->writes, is_shared);
  }

  std::int64_t slices_;
  std::span<const Stage* const> first_touches_;
  const Stage* earliest_;
  std::map<int, std::int64_t> read_steps_;          // of each buffer that a later stage reads
  std::set<std::pair<int, std::int64_t>> windows_;  // buffers and steps of the stages found
};

}  // namespace

bool SlicedStage::keeps_to_slices(const Access& access) const {
  const std::int64_t step = step_of(access);
  if (step <= 0 || access.offset < 0 || access.is_displaced()) return false;
  const std::int64_t period = step * slices();
  std::int64_t last = access.offset % period;
  for (int each = 0; each < std::ssize(stage->extents); ++each) {
    const std::int64_t extent = each == axis ? scale : stage->extents[each];
    if (extent == 1) continue;
    if (access.strides[each] < 0) return false;
    if (access.strides[each] % period != 0) last += (extent - 1) * access.strides[each];
  }
  return last < step;
}

// Attention's order depends on its extents, and it keeps to the cache by itself.
bool can_slice(const Stage& stage, int axis) {
  if (axis >= std::ssize(stage.result_extents()) || stage.extents[axis] == 1 || stage.is_update) return false;
  if (const auto* reduction = std::get_if<Reduction>(&stage.body)) return !reduction->axes[axis];
  if (!stage.reads.empty() && std::ranges::count(stage.reads[0].windows, axis, &ir::Window::axis) > 0)
    return false;
  return !std::holds_alternative<Attention>(stage.body) &&
         std::ranges::count(stage.reads, axis, &Access::panel_axis) == 0;
}

std::vector<SlicedStage> find_sliced_with(const SlicedStage& last, std::span<const Stage* const> earlier,
                                          std::span<const Stage* const> first_touches) {
  SliceSearch search(last, first_touches);
  for (const Stage* stage : earlier | std::views::reverse | std::views::take(kMostStagesSearched)) {
    if (stage->is_update || !search.reaches(*stage)) break;
    search.consider(*stage);
  }
  return std::move(search.found);
}

}  // namespace shapejit::graph
