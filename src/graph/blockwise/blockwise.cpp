#include "graph/blockwise/blockwise.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "graph/blockwise/slicing.hpp"
#include "graph/blockwise/traffic.hpp"

namespace shapejit::graph {
namespace {

// Stages that could form a run, from the last to the first.
struct RunCandidate {
  std::vector<SlicedStage> stages;
  BlockRun run;
  double gain = 0;
};

// Takes the stages from the last to the first, and ends a run at each one that gains from it.
class RunSearch {
 public:
  RunSearch(const Schedule& schedule, int first_temporary, const Costs& costs)
      : first_temporary_(first_temporary),
        costs_(costs),
        stages_touching_(first_temporary + schedule.temporaries.size()),
        first_touches_(stages_touching_.size()) {
    std::vector<const Stage*> latest(stages_touching_.size());
    for (const Stage& stage : schedule.stages) {
      waiting_.push_back(&stage);
      stage.for_each_access_to_memory([&](const Access& access) {
        if (latest[access.buffer] == nullptr) first_touches_[access.buffer] = &stage;
        stages_touching_[access.buffer] += std::exchange(latest[access.buffer], &stage) != &stage ? 1 : 0;
      });
    }
  }

  bool could_gain() const {
    return std::ranges::any_of(waiting_, [&](const Stage* stage) { return shares_much(*stage); });
  }

  bool is_done() const { return waiting_.empty(); }

  // The last stage that is left, with any that run in blocks with it.
  RunCandidate take_last() {
    RunCandidate best = best_ending_at(waiting_.size() - 1);
    // A stage that has only a short axis in common with its sources must not keep them from a better one.
    if (best.gain > 0) {
      const auto second = std::ranges::find(waiting_, best.stages[1].stage) - waiting_.begin();
      if (best_ending_at(second).gain > best.gain) best = {};
    }
    if (best.gain <= 0) best = {{{waiting_.back()}}};
    for (const SlicedStage& each : best.stages)
      waiting_.erase(std::prev(std::find(waiting_.rbegin(), waiting_.rend(), each.stage).base()));
    return best;
  }

 private:
  // Up to an eighth of the second-level cache stays there anyway, beside all else that a stage touches.
  bool burdens_cache(double bytes) const { return 8 * bytes > static_cast<double>(costs_.l2_bytes); }

  // Whether it has more memory in common with other stages than the cache would hold anyway, and than a
  // further block would cost it in packed weights.
  bool shares_much(const Stage& stage) const {
    double shared = 0;
    double weights = 0;
    stage.for_each_access_to_memory([&](const Access& access) {
      if (stages_touching_[access.buffer] > 1) {
        shared += footprint_of(stage, access);
      } else if (access.format.is_packed()) {
        weights += footprint_of(stage, access);
      }
    });
    return burdens_cache(shared) && shared > weights;
  }

  RunCandidate best_ending_at(std::size_t index) const {
    const Stage& last = *waiting_[index];
    RunCandidate best;
    if (!shares_much(last)) return best;
    for (int axis = 0; axis < std::ssize(last.extents); ++axis) {
      if (!can_slice(last, axis)) continue;
      const std::vector<SlicedStage> found =
          find_sliced_with({&last, axis}, std::span(waiting_).first(index), first_touches_);
      for (std::size_t count = 2; count <= found.size(); ++count) {
        if (count < found.size() && !repacks_much(found[count])) continue;
        RunCandidate candidate = weigh(std::span(found).first(count));
        if (candidate.gain > best.gain) best = std::move(candidate);
      }
    }
    return best;
  }

  // Only such a stage can spoil a run: each block would pass over its large weight.
  bool repacks_much(const SlicedStage& sliced) const {
    return std::ranges::any_of(sliced.stage->reads, [&](const Access& read) {
      return !read.is_pointwise && sliced.step_of(read) == 0 &&
             burdens_cache(footprint_of(*sliced.stage, read));
    });
  }

  RunCandidate weigh(std::span<const SlicedStage> stages) const {
    RunCandidate candidate{
        {stages.begin(), stages.end()},
        {.stages = stages.size(), .extent = stages[0].slices(), .locals = locals_of(stages)}};
    choose_block(candidate.run, stages, costs_);
    candidate.gain = gain_of(candidate.run);
    return candidate;
  }

  // The temporaries that these stages write and read, and that no other touches.
  std::vector<int> locals_of(std::span<const SlicedStage> stages) const {
    struct Seen {
      const Stage* latest = nullptr;
      int stages = 0;
      bool is_read = false;
    };
    std::map<int, Seen> seen;
    for (const SlicedStage& each : stages) {
      each.stage->for_each_access([&](const Access& access) {
        Seen& entry = seen[access.buffer];
        entry.stages += std::exchange(entry.latest, each.stage) != each.stage ? 1 : 0;
      });
      for (const Access& read : each.stage->reads) seen[read.buffer].is_read = true;
    }
    std::vector<int> locals;
    for (const auto& [buffer, entry] : seen) {
      if (buffer >= first_temporary_ && entry.is_read && entry.stages == stages_touching_[buffer])
        locals.push_back(buffer);
    }
    return locals;
  }

  int first_temporary_;
  const Costs& costs_;
  std::vector<int> stages_touching_;         // each buffer
  std::vector<const Stage*> first_touches_;  // of each buffer
  std::vector<const Stage*> waiting_;
};

// The stage for a block of `length` slices. A local keeps its layout, with a block in place of all slices.
Stage cut_to_block(const SlicedStage& sliced, const BlockRun& run, std::int64_t length) {
  Stage stage = *sliced.stage;
  keep_order_of_product(stage);
  stage.for_each_access([&](Access& access) {
    const std::int64_t step = sliced.step_of(access);
    if (std::ranges::count(run.locals, access.buffer) == 0) {
      access.block_step = step * run.block;
      return;
    }
    const std::int64_t period = step * run.extent;
    const auto shrink = [&](std::int64_t& place) {
      place = place / period * step * run.block + place % period;
    };
    shrink(access.offset);
    std::ranges::for_each(access.strides, shrink);
  });
  stage.extents[sliced.axis] = length * sliced.scale;
  stage.is_block = length == run.block;
  return stage;
}

void shrink_locals(const RunCandidate& candidate, std::span<ops::Layout> temporaries, int first_temporary) {
  const BlockRun& run = candidate.run;
  std::map<int, std::int64_t> step_bytes;
  for (const SlicedStage& each : candidate.stages) {
    for (const Access& write : each.stage->writes) step_bytes[write.buffer] = each.step_bytes_of(write);
  }
  for (const int local : run.locals) {
    ops::Layout& layout = temporaries[local - first_temporary];
    const std::int64_t step = step_bytes[local] / size_of(layout.dtype);
    layout.shape = {ops::element_count(layout.shape) / (step * run.extent), run.block, step};
    layout.strides = ops::row_major_strides(layout.shape);
  }
}

}  // namespace

void run_in_blocks(Schedule& schedule, int first_temporary, const Costs& costs) {
  RunSearch search(schedule, first_temporary, costs);
  if (!search.could_gain()) return;
  std::vector<RunCandidate> pieces;
  while (!search.is_done()) pieces.push_back(search.take_last());
  if (pieces.size() == schedule.stages.size()) return;

  std::vector<Stage> stages;
  stages.reserve(schedule.stages.size());
  for (RunCandidate& piece : pieces | std::views::reverse) {
    if (piece.stages.size() == 1) {
      stages.push_back(std::move(schedule.stages[piece.stages[0].stage - schedule.stages.data()]));
      continue;
    }
    BlockRun& run = piece.run;
    run.first = stages.size();
    for (const std::int64_t length : {run.block, run.extent % run.block}) {
      for (const SlicedStage& each : piece.stages | std::views::reverse) {
        if (length > 0) stages.push_back(cut_to_block(each, run, length));
      }
    }
    shrink_locals(piece, schedule.temporaries, first_temporary);
    schedule.runs.push_back(std::move(run));
  }
  schedule.stages = std::move(stages);
}

}  // namespace shapejit::graph
