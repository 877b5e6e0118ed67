#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/stage.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/matmul.hpp"
#include "kernels/online_softmax.hpp"
#include "plan/heads.hpp"
#include "plan/machine.hpp"

namespace shapejit::plan {

// The kernels for a panel of queries and a block of keys, in the order in which they run.
struct AttentionTile {
  std::int64_t keys = 0;
  std::optional<kernels::Matmul> multiply;    // queries by keys; without it the sums are zero
  std::optional<kernels::Elementwise> score;  // unless that was the epilogue of the product
  kernels::OnlineSoftmax softmax;
  kernels::Matmul mix;  // adds the weighted values to the panel's rescaled sums
};

// The kernels for a panel of so many queries.
struct AttentionPanel {
  std::optional<kernels::Elementwise> pack;
  std::optional<kernels::Elementwise> hide_future;  // its count is the keys, from the panel's first query on
  std::vector<AttentionTile> tiles;
  kernels::Elementwise finish;  // divides by the totals, and runs the stage's program
};

// How a panel's queries meet a block of keys depends on nothing but their places in the head.
struct AttentionPlan {
  // A kernel's slots are the operands of the heads, and then these.
  enum Slot : std::uint8_t {
    kShared,     // scratch: the scores, then any copies of the block's keys and values
    kPanel,      // scratch: the softmax's state, the sums, then the packed queries
    kDiagonal,   // the scores of the key that has the index of the panel's first query
    kCounting,   // 0, 1, 2 ... as i32, for as many as a panel has queries
    kNextQuery,  // these three are only prefetched
    kNextKey,
    kNextValue,
    kExtraSlots,
  };

  static constexpr int kMostPanelQueries = 48;

  Heads heads;
  bool causal = false;
  bool keys_along_lanes = false;   // for few queries; otherwise the queries are
  bool interleaves_heads = false;  // a group is of several heads, whose keys lie side by side
  double nanoseconds = 0;

  std::int64_t panel_queries = 0;  // at most
  std::int64_t block_keys = 0;     // at most
  std::int64_t group_panels = 0;   // at most so many take each block in turn, while it is in the cache

  std::vector<kernels::Elementwise> copies;  // their count is the block's keys
  std::vector<AttentionPanel> panels;        // a whole one, then the last if it is narrower

  kernels::Operand scores;  // over the dimensions of the heads
  int lanes = 0;
  std::int64_t field_bytes = 0;    // of each of the softmax's fields
  std::int64_t cleared_bytes = 0;  // of a panel's scratch, before it starts
  std::int64_t panel_bytes = 0;
  std::int64_t score_bytes = 0;
  std::int64_t shared_bytes = 0;

  int slot(Slot extra) const { return static_cast<int>(heads.loops.operands.size()) + extra; }
  std::int64_t scratch_bytes() const { return shared_bytes + group_panels * panel_bytes; }
  std::int64_t panels_in_head() const {
    return kernels::divide_up(heads.extent(Heads::kQueries), panel_queries);
  }
  std::int64_t keys_seen_by(std::int64_t panel) const {
    return causal ? std::min(heads.extent(Heads::kKeys), (panel + 1) * panel_queries)
                  : heads.extent(Heads::kKeys);
  }
  std::string explain() const;
};

AttentionPlan plan_attention(const graph::Stage& stage, const Machine& machine);

}  // namespace shapejit::plan
