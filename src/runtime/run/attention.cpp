#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <span>
#include <utility>

#include "plan/attention/division.hpp"
#include "plan/attention/heads.hpp"
#include "runtime/run/job.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit::runtime {
namespace {

using graph::Attention;
using kernels::divide_up;
using plan::AttentionBlocks;
using plan::AttentionDivision;
using plan::AttentionKernels;
using plan::Heads;

// One thread's pointers and scratch.
class AttentionWorker {
 public:
  AttentionWorker(const AttentionBlocks& work, const AttentionDivision& division, const Job& job, int worker)
      : work_(work), division_(division), job_(job), head_(job, worker) {}

  // The panels take each block of their segment in turn.
  void attend(const AttentionDivision::Group& taken) {
    const auto [segment, pieces] = taken;
    const std::int64_t first_key = segment * blocking_.segment_keys;
    std::int64_t count = 0;
    for (std::int64_t piece = pieces.first; piece < pieces.end(); ++count) {
      const AttentionDivision::PanelAt panel = division_.panel_at({piece, pieces.end() - piece});
      places_[count] = place_of(panel, count, segment);
      if (blocking_.segment_keys < blocking_.keys) places_[count].data[kPanel] = state_of(piece, segment);
      piece += panel.pieces;
    }
    const std::span group(places_.data(), count);
    if (!kernels_.streams()) look_past(group, pieces.end());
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

  void join_segments(std::int64_t piece) {
    const Place place = place_of(division_.panel_at({piece, 1}), 0, 0);
    place.data[kPanel] = state_of(piece, 0);
    const std::int64_t end_key =
        work_.end_key(blocking_.segments(), place.first_query + place.panel->queries);
    for (std::int64_t segment = 1; segment * blocking_.segment_keys < end_key; ++segment) {
      place.data[kJoined] = state_of(piece, segment);
      join(place);
    }
    call(place, kFinish);
  }

 private:
  using enum AttentionKernels::Slot;
  using enum AttentionKernels::Step;

  // A panel of the group in hand.
  struct Place {
    const plan::Panel* panel;
    const std::array<int, kSteps>* steps;
    void** data;
    std::int64_t first_query;
    std::int64_t end_key;

    bool has(AttentionKernels::Step step) const { return (*steps)[step] != AttentionKernels::kNoKernel; }
  };

  void call(const Place& place, AttentionKernels::Step step, std::int64_t count = 0) const {
    if (!place.has(step)) return;
    head_.sizes()[0] = count;
    head_.call((*place.steps)[step], place.data);
  }

  void join(const Place& place) const {
    call(place, kJoinSums);
    call(place, kJoinFields);
  }

  std::byte* state_of(std::int64_t piece, std::int64_t segment) const {
    return job_.shared + (segment * division_.segment_pieces() + piece) * kernels_.panel_bytes;
  }

  std::int64_t stride(int operand, Heads::Dim dim) const {
    return bindings_.stride(kOperands + operand, dim);
  }

  void* locate(int operand, std::int64_t query, std::int64_t key) const {
    return offset_by(head_.data()[kOperands + operand],
                     query * stride(operand, Heads::kQueries) + key * stride(operand, Heads::kKeys));
  }

  // Most often look_past() has gone there already.
  void go_to_head(std::int64_t head) {
    if (std::exchange(head_number_, head) != head) head_.locate(head);
  }

  Place place_of(const AttentionDivision::PanelAt& at, std::int64_t position, std::int64_t segment) {
    go_to_head(at.head);
    const plan::Panel& panel = kernels_.panels[at.kind];
    const std::int64_t query = at.first_query;
    const std::int64_t key = segment * blocking_.segment_keys;

    std::byte* const scratch = head_.scratch();
    const std::int64_t slots = std::ssize(bindings_.starts);
    void** data = reinterpret_cast<void**>(scratch + work_.slots_offset()) + position * slots;
    data[kCopies] = scratch;
    data[kPanel] = scratch + kernels_.copy_bytes + position * work_.place_bytes();
    data[kJoined] = offset_by(data[kPanel], kernels_.panel_bytes);
    data[kScores] = scratch + work_.scores_offset() +
                    (blocking_.interleaves_heads() ? position * kernels_.score_bytes : 0);
    data[kCounting] = head_.data()[kCounting];
    for (int i = 0; kOperands + i < slots; ++i) data[kOperands + i] = locate(i, query, key);
    return {&panel, &kernels_.steps[at.kind], data, query, work_.end_key(segment, query + panel.queries)};
  }

  // Finds what the next group starts with, for this one to prefetch.
  void look_past(std::span<const Place> group, std::int64_t piece) {
    const auto take_panel = [&] {
      const std::int64_t first = std::min(piece, division_.segment_pieces() - 1);
      const AttentionDivision::PanelAt panel =
          division_.panel_at({first, division_.segment_pieces() - first});
      piece += panel.pieces;
      return panel;
    };
    for (const Place& place : group) {
      const AttentionDivision::PanelAt next = take_panel();
      if (&place == group.data()) go_to_head(next.head);
      place.data[kNextQuery] = locate(Attention::kQuery, next.first_query, 0);
    }
    next_keys_ = locate(Attention::kKey, 0, 0);
    next_values_ = locate(Attention::kValue, 0, 0);
  }

  // What is done once for panels of one head. The last of them sees the most keys.
  void share_block(std::span<const Place> group, std::int64_t keys_left) {
    const Place copier{.steps = &kernels_.steps.front(), .data = group.back().data};
    const std::int64_t keys = std::min(blocking_.block_keys, keys_left);
    call(copier, kCopyKeys, keys);
    call(copier, kCopyValues, keys);
    const auto next = [&](Attention::Role role, void* of_next_group) {
      return keys == keys_left
                 ? of_next_group
                 : offset_by(copier.data[kOperands + int{role}], keys * stride(role, Heads::kKeys));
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
      if (keys == keys_left && blocking_.segment_keys >= blocking_.keys) call(place, kFinish);
    }
  }

  // After its last block, the panel holds the sums of all its stretches.
  void end_stretch_if_due(const Place& place, std::int64_t keys_done, bool is_last) const {
    if (!is_last && keys_done % blocking_.stretch_keys != 0) return;
    if (keys_done > blocking_.stretch_keys) join(place);
    if (is_last) return;
    std::memcpy(place.data[kJoined], place.data[kPanel], place.panel->cleared_bytes);
    start(place);
  }

  void start(const Place& place) const {
    std::memset(place.data[kPanel], 0, place.panel->cleared_bytes);
    fill(place.data[kPanel], place.panel->field_bytes, lowest_);
    call(place, kPack);
  }

  void take_turns(std::span<const Place> places, AttentionKernels::Step step, std::int64_t keys) const {
    if (!blocking_.interleaves_heads()) return call(places.front(), step, keys);
    const plan::Panel& panel = *places.front().panel;
    const auto move = [&](const Place& place, std::int64_t steps) {
      advance(place, Attention::kKey, Heads::kKeys, steps);
      place.data[kScores] = offset_by(place.data[kScores], steps * panel.score_key_stride);
    };
    for (std::int64_t done = 0; done < keys; done += blocking_.turn_keys) {
      const std::int64_t count = std::min(blocking_.turn_keys, keys - done);
      for (const Place& place : places) {
        call(place, step, count);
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
      call(place, kHideFuture, keys - diagonal);
    }
    if (!panel.keys_along_lanes) return call(place, kSoftmax, keys);
    const std::int64_t idle_lanes = -keys & (kernels_.lanes - 1);
    for (std::int64_t query = 0; query < panel.queries; ++query)
      fill(score_of(query, keys), idle_lanes * panel.score_key_stride,
           -std::numeric_limits<double>::infinity());
    call(place, kSoftmax, (keys + idle_lanes) / kernels_.lanes);
  }

  void score(const Place& place, std::int64_t keys) const {
    const std::int64_t calls = place.panel->scores_by_query ? place.panel->queries : 1;
    for (std::int64_t query = 0; query < calls; ++query) {
      place.data[kSomeScores] = offset_by(place.data[kScores], query * place.panel->score_query_stride);
      call(place, kScore, keys);
      advance(place, Attention::kScoreInputs, Heads::kQueries, 1);
    }
    advance(place, Attention::kScoreInputs, Heads::kQueries, -calls);
  }

  // Moves the attention's own operands, from `first` on.
  void advance(const Place& place, int first, Heads::Dim dim, std::int64_t steps) const {
    for (int i = first; i < kernels_.own_operands; ++i)
      place.data[kOperands + i] = offset_by(place.data[kOperands + i], steps * stride(i, dim));
  }

  void fill(void* first, std::int64_t bytes, double value) const {
    if (kernels_.real == DType::kF32) {
      std::fill_n(static_cast<float*>(first), bytes / sizeof(float), static_cast<float>(value));
    } else {
      std::fill_n(static_cast<double*>(first), bytes / sizeof(double), value);
    }
  }

  const AttentionBlocks& work_;
  const AttentionDivision& division_;
  const Job& job_;
  Cursor head_;
  const plan::Bindings& bindings_ = job_.launch.bindings;
  const AttentionKernels& kernels_ = *work_.kernels;
  const plan::KeyBlocking& blocking_ = work_.blocking;

  double lowest_ = kernels_.real == DType::kF32 ? std::numeric_limits<float>::lowest()
                                                : std::numeric_limits<double>::lowest();

  std::int64_t head_number_ = -1;
  void* next_keys_ = nullptr;
  void* next_values_ = nullptr;
  std::array<Place, AttentionBlocks::kMostGroupPanels> places_;
};

}  // namespace

void run_work(const AttentionBlocks& work, const Job& job) {
  const AttentionDivision division(work, job.launch.bindings.outer_points(), job.workers.count);
  const auto run_share = [&](Share share) {
    AttentionWorker worker(work, division, job, share.worker);
    if (share.phase == AttentionDivision::kJoin) {
      for (std::int64_t piece = share.begin; piece < share.end; ++piece) worker.join_segments(piece);
      return;
    }
    for (plan::Range units{share.begin, share.end - share.begin}; units.length > 0;) {
      for (plan::Range pieces = division.take_pieces(units); pieces.length > 0;)
        worker.attend(division.take_group(pieces));
    }
  };
  parallel_phases(job.workers, division.units(), run_share);
}

}  // namespace shapejit::runtime
