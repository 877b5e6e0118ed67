#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/operand.hpp"

namespace shapejit::plan {

// Some of a head's queries, which are packed as a panel of a factor, and how their scratch is laid out.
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

  bool operator==(const Panel&) const = default;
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
  bool prefetches_scattered_queries = false;
  bool causal = false;
  bool joins_segments = false;
  bool joins_stretches = false;
  // `panels` ends in one of a single vector, with which threads can share out the vectors of the others.
  bool has_narrow_panel = false;

  // With few queries in all, keys and values are read once, where they lie.
  bool streams() const { return panels.front().keys_along_lanes; }
  std::int64_t kinds_in_head() const { return std::ssize(panels) - (has_narrow_panel ? 1 : 0); }
  std::int64_t panels_in_head() const { return whole_panels + kinds_in_head() - 1; }
  bool operator==(const Paneling&) const = default;
};

struct AttentionRecipe;

// The kernels of a launch for attention, and their scratch. They take the keys as a count, and know nothing
// of the strides between heads, so a cache that grows needs no new ones.
struct AttentionKernels : Paneling {
  static constexpr int kNoKernel = -1;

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
    kOperands,
  };

  std::vector<std::array<int, kSteps>> steps;  // the numbers of the kernels, for each of `panels`
  DType real = DType::kF32;
  int lanes = 0;
  int own_operands = 0;  // of the attention, which come before those of the epilogue
  std::int64_t score_bytes = 0;
  std::int64_t copy_bytes = 0;
  std::int64_t panel_bytes = 0;
  std::shared_ptr<const AttentionRecipe> recipe;
};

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

// A head's queries are cut into panels, and each panel meets the keys a block at a time. The work's
// dimensions are those of Heads::Dim.
struct AttentionBlocks {
  static constexpr int kMostGroupPanels = 64;

  std::shared_ptr<const AttentionKernels> kernels;
  KeyBlocking blocking;

  // Past the last key that a panel sees in a segment.
  std::int64_t end_key(std::int64_t segment, std::int64_t end_query) const {
    return std::min(
        {blocking.keys, (segment + 1) * blocking.segment_keys, kernels->causal ? end_query : blocking.keys});
  }
  // For each panel of a group: its own scratch, and then that of its earlier stretches.
  std::int64_t place_bytes() const { return (blocking.stretch_keys != 0 ? 2 : 1) * kernels->panel_bytes; }
  // A thread's scratch holds the copies of a block, the places, the scores, and then each place's slots.
  std::int64_t scores_offset() const { return kernels->copy_bytes + blocking.group_panels * place_bytes(); }
  std::int64_t slots_offset() const {
    return scores_offset() +
           (blocking.interleaves_heads() ? blocking.group_panels : 1) * kernels->score_bytes;
  }
};

}  // namespace shapejit::plan
