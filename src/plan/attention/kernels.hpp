#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/kernel.hpp"
#include "plan/attention/heads.hpp"
#include "plan/fit.hpp"
#include "x86/target.hpp"

namespace shapejit::plan {

// Some of a head's queries, and how their scratch is laid out.
struct Panel {
  std::int64_t first_query = 0;
  std::int64_t queries = 0;
  bool keys_along_lanes = false;  // for few queries; otherwise the queries are
  bool scores_by_query = false;   // kScore takes one query at a time

  // In bytes.
  std::int64_t score_query_stride = 0;
  std::int64_t score_key_stride = 0;
  std::int64_t field_bytes = 0;    // of each of the softmax's fields
  std::int64_t cleared_bytes = 0;  // before the panel starts
};

// How a head's queries are divided, and what else must be chosen before its kernels can be described.
struct Paneling {
  static constexpr int kMostQueries = 48;
  // With many queries: a block's scores stay in the first-level cache, beside a panel's queries or sums.
  static constexpr int kUsualBlockKeys = 96;

  // A whole panel, which stands for all `whole_panels` of them, and then each narrower one.
  std::vector<Panel> panels;
  std::int64_t whole_panels = 0;
  std::int64_t most_block_keys = 0;
  std::int64_t ahead_bytes = 0;  // with few queries: the bytes of keys or values that are prefetched ahead
  bool ahead_to_l1 = false;
  bool prefetches_scattered_queries = false;  // which gains 4% on a Zen
  bool causal = false;
  bool joins_segments = false;
  bool joins_stretches = false;

  // With few queries in all, keys and values are read once, where they lie.
  bool streams() const { return panels.front().keys_along_lanes; }
  std::int64_t panels_in_head() const { return whole_panels + std::ssize(panels) - 1; }
};

// The kernels of a stage with attention. They take the keys as their count, and know nothing of the strides
// between heads, so a cache that grows needs no new ones.
struct AttentionKernels : Paneling {
  // In the order in which they run. A panel has only those that it needs.
  enum Step : std::uint8_t {
    kPack,        // the queries
    kCopyKeys,    // for all panels of a group
    kCopyValues,  // the same
    kMultiply,    // queries by keys; without it the sums are zero
    kScore,       // unless that was the epilogue of the product
    kHideFuture,  // its count is the keys from the panel's first query on
    kSoftmax,     // its count is in vectors
    kMix,         // adds the weighted values to the panel's rescaled sums
    kJoinSums,
    kJoinFields,
    kFinish,  // divides by the totals, and runs the stage's program
    kSteps,
  };

  // A kernel's data is these, and then the operands of the heads.
  enum Slot : std::uint8_t {
    kScores,      // scratch
    kCopies,      // scratch: of the block's keys and values
    kPanel,       // scratch: the softmax's state, the sums, then the packed queries
    kJoined,      // the same panel's scratch for other keys: a later segment, or the earlier stretches
    kSomeScores,  // of one query, or from the diagonal on
    kCounting,    // 0, 1, 2 ... as i32, for as many as a panel has queries
    kNextQuery,   // these three are only prefetched
    kNextKey,
    kNextValue,
    kLength,  // that the kernels' strides may be multiples of
    kOperands,
  };

  using Steps = std::array<std::shared_ptr<const kernels::Description>, kSteps>;

  std::vector<Steps> steps;  // for each of `panels`
  DType real = DType::kF32;
  int lanes = 0;
  std::int64_t length = 0;  // for kLength, or 0 if no stride needs one
  std::int64_t score_bytes = 0;
  std::int64_t copy_bytes = 0;
  std::int64_t panel_bytes = 0;
};

AttentionKernels describe_attention(const parts::Stage& stage, const parts::Attention& attention,
                                    const Heads& heads, Paneling paneling, const x86::Target& target,
                                    Fit fit);

}  // namespace shapejit::plan
