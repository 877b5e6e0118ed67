#pragma once

#include "kernels/matmul/matmul.hpp"
#include "plan/contraction/gemm.hpp"
#include "plan/core.hpp"

namespace shapejit::plan {

// The cycles that one matrix product takes in a tile of the kind kLanes.
double lanes_cycles(const Gemm& gemm, const kernels::Tile& tile, const Machine& machine);

}  // namespace shapejit::plan
