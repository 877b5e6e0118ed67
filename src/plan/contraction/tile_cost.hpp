#pragma once

#include <cstdint>

#include "plan/contraction/gemm.hpp"
#include "plan/contraction/tiling.hpp"
#include "plan/core.hpp"

namespace shapejit::plan {

// The cycles that a tiling takes for one matrix product.
class TileCost {
 public:
  // Both must outlive it.
  TileCost(const Gemm& gemm, const Machine& machine);

  double operator()(const Tiling& tiling) const;
  // No tiling of outer products takes fewer.
  double least_outer_cycles() const;
  // For the whole batch: of stages that would store the factors which prologues compute.
  double storing_cycles() const;

  // About as many as its kernel has.
  double instructions_in(const Tiling& tiling) const;

  // It does not stay in the second-level cache as a whole, beside A and the result.
  bool b_is_large() const { return b_is_large_; }
  // Whether it is large, and each of its rows lies in a page of its own.
  bool b_has_far_rows() const;
  // Whether B streams past in place, and a pass takes more rows of it than are prefetched.
  bool streams_unfollowed_rows(const Tiling& tiling) const;
  // Whether most vectors of B, read in place, straddle two cache lines.
  bool splits_lines(int lanes) const;
  // Whether the steps along a row of A are so long and so many that they defeat the caches and the TLB.
  bool a_is_scattered() const { return a_is_scattered_; }
  // The same, even if the core follows such steps.
  bool a_has_far_steps() const { return a_has_far_steps_; }

 private:
  struct OuterRates;
  struct FetchRates;
  struct StoreRates;

  OuterRates outer_rates(const Tiling& tiling) const;
  double outer_step(const kernels::Tile& tile, const OuterRates& rates, int rows, int columns) const;
  double stall_for_a(const Tiling& tiling) const;
  FetchRates fetch_rates(const Tiling& tiling) const;
  StoreRates store_rates(const Tiling& tiling, double passes) const;
  double outer_stores(const kernels::Tile& tile, const StoreRates& rates, int rows, int columns) const;
  double outer_cycles(const Tiling& tiling) const;
  double unfollowed_cycles(const Tiling& tiling) const;
  double packing_cycles(const Tiling& tiling) const;
  double pack_cycles(int factor, bool from_memory) const;
  double interleaving_cycles() const;
  // Of the place that holds so much, past the second-level cache.
  double far_bytes_per_cycle(std::int64_t bytes) const;
  double dot_cycles(const Tiling& tiling) const;

  // How much of K it takes in the time that an FMA takes one value.
  double gain_of(const Tiling& tiling) const;
  // The slots that an instruction on so many lanes takes.
  double slots(int lanes) const;
  // The cycles from one step of K to the next, as each sum waits for the last.
  double latency(const kernels::Tile& tile, double steps) const;
  template <class Visit>
  void for_each_size(const kernels::Tile& tile, bool has_even_strips, const Visit& visit) const;
  template <class Cycles>
  double over_tiles(const kernels::Tile& tile, bool has_even_strips, const Cycles& cycles) const;

  const Gemm& gemm_;
  const Machine& machine_;
  const TileCosts& costs_;
  std::int64_t m_;
  std::int64_t n_;
  std::int64_t k_;
  int full_lanes_;
  bool b_is_large_;
  bool outgrows_l2_;
  bool a_has_far_steps_;
  bool a_is_scattered_;
  double interleaving_cycles_;
};

}  // namespace shapejit::plan
