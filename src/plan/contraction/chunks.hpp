#pragma once

#include <cstdint>

#include "plan/contraction/blocks.hpp"

// A long sum with a small result would leave threads idle. So it is cut into chunks, which are summed apart
// and then added up. One thread does just the same, so no bit depends on how many there are.
namespace shapejit::plan {

// About how long a product takes on one thread.
double estimate_nanoseconds(const Gemm& gemm, const Tiling& tiling, const Machine& machine);

// About how many chunks a product needs. Both must be those of the product by itself, with exact shapes.
std::int64_t count_chunks(const Gemm& gemm, const Tiling& tiling, const Machine& machine);

// Sets the passes and their chunks. They follow from the summed extents and the tiling's order alone.
void cut_into_passes(ProductBlocks& blocks);

}  // namespace shapejit::plan
