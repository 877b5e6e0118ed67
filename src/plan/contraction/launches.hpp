#pragma once

#include "plan/launch.hpp"

namespace shapejit::plan {

// The ways to run a product whose tiling is chosen, and the kernels of each.

// One kernel for everything. It packs nothing.
Launch launch_in_one_call(const Gemm& gemm, const Tiling& tiling, const ir::Program& epilogue,
                          const Machine& machine);
// Strips of whole matrices. It does not pack A.
Launch launch_by_items(const Gemm& gemm, const Tiling& tiling, const ir::Program& epilogue,
                       const Machine& machine);
Launch launch_by_blocks(const Gemm& gemm, const Tiling& tiling, const ir::Program& epilogue,
                        const Machine& machine);

}  // namespace shapejit::plan
