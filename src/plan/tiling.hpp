#pragma once

#include "kernels/matmul.hpp"
#include "plan/gemm.hpp"
#include "plan/machine.hpp"

namespace shapejit::plan {

// A way to compute one matrix product in registers, and what the cost model expects of it.
struct Tiling {
  kernels::Matmul::Tiling kind = kernels::Matmul::Tiling::kOuter;
  kernels::Matmul::Tile tile;
  bool packs_a = false;
  bool packs_b = false;
  bool pairs = false;
  double cycles = 0;
};

// The cheapest tiling with vectors along this gemm's N, or along K.
Tiling choose_tiling(const Gemm& gemm, const Machine& machine);

// Whether B is small enough to stay in the second-level cache, beside A and the result, as a whole.
bool b_stays_cached(const Gemm& gemm, const Machine& machine);

}  // namespace shapejit::plan
