#include "plan/distinct_stages.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "ir/hash.hpp"
#include "plan/buffers.hpp"

namespace shapejit::plan {
namespace {

using graph::Access;
using graph::Stage;

// These name every field, so that a new one cannot be overlooked.
auto what_planners_read(const Access& access) {
  const auto& [buffer, dtype, strides, offset, format, panel_axis, windows, is_pointwise, reach, block_step] =
      access;
  return std::tuple_cat(
      std::tuple(buffer == Access::kPositions),
      std::tie(dtype, strides, offset, format, panel_axis, windows, is_pointwise, reach, block_step));
}

bool are_alike(std::span<const Access> a, std::span<const Access> b) {
  return std::ranges::equal(
      a, b, [](const Access& x, const Access& y) { return what_planners_read(x) == what_planners_read(y); });
}

bool are_alike(const Stage& a, const Stage& b);

bool are_alike(const graph::Sum& a, const graph::Sum& b) {
  const auto& [node, alone, axes, may_merge, scan] = a;
  return axes == b.axes && may_merge == b.may_merge && scan == b.scan && are_alike(alone, b.alone);
}

bool are_alike(const Stage& a, const Stage& b) {
  const auto& [label, extents, reads, writes, program, body, sums, boundary, is_block, is_update] = a;
  return extents == b.extents && is_block == b.is_block && is_update == b.is_update &&
         are_alike(reads, b.reads) && are_alike(writes, b.writes) && program == b.program && body == b.body &&
         std::ranges::equal(sums, b.sums, [](const auto& x, const auto& y) { return are_alike(x, y); });
}

std::uint64_t hash_of(const Stage& stage) {
  std::uint64_t hash = stage.body.index();
  for (const std::int64_t extent : stage.extents) hash = mix(hash, extent);
  stage.for_each_access([&](const Access& access) { hash = mix(hash, access.offset); });
  for (const ir::Instruction& each : stage.program.instructions) hash = mix(hash, each.op, each.immediate);
  return hash;
}

class StageSorter {
 public:
  explicit StageSorter(DistinctStages& result) : result_(result) {}

  // Outside a BlockRun there are no windows.
  void add(const Stage& stage, std::span<const Window> windows) {
    const std::size_t accesses = stage.reads.size() + stage.writes.size();
    const bool is_shared = accesses <= OneCall::kMostBindings;
    DistinctStages::Instance& instance = result_.instances.emplace_back();
    if (is_shared) instance.buffers.reserve(accesses);
    numbers_.clear();
    stage.for_each_access([&](const Access& access) {
      const int buffer = windows.empty() ? access.buffer : place_of(Window::of(access), windows);
      if (!is_shared || buffer == Access::kPositions) return numbers_.push_back(buffer);
      numbers_.push_back(place_of(buffer, instance.buffers));
      if (numbers_.back() == std::ssize(instance.buffers)) instance.buffers.push_back(buffer);
    });
    instance.distinct = find_or_add(stage);
  }

 private:
  struct Known {
    const Stage* stage;
    std::size_t distinct;
  };

  static int place_of(const auto& value, const auto& list) {
    return static_cast<int>(std::ranges::find(list, value) - list.begin());
  }

  std::size_t find_or_add(const Stage& stage) {
    const std::uint64_t hash = hash_of(stage);
    for (auto [same, end] = known_.equal_range(hash); same != end; ++same) {
      const auto [other, distinct] = same->second;
      if (std::ranges::equal(result_.loops[distinct].operands, numbers_, {}, &Strided::buffer) &&
          are_alike(stage, *other))
        return distinct;
    }
    known_.emplace(hash, Known{&stage, result_.loops.size()});
    Loops& loops = result_.loops.emplace_back(loops_of(stage));
    for (std::size_t i = 0; i < numbers_.size(); ++i) loops.operands[i].buffer = numbers_[i];
    return result_.loops.size() - 1;
  }

  DistinctStages& result_;
  std::unordered_multimap<std::uint64_t, Known> known_;
  std::vector<int> numbers_;  // that the latest stage's loops give its accesses
};

}  // namespace

DistinctStages::DistinctStages(const graph::Schedule& schedule) {
  // A lone stage keeps the call's own numbers, so that the call can be one jump into its kernel.
  if (schedule.stages.size() == 1) {
    loops.push_back(loops_of(schedule.stages.front()));
    instances.emplace_back();
    return;
  }
  instances.reserve(schedule.stages.size());
  StageSorter sorter(*this);
  const auto add_up_to = [&](std::size_t end, std::span<const Window> windows) {
    while (instances.size() < end) sorter.add(schedule.stages[instances.size()], windows);
  };
  for (const graph::BlockRun& run : schedule.runs) {
    add_up_to(run.first, {});
    add_up_to(run.end(), windows_of(schedule, run));
  }
  add_up_to(schedule.stages.size(), {});
}

void bind_instance(StagePlan& plan, const DistinctStages::Instance& instance) {
  const std::vector<int>& buffers = instance.buffers;
  if (buffers.empty()) return;
  for (StagePlan::Step& step : plan.steps) {
    std::vector<Bindings::Start>& starts = step.launch.bindings.starts;
    for (Bindings::Start& start : starts) {
      if (start.buffer >= 0) start.buffer = buffers[start.buffer];
    }
    if (!std::holds_alternative<OneCall>(step.launch.work)) continue;
    starts.reserve(buffers.size());
    for (const int buffer : buffers) starts.push_back({buffer, 0});
  }
  if (plan.in_place) {
    plan.in_place->from = buffers[plan.in_place->from];
    plan.in_place->to = buffers[plan.in_place->to];
  }
}

}  // namespace shapejit::plan
