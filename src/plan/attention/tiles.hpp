#pragma once

#include <cstdint>

#include "kernels/matmul/matmul.hpp"
#include "x86/target.hpp"

// Register tiles and prefetches for attention's two products. Each function completes a kernel whose extents
// and factors are set.
namespace shapejit::plan {

// The vectors of queries in a whole panel.
int panel_vectors(const x86::Target& target);

// B is a panel in scratch, and a tile is as wide as it.
void tile_across_panel(kernels::Matmul& kernel);

// A has few rows, and B is read once, where it lies.
void tile_along_stream(kernels::Matmul& kernel);

// Prefetches B, whose keys run along `keys`, so many bytes ahead. On a Zen it is a third faster to stop at
// the second-level cache, which can wait for more lines at once.
void prefetch_stream(kernels::Matmul& kernel, kernels::MatmulDim keys, std::int64_t bytes_ahead, bool to_l1);

// Prefetches all rows of a matrix, evenly over a run of the kernel with this count for M.
void prefetch_matrix(kernels::Matmul& kernel, std::int64_t count, kernels::Lookahead matrix);

}  // namespace shapejit::plan
