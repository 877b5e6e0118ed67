#pragma once

#include "plan/launch.hpp"

// The kernels that take sums from scratch, for some rows and columns of one matrix.
namespace shapejit::plan {

// Adds the sums of all chunks into those of the first.
kernels::Matmul describe_fold(const ProductBlocks& blocks, const x86::Target& target, LaunchBuilder& builder);
// Runs the epilogue.
kernels::Elementwise describe_finish(const Gemm& gemm, const ir::Program& epilogue, const x86::Target& target,
                                     LaunchBuilder& builder);

}  // namespace shapejit::plan
