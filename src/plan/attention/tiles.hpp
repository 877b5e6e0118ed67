#pragma once

#include <cstdint>
#include <span>

#include "kernels/matmul/matmul.hpp"
#include "x86/target.hpp"

// Register tiles and prefetches for attention's two products. Each function completes a kernel whose loops
// and factors are set. `extents` are the values of those loops, with a usual number of keys.
namespace shapejit::plan {

// The vectors of queries in a whole panel.
int panel_vectors(const x86::Target& target);

// B is a panel in scratch, and a tile is as wide as it.
void tile_across_panel(kernels::Matmul& kernel, std::span<const std::int64_t> extents);

// A has few rows, and B is read once, where it lies.
void tile_along_stream(kernels::Matmul& kernel, std::span<const std::int64_t> extents);

// Prefetches B, whose keys run along `keys`, so many bytes ahead.
void prefetch_stream(kernels::Matmul& kernel, kernels::MatmulDim keys, const kernels::Size& bytes_ahead,
                     bool to_l1);

// Prefetches all rows of a matrix, evenly over a run of the kernel with this count for M.
void prefetch_matrix(kernels::Matmul& kernel, std::int64_t count, kernels::Lookahead matrix);

}  // namespace shapejit::plan
