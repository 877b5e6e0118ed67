#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/softmax/online_softmax.hpp"
#include "runtime/scratch.hpp"
#include "runtime/stages/pointers.hpp"
#include "runtime/stages/runners.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit::runtime {
namespace {

using kernels::divide_up;
using parts::Attention;
using plan::AttentionKernels;
using plan::AttentionPlan;
using plan::Heads;

using PanelRoutines = std::array<const Routine*, AttentionKernels::kSteps>;

// One thread's pointers and scratch. Panels are numbered on from one head into the next.
class AttentionWorker {
 public:
  AttentionWorker(const AttentionPlan& plan, std::span<const PanelRoutines> routines, void* const* buffers,
                  std::byte* scratch, std::byte* segments)
      : plan_(plan), routines_(routines), buffers_(buffers), scratch_(scratch), segments_(segments) {}

  static std::int64_t scratch_bytes(const AttentionPlan& plan) {
    const std::int64_t data_bytes = plan.blocking.group_panels * slots_of(plan) * std::int64_t{sizeof(void*)};
    return plan.thread_bytes() + kernels::round_up(data_bytes, kernels::kLineBytes);
  }

  // The panels take each block of a segment in turn.
  void attend(std::int64_t first, std::int64_t end, std::int64_t segment) {
    const std::int64_t first_key = segment * blocking_.segment_keys;
    const std::span group(places_.data(), end - first);
    for (std::int64_t i = first; i < end; ++i) {
      group[i - first] = place_of(i, i - first, first_key);
      if (blocking_.segment_keys < blocking_.keys) group[i - first].data[kPanel] = state_of(i, segment);
    }
    if (!kernels_.streams()) look_past(group, end);
    const std::int64_t end_key = group.back().end_key;
    for (std::int64_t key = first_key; key < end_key; key += blocking_.block_keys) {
      if (kernels_.streams()) {
        meet_block(group, key, key - first_key);
        continue;
      }
      share_block(group, end_key - key);
      for (const Place& place : group) {
        if (key < place.end_key) meet_block({&place, 1}, key, key - first_key);
      }
    }
  }

  void join_segments(std::int64_t head) {
    const Place place = place_of(head, 0, 0);
    place.data[kPanel] = state_of(head, 0);
    for (std::int64_t segment = 1; segment < blocking_.segments(); ++segment) {
      place.data[kJoined] = state_of(head, segment);
      place.join();
    }
    place.call(kFinish);
  }

 private:
  using enum AttentionKernels::Slot;
  using enum AttentionKernels::Step;

  // A panel of the group in hand.
  struct Place {
    const plan::Panel* panel;
    const PanelRoutines* routines;
    void** data;
    std::int64_t first_query;
    std::int64_t end_key;

    bool has(AttentionKernels::Step step) const { return (*routines)[step] != nullptr; }
    void call(AttentionKernels::Step step, std::int64_t count = 0) const {
      if (has(step)) (*(*routines)[step])(data, count);
    }
    void join() const {
      call(kJoinSums);
      call(kJoinFields);
    }
  };

  static constexpr auto kIndices = [] {
    std::array<std::int32_t, plan::Paneling::kMostQueries> indices{};
    std::iota(indices.begin(), indices.end(), 0);
    return indices;
  }();

  static std::int64_t slots_of(const AttentionPlan& plan) {
    return kOperands + std::ssize(plan.heads.loops.operands);
  }

  std::byte* state_of(std::int64_t head, std::int64_t segment) const {
    return segments_ + (segment * plan_.heads.outer.points() + head) * kernels_.panel_bytes;
  }

  void* locate(std::size_t operand, std::int64_t query, std::int64_t key) {
    const std::vector<std::int64_t>& strides = operands_[operand].strides;
    return offset_by(head_[operand], query * strides[Heads::kQueries] + key * strides[Heads::kKeys]);
  }

  Place place_of(std::int64_t number, std::int64_t position, std::int64_t key) {
    head_.locate(plan_.heads.outer, buffers_, number / panels_);
    const std::int64_t index = number % panels_;
    const std::int64_t kind = std::max<std::int64_t>(0, index + 1 - kernels_.whole_panels);
    const plan::Panel& panel = kernels_.panels[kind];
    const std::int64_t query = kind == 0 ? index * panel.queries : panel.first_query;

    void** data = reinterpret_cast<void**>(scratch_ + plan_.thread_bytes()) + position * slots_of(plan_);
    std::byte* const panels = scratch_ + kernels_.copy_bytes;
    data[kCopies] = scratch_;
    data[kLength] = as_datum(kernels_.length);
    data[kPanel] = panels + position * plan_.place_bytes();
    data[kJoined] = offset_by(data[kPanel], kernels_.panel_bytes);
    data[kScores] = panels + blocking_.group_panels * plan_.place_bytes() +
                    (blocking_.interleaves_heads() ? position * kernels_.score_bytes : 0);
    data[kCounting] = const_cast<std::int32_t*>(kIndices.data());  // NOLINT(*-const-cast): it is only read
    for (std::size_t i = 0; i < operands_.size(); ++i) data[kOperands + i] = locate(i, query, key);
    return {&panel, &routines_[kind], data, query,
            std::min(blocking_.keys, kernels_.causal ? query + panel.queries : key + blocking_.segment_keys)};
  }

  // Finds what the next group starts with, for this one to prefetch.
  void look_past(std::span<const Place> group, std::int64_t end) {
    head_.locate(plan_.heads.outer, buffers_, std::min(end / panels_, plan_.heads.outer.points() - 1));
    for (const Place& place : group)
      place.data[kNextQuery] =
          locate(Attention::kQuery, end++ % panels_ * kernels_.panels.front().queries, 0);
    next_keys_ = head_[Attention::kKey];
    next_values_ = head_[Attention::kValue];
  }

  // What is done once for panels of one head. The last of them sees the most keys.
  void share_block(std::span<const Place> group, std::int64_t keys_left) {
    const Place copier{.routines = &routines_.front(), .data = group.back().data};
    const std::int64_t keys = std::min(blocking_.block_keys, keys_left);
    copier.call(kCopyKeys, keys);
    copier.call(kCopyValues, keys);
    const auto next = [&](Attention::Role role, void* of_next_group) {
      return keys == keys_left ? of_next_group
                               : offset_by(copier.data[kOperands + int{role}],
                                           keys * operands_[role].strides[Heads::kKeys]);
    };
    for (const Place& place : group) {
      place.data[kNextKey] = next(Attention::kKey, next_keys_);
      place.data[kNextValue] = next(Attention::kValue, next_values_);
    }
  }

  // The panels see the same keys, and have seen `keys_done` of this segment.
  void meet_block(std::span<const Place> places, std::int64_t key, std::int64_t keys_done) const {
    const std::int64_t keys_left = places.front().end_key - key;
    const std::int64_t keys = std::min(blocking_.block_keys, keys_left);
    if (keys_done == 0) {
      for (const Place& place : places) start(place);
    }
    take_turns(places, kMultiply, keys);
    for (const Place& place : places) weigh(place, keys, place.first_query - key);
    take_turns(places, kMix, keys);
    for (const Place& place : places) {
      if (blocking_.stretch_keys != 0) end_stretch_if_due(place, keys_done + keys, keys == keys_left);
      if (keys < keys_left) advance(place, Attention::kKey, Heads::kKeys, keys);
      if (keys == keys_left && blocking_.segment_keys >= blocking_.keys) place.call(kFinish);
    }
  }

  // After its last block, the panel holds the sums of all its stretches.
  void end_stretch_if_due(const Place& place, std::int64_t keys_done, bool is_last) const {
    if (!is_last && keys_done % blocking_.stretch_keys != 0) return;
    if (keys_done > blocking_.stretch_keys) place.join();
    if (is_last) return;
    std::memcpy(place.data[kJoined], place.data[kPanel], place.panel->cleared_bytes);
    start(place);
  }

  void start(const Place& place) const {
    std::memset(place.data[kPanel], 0, place.panel->cleared_bytes);
    fill(place.data[kPanel], place.panel->field_bytes, lowest_);
    place.call(kPack);
  }

  void take_turns(std::span<const Place> places, AttentionKernels::Step step, std::int64_t keys) const {
    if (!blocking_.interleaves_heads()) return places.front().call(step, keys);
    const plan::Panel& panel = *places.front().panel;
    const auto move = [&](const Place& place, std::int64_t steps) {
      advance(place, Attention::kKey, Heads::kKeys, steps);
      place.data[kScores] = offset_by(place.data[kScores], steps * panel.score_key_stride);
    };
    for (std::int64_t done = 0; done < keys; done += blocking_.turn_keys) {
      const std::int64_t count = std::min(blocking_.turn_keys, keys - done);
      for (const Place& place : places) {
        place.call(step, count);
        move(place, count);
        // A block rescales the sums only once.
        if (step == kMix && done == 0)
          fill(offset_by(place.data[kPanel], kernels::OnlineSoftmax::kRescale * panel.field_bytes),
               panel.field_bytes, 1);
      }
    }
    for (const Place& place : places) move(place, -keys);
  }

  // From products to weights. `diagonal` is the panel's first query, counted from the block's first key.
  void weigh(const Place& place, std::int64_t keys, std::int64_t diagonal) const {
    const plan::Panel& panel = *place.panel;
    const auto score_of = [&](std::int64_t query, std::int64_t key) {
      return offset_by(place.data[kScores], query * panel.score_query_stride + key * panel.score_key_stride);
    };
    if (!place.has(kMultiply)) std::memset(place.data[kScores], 0, kernels_.score_bytes);
    if (place.has(kScore)) score(place, keys);
    if (kernels_.causal && diagonal < keys) {
      place.data[kSomeScores] = score_of(0, diagonal);
      place.call(kHideFuture, keys - diagonal);
    }
    if (!panel.keys_along_lanes) return place.call(kSoftmax, keys);
    const std::int64_t idle_lanes = -keys & (kernels_.lanes - 1);
    for (std::int64_t query = 0; query < panel.queries; ++query)
      fill(score_of(query, keys), idle_lanes * panel.score_key_stride,
           -std::numeric_limits<double>::infinity());
    place.call(kSoftmax, (keys + idle_lanes) / kernels_.lanes);
  }

  void score(const Place& place, std::int64_t keys) const {
    const std::int64_t calls = place.panel->scores_by_query ? place.panel->queries : 1;
    for (std::int64_t query = 0; query < calls; ++query) {
      place.data[kSomeScores] = offset_by(place.data[kScores], query * place.panel->score_query_stride);
      place.call(kScore, keys);
      advance(place, Attention::kScoreInputs, Heads::kQueries, 1);
    }
    advance(place, Attention::kScoreInputs, Heads::kQueries, -calls);
  }

  // Moves the attention's own operands, from `first` on.
  void advance(const Place& place, int first, Heads::Dim dim, std::int64_t steps) const {
    for (int i = first; i < plan_.heads.epilogue; ++i)
      place.data[kOperands + i] = offset_by(place.data[kOperands + i], steps * operands_[i].strides[dim]);
  }

  void fill(void* first, std::int64_t bytes, double value) const {
    if (kernels_.real == DType::kF32) {
      std::fill_n(static_cast<float*>(first), bytes / sizeof(float), static_cast<float>(value));
    } else {
      std::fill_n(static_cast<double*>(first), bytes / sizeof(double), value);
    }
  }

  const AttentionPlan& plan_;
  std::span<const PanelRoutines> routines_;
  void* const* buffers_;
  std::byte* scratch_;
  std::byte* segments_;  // each head's state after each segment
  const AttentionKernels& kernels_ = plan_.kernels;
  const plan::KeyBlocking& blocking_ = plan_.blocking;
  std::span<const kernels::Operand> operands_ = plan_.heads.loops.operands;
  std::int64_t panels_ = kernels_.panels_in_head();
  double lowest_ = kernels_.real == DType::kF32 ? std::numeric_limits<float>::lowest()
                                                : std::numeric_limits<double>::lowest();
  Pointers head_{operands_.size()};
  void* next_keys_ = nullptr;
  void* next_values_ = nullptr;
  std::array<Place, AttentionPlan::kMostGroupPanels> places_;
};

class AttentionRunner final : public StageRunner {
 public:
  AttentionRunner(AttentionPlan plan, RoutineSource& routines) : plan_(std::move(plan)) {
    for (const AttentionKernels::Steps& steps : std::exchange(plan_.kernels.steps, {})) {
      std::ranges::transform(steps, routines_.emplace_back().begin(),
                             [&](const auto& kernel) { return kernel ? &routines.get(*kernel) : nullptr; });
    }
  }

  AttentionRunner(AttentionPlan plan, std::vector<PanelRoutines> routines)
      : plan_(std::move(plan)), routines_(std::move(routines)) {}

  void run(void* const* buffers) const override {
    const int threads = choose_threads(nanoseconds());
    const std::int64_t own_bytes = AttentionWorker::scratch_bytes(plan_);
    const Scratch scratch(threads * own_bytes + plan_.segment_bytes());
    const auto worker_for = [&](int index) {
      return AttentionWorker(plan_, routines_, buffers, scratch.data() + index * own_bytes,
                             scratch.data() + threads * own_bytes);
    };
    const std::int64_t heads = plan_.heads.outer.points();
    const std::int64_t segments = plan_.blocking.segments();
    const std::int64_t panels = plan_.kernels.panels_in_head();
    // Heads that lie side by side stay together, as far as that leaves work for every thread.
    const std::int64_t unit_panels =
        plan_.blocking.interleaves_heads()
            ? even_part(heads, std::min(plan_.blocking.group_panels, divide_up(heads * segments, threads)))
            : 1;
    const std::int64_t units = divide_up(heads * panels, unit_panels);

    parallel_for(threads, segments * units, [&](Share share) {
      AttentionWorker worker = worker_for(share.worker);
      for_each_run(
          share.begin, share.end, units, [&](std::int64_t segment, std::int64_t unit, std::int64_t count) {
            const std::int64_t end = std::min(heads * panels, (unit + count) * unit_panels);
            for (std::int64_t first = unit * unit_panels; first < end;) {
              const std::int64_t group = panels == 1
                                             ? std::min(unit_panels, end - first)
                                             : even_part(std::min(end - first, panels - first % panels),
                                                         plan_.blocking.group_panels);
              worker.attend(first, first + group, segment);
              first += group;
            }
          });
    });
    for (std::int64_t head = 0; segments > 1 && head < heads; ++head) worker_for(0).join_segments(head);
  }

  std::optional<DirectCall> direct_call() const override { return std::nullopt; }
  double nanoseconds() const override { return plan_.nanoseconds; }
  std::int64_t growing_extent() const override { return plan_.may_grow ? plan_.blocking.keys : 0; }

  std::unique_ptr<StageRunner> grown(const plan::Growth& growth,
                                     const plan::Machine& machine) const override {
    std::optional<AttentionPlan> plan = plan::grow_attention(plan_, growth, machine);
    return plan ? std::make_unique<AttentionRunner>(std::move(*plan), routines_) : nullptr;
  }

 private:
  // The size of the fewest nearly equal parts of at most `most`.
  static std::int64_t even_part(std::int64_t whole, std::int64_t most) {
    return divide_up(whole, divide_up(whole, most));
  }

  AttentionPlan plan_;  // without its descriptions
  std::vector<PanelRoutines> routines_;
};

}  // namespace

std::unique_ptr<StageRunner> make_runner(const AttentionPlan& plan, RoutineSource& routines) {
  return std::make_unique<AttentionRunner>(plan, routines);
}

}  // namespace shapejit::runtime
