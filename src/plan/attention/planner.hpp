#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "plan/attention/heads.hpp"
#include "plan/attention/kernels.hpp"
#include "plan/growth.hpp"
#include "plan/machine.hpp"
#include "plan/stage_parts.hpp"

namespace shapejit::plan {

// How the keys are walked. Of a plan, only this depends on their number.
struct KeyBlocking {
  std::int64_t keys = 0;
  std::int64_t block_keys = 0;    // at most
  std::int64_t segment_keys = 0;  // at most; segments are attended to apart, and then joined
  std::int64_t group_panels = 0;  // at most so many share each block, while it is in the cache
  // If set, a group is of heads that lie side by side, and they take turns to read so many keys or values.
  std::int64_t turn_keys = 0;
  // If set, a panel's sums start again from zero after so many keys, and are joined to the earlier ones. Over
  // more keys they would lose their accuracy. It is a whole number of blocks.
  std::int64_t stretch_keys = 0;

  bool interleaves_heads() const { return turn_keys != 0; }
  std::int64_t segments() const { return kernels::divide_up(keys, segment_keys); }
};

// A head's queries are cut into panels, and each panel meets the keys a block at a time.
struct AttentionPlan {
  static constexpr int kMostGroupPanels = 64;

  Heads heads;
  AttentionKernels kernels;
  KeyBlocking blocking;
  double nanoseconds = 0;
  bool may_grow = false;  // no other extent of the stage equals the number of keys, nor depends on it

  // Scratch for each thread, and for all of them.
  std::int64_t thread_bytes() const {
    return kernels.copy_bytes + blocking.group_panels * place_bytes() +
           (blocking.interleaves_heads() ? blocking.group_panels : 1) * kernels.score_bytes;
  }
  // For each panel of a group: its own scratch, and then that of its earlier stretches.
  std::int64_t place_bytes() const { return (blocking.stretch_keys != 0 ? 2 : 1) * kernels.panel_bytes; }
  std::int64_t segment_bytes() const {
    return blocking.segments() == 1 ? 0 : blocking.segments() * heads.outer.points() * kernels.panel_bytes;
  }
  std::string explain() const;
};

// Whether the stage would sum in the order that its attention has alone. Its epilogue and its outputs can
// change which queries form a head.
bool attends_in_order(const parts::Stage& stage);

AttentionPlan plan_attention(const parts::Stage& stage, const Machine& machine, Fit fit);

// The plan for another number of keys, unless that needs other kernels.
std::optional<AttentionPlan> grow_attention(const AttentionPlan& earlier, const Growth& growth,
                                            const Machine& machine);

}  // namespace shapejit::plan
