#include "plan/core.hpp"

namespace shapejit::plan {
namespace {

using enum x86::CoreId::Vendor;

// clang-format off
// Fitted to Intel's cores, whose shuffles take the place of FMAs.
constexpr Core kGeneric{
    .name = "generic",
    .matches = [](x86::CoreId /*id*/) { return true; },
    .costs = {.l2_bytes_per_cycle = 20, .step_gain = {1, 1.5},
              .load = 0.25, .split_load = 0.15, .shuffle = 1, .tile_start = 12, .store = 1, .store_shuffle = 2,
              .pack_start = 150, .pack_move = 2.5, .pack_shuffle = 1,
              .dot_load = 0.2, .dot_reread = 0.5, .dot_result = 2, .dot_row = 2, .dot_start = 24,
              .lanes_pipes = 2, .lanes_shuffle = 1, .lanes_load = 0.25, .lanes_index = 0.1, .lanes_store = 1,
              .lanes_start = 1},
    // It follows 32 streams at best, and fewer from memory or beside a busy neighbour on the core.
    .streaming = {.has_slow_l3 = true, .rows_of_a_from_memory = 24, .parts_of_l3 = 8,
                  .rows_beside_short_a = 32, .rows_beside_tall_a = 32},
    .attention = {.bytes_ahead_of_dense_keys = 2048, .bytes_ahead_of_spaced_keys = 2048, .to_l1 = true,
                  .long_keys_in_turn = 16}};

// Its shuffles run beside FMAs, so it pays to transpose B in the loop over K, and to sum across lanes.
constexpr Core kZen{
    .name = "Zen",
    .matches = [](x86::CoreId id) { return id.vendor == kAmd && id.family >= 0x17; },
    .costs = {.overlapped_steps = 14, .l2_bytes_per_cycle = 32, .step_gain = {1, 2},
              .load = 0.26, .split_load = 0.12, .shuffle = 0.17, .shuffle_alone = 0.33, .broadcast = 2.2,
              .tile_start = 6, .store = 0.85, .store_shuffle = 0.9, .part_store = 1, .crowd = 2,
              .pack_start = 115, .pack_move = 3.6, .pack_shuffle = 0.25,
              .dot_load = 0.03, .dot_split_load = 0.12, .dot_reread = 0.12, .dot_miss = 0.25,
              .dot_result = 0.8, .dot_crowd = 3, .dot_row = 0.8, .dot_start = 12,
              .lanes_pipes = 3, .lanes_shuffle = 0.85, .lanes_load = 0.09, .lanes_index = 0.055,
              .lanes_reload = 0.3, .lanes_store = 0.7, .lanes_start = 1.4},
    // It follows only 16 streams from memory, but its third-level cache keeps up with a walk down a column.
    .streaming = {.follows_plain_streams = true, .follows_long_strides = true, .strip_bytes = 256,
                  .rows_of_a_from_memory = 16, .parts_of_l3 = 2,
                  .rows_beside_short_a = 1024, .rows_beside_tall_a = 128},
    .attention = {.bytes_ahead_of_dense_keys = 4096, .bytes_ahead_of_spaced_keys = 1024,
                  .long_keys_in_turn = 8, .prefetches_scattered_queries = true},
    .overlaps_small_tiles = true,
    .feels_l1_conflicts = true};
// clang-format on

// Cascade Lake and Cooper Lake too.
constexpr Core kSkylakeServer = [] {
  Core core = kGeneric;
  core.name = "Skylake server";
  core.matches = [](x86::CoreId id) { return id.vendor == kIntel && id.family == 6 && id.model == 0x55; };
  core.streaming.gains_from_bypassing_caches = false;
  core.slows_for_wide_vectors = true;
  return core;
}();

// Zen 3 is of the same family, and has no 512-bit vectors.
constexpr Core kZen4 = [] {
  Core core = kZen;
  core.name = "Zen 4";
  core.matches = [](x86::CoreId id) { return id.vendor == kAmd && id.family == 0x19; };
  core.halves_wide_vectors = true;
  return core;
}();

// Of those that match, the last counts.
constexpr std::array kCores{kGeneric, kSkylakeServer, kZen, kZen4};

}  // namespace

std::span<const Core> all_cores() { return kCores; }

const Core& core_of(x86::CoreId id) {
  const Core* found = kCores.data();
  for (const Core& core : kCores) found = core.matches(id) ? &core : found;
  return *found;
}

}  // namespace shapejit::plan
