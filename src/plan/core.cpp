#include "plan/core.hpp"

#include <algorithm>
#include <climits>
#include <optional>

namespace shapejit::plan {
namespace {

using enum x86::CoreId::Vendor;

// At 256 bits, shuffles have a pipe of their own.
constexpr TileCosts with_three_vector_pipes(TileCosts costs) {
  costs.lanes_pipes = 3;
  return costs;
}

// clang-format off
constexpr TileCosts kGenericCosts{.l2_bytes_per_cycle = 20,
    .load = 0.25, .split_load = 0.15, .shuffle = 1, .tile_start = 12, .store = 1, .store_shuffle = 2,
    .pack_start = 150, .pack_move = 2.5, .pack_shuffle = 1,
    .dot_load = 0.2, .dot_reread = 0.5, .dot_result = 2, .dot_row = 2, .dot_start = 24,
    .lanes_pipes = 2, .lanes_shuffle = 1, .lanes_gather = 0.25, .lanes_insert = 0.25,
    .lanes_index = 0.225, .lanes_store = 1, .lanes_part_store = 1, .lanes_scatter = 1.5,
    .lanes_start = 1};
constexpr TileCosts kZenCosts{.overlapped_steps = 14, .l2_bytes_per_cycle = 32,
    .load = 0.26, .split_load = 0.12, .far_step = 2, .shuffle = 0.17, .shuffle_alone = 0.33, .broadcast = 2.2,
    .tile_start = 6, .store = 0.85, .store_shuffle = 0.9, .part_store = 1, .crowd = 2,
    .pack_start = 115, .pack_move = 3.6, .pack_shuffle = 0.25,
    .dot_load = 0.03, .dot_split_load = 0.12, .dot_reread = 0.12, .dot_miss = 0.25,
    .dot_result = 0.8, .dot_crowd = 3, .dot_row = 0.8, .dot_start = 12,
    .lanes_pipes = 3, .lanes_shuffle = 0.85, .lanes_gather = 0.09, .lanes_insert = 0.09,
    .lanes_index = 0.1, .lanes_reload = 0.3, .lanes_store = 0.7, .lanes_part_store = 0.7, .lanes_scatter = 1,
    .lanes_start = 1.4};
// Fitted to Intel's cores, whose shuffles take the place of FMAs.
constexpr Core kGeneric{
    .name = "generic",
    .id = {kOther, 0, kAnyModel},
    .avx2 = with_three_vector_pipes(kGenericCosts),
    .avx512 = kGenericCosts,
    .bf16_pair_gain = 1.5,
    // It follows 32 streams at best, and fewer from memory or beside a busy neighbour on the core.
    .streaming = {.has_slow_l3 = true, .rows_of_a_from_memory = 24, .parts_of_l3 = 8,
                  .rows_beside_short_a = 32, .rows_beside_tall_a = 32, .bytes_ahead_in_rows = 256},
    .attention = {.bytes_ahead_of_dense_keys = 2048, .bytes_ahead_of_spaced_keys = 2048, .to_l1 = true,
                  .long_keys_in_turn = 16}};

// Its shuffles run beside FMAs, so it pays to transpose B in the loop over K, and to sum across lanes.
constexpr Core kZen{
    .name = "Zen",
    .id = {kAmd, 0x17, kAnyModel},
    .avx2 = kZenCosts,
    .avx512 = kZenCosts,
    .bf16_pair_gain = 2,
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
  core.id = {kIntel, 6, 0x55};
  core.streaming.gains_from_bypassing_caches = false;
  core.slows_for_wide_vectors = true;
  return core;
}();

// Emerald Rapids, and the models that kind_of takes for it.
constexpr Core kGoldenCove = [] {
  Core core = kGeneric;
  core.name = "Golden Cove";
  core.id = {kIntel, 6, 0xCF};
  core.streaming.follows_plain_streams = true;
  core.streaming.follows_panels = true;
  core.streaming.rows_beside_vectors = 32;
  core.streaming.rows_beside_tall_a = 128;
  core.feels_l1_conflicts = true;
  return core;
}();

// Zen 3 is of the same family, and has no 512-bit vectors.
constexpr Core kZen4 = [] {
  Core core = kZen;
  core.name = "Zen 4";
  core.id = {kAmd, 0x19, kAnyModel};
  core.halves_wide_vectors = true;
  return core;
}();

constexpr Core kZen5 = [] {
  Core core = kZen;
  core.name = "Zen 5";
  core.id = {kAmd, 0x1A, kAnyModel};
  core.streaming.keeps_up_in_l2 = true;
  core.streaming.plain_speedup = 2.2;
  core.streaming.strip_bytes = 0;
  core.streaming.followed_strip_bytes = 320;
  core.streaming.rows_beside_vectors = 8;
  core.streaming.rows_of_a_from_memory = 6;
  core.streaming.rows_beside_short_a = 128;
  core.streaming.l2_bytes_for_a_row = 1536;
  core.streaming.bytes_ahead_in_rows = 512;
  core.streaming.quantized_panels = 1;
  core.streaming.loads_to_hide_strides = 256;
  core.blends_beside_wide_fmas = true;
  return core;
}();

constexpr std::array kKinds{kGeneric, kSkylakeServer, kGoldenCove, kZen, kZen4, kZen5};

// That of the very model, or else of its vendor's latest family up to its own.
constexpr const Core& kind_of(x86::CoreId id) {
  constexpr std::array kSapphireAndGraniteRapids{0x8F, 0xAD, 0xAE};
  if (id.vendor == kIntel && id.family == 6 && std::ranges::count(kSapphireAndGraniteRapids, id.model) != 0)
    id = kGoldenCove.id;
  const auto closeness = [&](const Core& kind) {
    if (kind.id.vendor != id.vendor || kind.id.family > id.family) return 0;
    if (kind.id.model == kAnyModel) return kind.id.family;
    return kind.id == id ? INT_MAX : 0;
  };
  return *std::ranges::max_element(kKinds, {}, closeness);
}

// A processor whose costs were measured has the other habits of its kind.
constexpr Core fitted(std::string_view name, x86::CoreId id, const TileCosts& avx2,
                      const std::optional<TileCosts>& avx512 = std::nullopt) {
  Core core = kind_of(id);
  core.name = name;
  core.id = id;
  core.avx2 = avx2;
  core.avx512 = avx512.value_or(core.avx512);
  return core;
}

constexpr std::array kFitted{
#include "plan/fitted_cores.inc"
};

constexpr auto kCores = [] {
  std::array<Core, kKinds.size() + kFitted.size()> cores;
  std::ranges::copy(kFitted, std::ranges::copy(kKinds, cores.begin()).out);
  return cores;
}();

}  // namespace

std::span<const Core> all_cores() { return kCores; }

const Core& core_of(x86::CoreId id) {
  const Core& kind = kind_of(id);
  const Core* found = &kind;
  for (const Core& core : kFitted) {
    if (core.id == id) return core;
    if (&kind != kKinds.data() && &kind_of(core.id) == &kind) found = &core;
  }
  return *found;
}

}  // namespace shapejit::plan
