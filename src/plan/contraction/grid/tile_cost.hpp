#pragma once

#include <array>
#include <cstdint>

#include "plan/contraction/grid/tiles.hpp"

namespace shapejit::plan {

// What a grid's tile needs of the core, with every operand in the second-level cache.
class GridTileCost {
 public:
  // All must outlive it.
  GridTileCost(const Summation& summation, const Footprints& footprints, const Machine& machine)
      : work_(summation), footprints_(footprints), machine_(machine) {}

  // Cycles for all results.
  double operator()(const GridTiling& tiling);
  int registers_for(const GridTiling& tiling) const;
  int factor_with_more_vectors(const GridTiling& tiling) const;

 private:
  // Of a tile: vectors along the batch, rows, and vectors along N.
  using Shape = std::array<double, 3>;

  // The instructions that bring one vector from memory, or put it there.
  struct Moves {
    double accesses = 1;
    double shuffles = 0;
  };

  double taps_of(const GridTiling& tiling) const;
  double vectors_of(const GridTiling& tiling, const Shape& shape, int factor) const;
  double vectors_in_step(const GridTiling& tiling, const Shape& shape, int factor) const;
  double misaligned_part(const GridTiling& tiling, int factor) const;
  Moves moves_to_load(const GridTiling& tiling, int factor) const;
  Moves moves_to_store(const GridTiling& tiling) const;
  bool evicts_itself(const GridTiling& tiling, int factor) const;
  double step_cycles(const GridTiling& tiling, const Shape& shape) const;
  double filling_cycles(const GridTiling& tiling, const Shape& shape);

  const Summation& work_;
  const Footprints& footprints_;
  const Machine& machine_;
  double sum_length_ = work_.sum_length();
  double results_ = work_.results();
  Box box_ = box_of_one_result(work_);
};

}  // namespace shapejit::plan
