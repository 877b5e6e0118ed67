#pragma once

#include "plan/launch.hpp"

namespace shapejit::plan {

// What a kernel fetches while it multiplies: whatever the loops around it will need next. The kernel is
// complete but for that.

// A kernel for strips of whole matrices, of which `packed_items` are packed at a time.
kernels::Prefetches prefetches_for_items(const Gemm& gemm, const Tiling& tiling, std::int64_t packed_items,
                                         const kernels::Matmul& kernel, const Machine& machine);

// Of A, in each call of a pass.
ProductBlocks::Runs runs_to_prefetch(const Gemm& gemm, const ProductBlocks& blocks, const Machine& machine);
// The blocks hold those runs.
kernels::Prefetches prefetches_for_pass(const Gemm& gemm, const ProductBlocks& blocks,
                                        const kernels::Matmul& kernel, const Machine& machine,
                                        LaunchBuilder& builder);

// What idle threads may read of B before the product starts.
std::int64_t weight_bytes_to_fetch(const Gemm& gemm);

}  // namespace shapejit::plan
