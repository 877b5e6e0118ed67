#pragma once

#include "plan/contraction/orientation.hpp"

namespace shapejit::plan {

// For a quantized B. Each result adds its terms in the order of K, in blocks that K alone decides, so no bit
// of a row depends on how many there are.
TiledGemm tile_quantized(Gemm gemm, const Machine& machine);

}  // namespace shapejit::plan
