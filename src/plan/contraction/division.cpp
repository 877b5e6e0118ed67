#include "plan/contraction/division.hpp"

#include <algorithm>
#include <cmath>

#include "plan/estimates.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;
using kernels::round_up;

// In multiply-adds: an element that comes from beyond the core's own caches, mostly while others are
// multiplied, and the wait at the end of a phase.
constexpr double kFetchCost = 3;
constexpr double kPhaseCost = 50'000;
// Of the time: a shared copy goes through the last cache, where a thread's own stays in its second.
constexpr double kCostOfSharing = 0.02;
// Threads can take over each other's parts, but more parts repeat more. That may cost so much of the time.
constexpr double kCostOfSpareParts = 0.015;
constexpr double kMostPartsOfAThread = 16;
// In multiply-adds. A part that only streams a weight repeats nothing, but taking it interrupts the stream.
constexpr double kLeastPartOfWeight = 400'000;

// The units of the other phases.
constexpr std::int64_t kPatchLength = 32;  // of K
constexpr std::int64_t kPatchRows = 64;    // of A
constexpr std::int64_t kJoinColumns = 64;
constexpr std::int64_t kMostJoinRows = 16;

// The multiple of `step`, or the end of `extent`, that is closest to `position`.
std::int64_t nearest_cut(double position, std::int64_t extent, std::int64_t step) {
  const std::int64_t before = std::min(extent, static_cast<std::int64_t>(position) / step * step);
  const std::int64_t after = std::min(extent, before + step);
  return 2 * position < real(before + after) ? before : after;
}

}  // namespace

ProductDivision::ProductDivision(const ProductBlocks& blocks, int threads) : blocks_(blocks) {
  if (threads == 1) {
    join_rows_ = kMostJoinRows;
    return;
  }
  width_ = real(std::min(round_up(n_, blocks.tiling.tile.lanes), round_up(n_, blocks.tile_columns)));
  if (blocks.chunks > 1) {
    const std::int64_t before_last = blocks.length_before((blocks.chunks - 1) * blocks.chunk_passes);
    last_chunk_weight_ = real(blocks.length_before(blocks.pass_count) - before_last) / real(before_last) *
                         real(blocks.chunks - 1);
  }
  area_ = (real(blocks.chunks - 1) + last_chunk_weight_) * real(blocks.items) * real(m_) * width_;
  join_rows_ = std::clamp<std::int64_t>(blocks.items * m_ * divide_up(n_, kJoinColumns) / (4L * threads), 1,
                                        kMostJoinRows);

  Cut best = cut_between_panels(threads);
  for (const auto& [shares_a, shares_b] :
       {std::pair(false, false), {true, false}, {false, true}, {true, true}}) {
    if ((shares_a && passes_that_fit(Gemm::kA) == 0) || (shares_b && passes_that_fit(Gemm::kB) == 0))
      continue;
    if (const Cut cut = cut_between_rows(threads, shares_a, shares_b); cut.cost < best.cost) best = cut;
  }
  strip_columns_ = best.strip_columns;
  shares_ = best.shares;
  for (const int factor : {Gemm::kA, Gemm::kB}) {
    if (shares(factor))
      round_passes_ = even_block(blocks.chunk_passes, std::min(round_passes_, passes_that_fit(factor)));
  }
  double parts = kCostOfSpareParts * best.cost / best.end_cost;
  if (blocks.weight_bytes != 0)
    parts = std::min(parts, best.cost * real(blocks.length_before(blocks.chunk_passes)) / kLeastPartOfWeight);
  parts_ = threads * static_cast<std::int64_t>(std::clamp(parts, 1.0, kMostPartsOfAThread));
}

// Parts are whole columns of a band. None packs what another does of B, but they may be narrow or uneven.
ProductDivision::Cut ProductDivision::cut_between_panels(int threads) const {
  const double height = real(m_) / real(bands_);
  const double panel = width_ / real(divide_up(n_, blocks_.tile_columns));
  const double even = area_ / height / threads;
  const double columns = std::ceil(even / panel - 0.01) * real(blocks_.tile_columns);
  const double rows = height * std::max(columns / width_, std::ceil(columns / real(blocks_.block_columns)));
  const double own_a = cost_of(Gemm::kA, false, rows, 0);
  const double shared_a =
      cost_of(Gemm::kA, true, rows, height * even / width_) + cost_of_sharing(height * even);
  const bool shares_a = shared_a < own_a && passes_that_fit(Gemm::kA) > 0;
  return {.shares = {shares_a, false},
          .cost = height * columns + (shares_a ? shared_a : own_a) + cost_of(Gemm::kB, false, columns, 0),
          .end_cost = cost_of(Gemm::kA, shares_a, height / 2, 0)};
}

// Parts are runs of rows in strips of columns. Wide strips read A less often. But a part that ends within a
// strip repeats that much of B, and is uneven by up to a row of its tiles.
ProductDivision::Cut ProductDivision::cut_between_rows(int threads, bool shares_a, bool shares_b) const {
  const double area = area_ / threads;
  const double height = real(m_) / real(bands_);
  const double each_row = cost_of(Gemm::kA, shares_a, 1, 0);
  const double each_column = cost_of(Gemm::kB, shares_b, 1, 0) + real(blocks_.tile_rows);
  // Unevenness is certain, where fetching may be hidden, so it counts double here.
  const double ideal = std::sqrt(area * each_row / (each_column + real(blocks_.tile_rows)));
  const std::int64_t strip = even_block(
      n_, std::min(blocks_.block_columns, static_cast<std::int64_t>(ideal) + blocks_.tile_columns / 2),
      blocks_.tile_columns);
  const double columns = std::min(width_, real(strip));
  return {.strip_columns = strip,
          .shares = {shares_a, shares_b},
          .cost = area + columns * each_column + (shares_a || shares_b ? cost_of_sharing(area) : 0) +
                  cost_of(Gemm::kA, shares_a, area / width_ * real(divide_up(n_, strip)), area / width_) +
                  cost_of(Gemm::kB, shares_b, area / height, area / real(m_)),
          .end_cost = columns * cost_of(Gemm::kB, shares_b, 1, 0)};
}

double ProductDivision::cost_of(int factor, bool is_shared, double elements, double distinct_elements) const {
  return kFetchCost * elements + (is_shared ? (blocks_.packings[factor].cost + kFetchCost) * distinct_elements
                                            : blocks_.packings[factor].cost * elements);
}

double ProductDivision::cost_of_sharing(double area) const {
  return kCostOfSharing * area + kPhaseCost / real(blocks_.length_before(blocks_.chunk_passes));
}

// In the shared memory. Between rounds, that must hold the carried sums too.
std::int64_t ProductDivision::passes_that_fit(int factor) const {
  if (!blocks_.packings[factor].packs()) return 0;
  const std::int64_t passes = blocks_.shareable_bytes / pass_bytes(factor) / matrices();
  const bool can_carry = blocks_.chunks > 1 || blocks_.chunk_bytes() <= 2 * blocks_.shareable_bytes;
  return passes >= blocks_.chunk_passes || can_carry ? passes : 0;
}

Range ProductDivision::passes(std::int64_t chunk, std::int64_t round) const {
  const std::int64_t first = chunk * blocks_.chunk_passes + round * round_passes_;
  const std::int64_t end = std::min((chunk + 1) * blocks_.chunk_passes, blocks_.pass_count);
  return {first, std::clamp<std::int64_t>(end - first, 0, round_passes_)};
}

std::array<std::int64_t, ProductDivision::kPhases> ProductDivision::units(std::int64_t round) const {
  const bool joins = blocks_.chunks > 1 && round + 1 == rounds();
  return {patch_units(Gemm::kA) + patch_units(Gemm::kB), parts_,
          joins ? blocks_.items * divide_up(m_, join_rows_) * divide_up(n_, kJoinColumns) : 0};
}

ProductDivision::Place ProductDivision::start_of(std::int64_t part) const {
  if (part == 0 || part == parts_) return {.band = part == 0 ? 0 : matrices() * bands_};
  const double before_last = real((blocks_.chunks - 1) * blocks_.items);
  double position = area_ / real(m_) / width_ * real(part) / real(parts_);  // in matrices
  if (position > before_last) position = before_last + (position - before_last) / last_chunk_weight_;
  const std::int64_t matrix = std::min(matrices() - 1, static_cast<std::int64_t>(position));

  const double row = (position - real(matrix)) * real(m_);
  const std::int64_t band = std::min(bands_ - 1, static_cast<std::int64_t>(row) / blocks_.block_rows);
  const Range rows = rows_of_band(band);
  const double column = (row - real(rows.first)) / real(rows.length) * width_;
  Place place{.band = matrix * bands_ + band};
  if (strip_columns_ == 0)
    return past_strip(place, nearest_cut(column, static_cast<std::int64_t>(width_), blocks_.tile_columns));

  place.column = std::min(n_ - 1, static_cast<std::int64_t>(column)) / strip_columns_ * strip_columns_;
  const double across =
      (column - real(place.column)) / std::min(real(strip_columns_), width_ - real(place.column));
  place.row = nearest_cut(across * real(rows.length), rows.length, blocks_.tile_rows);
  return place.row < rows.length ? place : past_strip(place, strip_columns_);
}

Range ProductDivision::rows_of_band(std::int64_t band) const {
  return scaled_within({band, 1}, blocks_.block_rows, m_);
}

ProductDivision::Place ProductDivision::past_strip(Place place, std::int64_t columns) const {
  return place.column + columns < n_ ? Place{place.band, place.column + columns} : Place{place.band + 1};
}

std::optional<ProductDivision::Block> ProductDivision::take_block(Route& route) const {
  const auto [next, end] = route;
  if (next >= end) return std::nullopt;
  const std::int64_t matrix = next.band / bands_;
  Block block{matrix % blocks_.items, matrix / blocks_.items, rows_of_band(next.band % bands_)};
  const std::int64_t left = (next.band == end.band && strip_columns_ == 0 ? end.column : n_) - next.column;
  const std::int64_t columns =
      strip_columns_ != 0 ? strip_columns_ : even_block(left, blocks_.block_columns, blocks_.tile_columns);
  block.columns = {next.column, std::min(columns, left)};
  const bool ends_here = next.band == end.band && next.column == end.column;
  block.rows = {block.rows.first + next.row, (ends_here ? end.row : block.rows.length) - next.row};
  route.next = ends_here ? end : past_strip(next, columns);
  return block;
}

std::optional<ProductDivision::Block> ProductDivision::take_join(Range& units) const {
  if (units.length == 0) return std::nullopt;
  const auto [band, columns] = take_run(units, divide_up(n_, kJoinColumns));
  const std::int64_t bands = divide_up(m_, join_rows_);
  return Block{.item = band / bands,
               .rows = scaled_within({band % bands, 1}, join_rows_, m_),
               .columns = scaled_within(columns, kJoinColumns, n_)};
}

std::int64_t ProductDivision::patch_width(int factor) const {
  return factor == Gemm::kA ? kPatchRows : std::max(strip_columns_, blocks_.tile_columns);
}

std::int64_t ProductDivision::patch_units(int factor) const {
  if (!shares(factor)) return 0;
  return matrices() * round_passes_ * divide_up(factor == Gemm::kA ? m_ : n_, patch_width(factor)) *
         divide_up(blocks_.pass_length, patch_length());
}

std::int64_t ProductDivision::patch_length() const { return std::max(kPatchLength, blocks_.k_unit); }

std::optional<ProductDivision::Patch> ProductDivision::take_patch(Range& units, std::int64_t round) const {
  const std::int64_t pieces = divide_up(blocks_.pass_length, patch_length());
  const std::int64_t strips_of_a = patch_units(Gemm::kA) / pieces;
  while (units.length > 0) {
    auto [strip, along_k] = take_run(units, pieces);
    const int factor = strip < strips_of_a ? Gemm::kA : Gemm::kB;
    if (factor == Gemm::kB) strip -= strips_of_a;
    const std::int64_t extent = factor == Gemm::kA ? m_ : n_;
    const std::int64_t strips = divide_up(extent, patch_width(factor));
    const std::int64_t matrix = strip / strips / round_passes_;
    Patch patch{factor, {matrix % blocks_.items, matrix / blocks_.items}};
    (factor == Gemm::kA ? patch.block.rows : patch.block.columns) =
        scaled_within({strip % strips, 1}, patch_width(factor), extent);
    const Range in_round = passes(patch.block.chunk, round);
    patch.pass = in_round.first + strip / strips % round_passes_;
    patch.k = scaled_within(along_k, patch_length(), blocks_.length_of(patch.pass));
    if (patch.pass < in_round.end() && patch.k.length > 0) return patch;
  }
  return std::nullopt;
}

std::int64_t ProductDivision::pass_bytes(int factor) const {
  const std::int64_t indices = factor == Gemm::kA ? m_ : round_up(n_, blocks_.tile_columns);
  return round_up(indices * blocks_.packings[factor].index_bytes, kernels::kLineBytes);
}

std::int64_t ProductDivision::copy_bytes(int factor) const {
  return shares(factor) ? matrices() * round_passes_ * pass_bytes(factor) : 0;
}

// The carried sums come first.
std::int64_t ProductDivision::copy_start(int factor) const {
  return (shares_carry() ? blocks_.chunks * blocks_.chunk_bytes() : 0) +
         (factor == Gemm::kB ? copy_bytes(Gemm::kA) : 0);
}

std::int64_t ProductDivision::copy_offset(int factor, const Block& block, std::int64_t pass) const {
  const std::int64_t matrix = block.chunk * blocks_.items + block.item;
  return copy_start(factor) +
         (matrix * round_passes_ + pass % blocks_.chunk_passes % round_passes_) * pass_bytes(factor) +
         (factor == Gemm::kA ? block.rows : block.columns).first * blocks_.packings[factor].index_bytes;
}

std::int64_t ProductDivision::carry_row_offset(const Block& block) const {
  return ((block.chunk * blocks_.items + block.item) * m_ + block.rows.first) * blocks_.carry_row_bytes(n_);
}

}  // namespace shapejit::plan
