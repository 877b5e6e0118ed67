#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "graph/costs.hpp"
#include "x86/target.hpp"

namespace shapejit::plan {

// A core starts two FMAs and two loads in each cycle. These are the cycles that other things add to the
// busiest of those two. `./dev tune` fits them, and finds their names here: each is a double on its own line.
struct TileCosts {
  double overlapped_steps = 1;  // a shorter sum hides some of its latency behind the next tile's
  double l2_bytes_per_cycle = 0;
  double l3_bytes_per_cycle = 6;
  double beside_streaming = 0.1;  // the part of the arithmetic that waiting for B does not hide

  double load = 0;         // never quite free, so of two tiles that keep the FMA units busy the leaner wins
  double split_load = 0;   // of a vector that straddles two lines
  double split_slot = 0;   // the further loads that it counts as
  double masked_load = 0;  // of less than a vector
  double chunk_load = 0;   // of 16 bytes, to transpose B
  double chunk_slot = 0;   // the loads that it counts as
  double chunk_miss = 1;   // more, if B's columns evict each other from the first-level cache
  double far_chunk = 0;    // more, if B is large
  double far_step = 0;     // along a row of A whose steps touch more pages than the first TLB holds
  double far_row = 0;  // to the next row of a large B that is walked down in strips, if each has its own page
  // A line of a B that streams past in more rows than the processor follows:
  double far_line = 0;       // if B fills much of the third-level cache
  double crowded_line = 0;   // if its rows fall into few sets of the caches
  double evicted_load = 0;   // of B in place, whose strip the first-level cache cannot hold
  double crowded_load = 0;   // more, as its rows fall into fewer sets
  double shuffle = 0;        // in the loop over K
  double shuffle_alone = 0;  // where nothing else sets the pace
  double broadcast = 0;      // the shuffles in one that no FMA takes in
  double blend = 0.15;       // of a row's element of A into a shared tail
  double tile_start = 0;     // leaving one loop over K and entering the next
  double loop_start = 0;     // more, unless that loop is unrolled whole
  double store = 0;
  double store_shuffle = 0;
  double chunk_store = 0;    // of 16 bytes or less, into a column-major result
  double crowded_store = 0;  // more, if its columns evict each other
  double short_store = 0;    // more for a column, if the tile's rows end inside 16 bytes
  double split_store = 0;
  double part_store = 0;     // of less than a vector
  double tail_store = 0.5;   // taking a row out of a shared tail
  double crowd = 0;          // an accumulator past the 8 whose store the next tile can hide
  double far_crowd = 0;      // more, if the operands outgrow the second-level cache
  double row_store = 0;      // each row of a tile, if the result outgrows the first-level cache
  double far_row_store = 0;  // more, if the operands outgrow the second
  double mixed_store = 0;    // a vector of such a result, from a tile of several rows
  double carry = 3;          // a vector of sums, from one pass to the next

  double pack_start = 0;  // scratch memory and one more call
  double pack_move = 0;
  double pack_shuffle = 0;

  double dot_load = 0;
  double dot_split_load = 0;
  double dot_window = 1;        // a load and a permute, where K is not contiguous
  double dot_reread = 0;        // a vector of B, by a later row of tiles
  double dot_far_reread = 0.5;  // the same, of a large B
  double dot_miss = 0;          // for each cycle that A takes to come from the second-level cache
  double dot_result = 0;        // summing the lanes of one accumulator
  double dot_crowd = 0;         // an accumulator past the 16 whose summing the next tile can hide
  double dot_row = 0;
  double dot_column = 0;  // of a column-major result
  double dot_start = 0;

  double lanes_pipes = 0;  // that FMAs and shuffles share
  double lanes_shuffle = 0;
  double lanes_fma = 0;
  double lanes_gather = 0;  // a vector of A or B, however it is made
  double lanes_load = 0;
  double lanes_split_load = 0;  // a window that only one step uses, and that straddles two lines
  double lanes_split_slot = 0;  // the further loads that it counts as
  double lanes_permute = 0;     // a shuffle that leaves its 16 bytes
  double lanes_merge = 0;       // a further window that a vector comes from
  double lanes_insert = 0;      // 16 bytes or one element, from memory
  double lanes_index = 0;       // a vector of permute indices
  double lanes_reload = 0;      // an index for which no register is left
  double lanes_store = 0;
  double lanes_part_store = 0;  // more, for less than a vector
  double lanes_scatter = 0;     // a shuffle or store for results that are not contiguous
  double lanes_start = 0;
};

// How a core follows streams through memory.
struct Streaming {
  bool follows_plain_streams = false;  // better by itself than with our prefetches
  bool follows_panels = false;         // the same, of a packed B in the second-level cache
  bool keeps_up_in_l2 = false;         // with any batch of matrices there, so prefetching them only does harm
  bool follows_long_strides = false;   // unless they crowd into a few sets of the cache
  bool has_slow_l3 = false;            // so transposing from it needs the same care as from memory
  bool gains_from_bypassing_caches = true;
  // Over planners' rough estimates, of light work on long runs that the second-level cache holds.
  double plain_speedup = 1;
  int strip_bytes = 0;  // of each row of a B that streams past, if it is best to read only so many at once
  // Unless 0, it follows strips down all of a B. Where rows are pages apart, they must be this wide.
  int followed_strip_bytes = 0;
  // The rows of a streamed B that are read side by side. Past one or two rows of A, it is 16 if A has up to
  // `rows_of_a_from_memory` rows and B is larger than this part of the third-level cache, and otherwise
  // depends on whether A is short.
  int rows_of_a_from_memory = 0;
  int parts_of_l3 = 1;
  int rows_beside_vectors = 16;
  int rows_beside_short_a = 0;
  int rows_beside_tall_a = 0;
  int l2_bytes_for_a_row = 6144;  // an A with more rows than this allows has B packed instead
  int bytes_ahead_in_rows = 0;    // to prefetch in each of a few dozen such rows, where arithmetic hides them
  int quantized_panels = 4;       // that one or two rows read side by side, in vectors of 512 bits
  // Its stride prefetcher slows reads from the second-level cache, unless a loop has so many loads that it
  // loses track of them.
  int loads_to_hide_strides = 0;
};

// How far ahead a few queries prefetch their keys and values, and the like.
struct AttentionFetching {
  int bytes_ahead_of_dense_keys = 0;
  int bytes_ahead_of_spaced_keys = 0;
  bool to_l1 = false;         // the second-level cache can wait for more lines at once
  int long_keys_in_turn = 0;  // that it follows as so many streams, when heads take turns
  bool prefetches_scattered_queries = false;
};

inline constexpr int kAnyModel = -1;

// What planners know of a kind of core. They never ask who made it.
struct Core {
  std::string_view name;
  x86::CoreId id;  // With kAnyModel, it stands for that vendor's later families too.
  TileCosts avx2;
  TileCosts avx512;
  double bf16_pair_gain = 1;  // of its dot products, over widening their values
  Streaming streaming;
  AttentionFetching attention;
  bool overlaps_small_tiles = false;     // it stores one while it starts on the next
  bool feels_l1_conflicts = false;       // among the rows that a tile reads
  bool halves_wide_vectors = false;      // a 512-bit instruction takes the place of two of 256 bits
  bool blends_beside_wide_fmas = false;  // at 512 bits; every core does at 256
  bool slows_for_wide_vectors = false;   // 512-bit arithmetic lowers its clock, and so the caches' bandwidth

  // The issue slots that an instruction on a vector of so many bytes takes.
  double slots_for(int vector_bytes) const { return halves_wide_vectors && vector_bytes > 32 ? 2 : 1; }
  const TileCosts& costs_for(const x86::Target& target) const { return target.avx512() ? avx512 : avx2; }
};

// The first stands for any core that matches no other.
std::span<const Core> all_cores();
// The one that was fitted to this very model, or else to another of its kind, or else the kind.
const Core& core_of(x86::CoreId id);

// All that a planner knows of the hardware. The thread count is absent: no plan's result may depend on it.
struct Machine {
  x86::Target target;
  std::int64_t l1_bytes = 32 << 10;  // of one core
  std::int64_t l2_bytes = 1 << 20;   // of one core
  std::int64_t l3_bytes = 32 << 20;  // of the cores that share it
  const Core* core = all_cores().data();

  // Roughly, for one core, from whichever cache holds that much.
  double nanoseconds_to_move(double bytes) const {
    if (bytes <= static_cast<double>(l1_bytes)) return 0;
    return bytes * (bytes <= static_cast<double>(l2_bytes) ? graph::Costs::kFromL2 : graph::Costs::kFromL3);
  }

  bool operator==(const Machine&) const = default;
};

}  // namespace shapejit::plan
