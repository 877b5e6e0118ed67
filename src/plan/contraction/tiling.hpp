#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "kernels/matmul/matmul.hpp"
#include "plan/contraction/gemm.hpp"
#include "plan/core.hpp"

namespace shapejit::plan {

// Where B is read in place, several rows at a time, each is a stream of its own. Up to so many are
// prefetched.
inline constexpr std::int64_t kMostStreamedRows = 32;

// How B meets the second-level cache.
enum class Residence : std::uint8_t {
  kWhole,     // it fits, or is read only once
  kStreamed,  // it passes through once, and all of a short M is multiplied by each piece
  kBlocked,   // one block after another stays there, while the rows of A pass through
};

// A way to compute one matrix product in registers, and what the cost model expects of it.
struct Tiling {
  kernels::Tile tile;
  bool packs_a = false;
  bool packs_b = false;
  const formats::Family* family = &formats::kPlain;  // of what is packed, now or beforehand
  Residence residence = Residence::kWhole;
  std::int64_t block_length = 0;  // of K
  double cycles = 0;
  std::int64_t chunks = 1;      // that the sum should be cut into; see chunks.hpp
  std::int64_t kept_bytes = 0;  // of a quantized B; see kernels::Matmul::kept_slot

  bool is_plain() const { return residence == Residence::kWhole && !packs_a && !packs_b; }
};

// That an outer-product tile loads at once from B in place: several, if it has to transpose them.
int rows_of_b_in_a_step(const Gemm& gemm);
ir::SumStep step_of(const Gemm& gemm, const Tiling& tiling);

// All of a tiling on which the order of a product's terms rests.
struct ProductOrder {
  bool along_lanes = false;  // as in dot tiles
  int ways = 1;
  const formats::Family* family = nullptr;
  std::int64_t block_length = 0;
  bool batch_in_passes = false;  // each matrix of a summed batch starts from zero

  static ProductOrder of(const Gemm& gemm, const Tiling& tiling);
  bool operator==(const ProductOrder&) const = default;
};

// What a tiling must be like.
struct TilingDemands {
  std::optional<ProductOrder> order;
  double cycles_to_beat = std::numeric_limits<double>::infinity();
  bool has_round_width = false;  // 1, 2 or 4 vectors, so that an N that keeps changing needs few kernels
  bool only_across_lanes = false;
};

// The cheapest tiling with vectors along this gemm's N, or along K. If none has the order that is asked for,
// the transposed gemm has one.
std::optional<Tiling> choose_tiling(const Gemm& gemm, const Machine& machine, const TilingDemands& demands);
// All among which that chooses, for measuring them.
std::vector<Tiling> list_tilings(const Gemm& gemm, const Machine& machine, const TilingDemands& demands);

}  // namespace shapejit::plan
