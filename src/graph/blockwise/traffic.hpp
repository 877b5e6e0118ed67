#pragma once

#include <span>

#include "graph/blockwise/slicing.hpp"
#include "graph/costs.hpp"

namespace shapejit::graph {

// The bytes of the cache lines that an access touches, roughly.
double footprint_of(const Stage& stage, const Access& access);

// Chooses the block with which some stages, given from the last to the first, take the least time. It fills
// in that and the estimates. The run has its extent and its locals already.
void choose_block(BlockRun& run, std::span<const SlicedStage> stages, const Costs& costs);

// The nanoseconds that a run saves, beyond a margin for the estimates' error.
inline double gain_of(const BlockRun& run) {
  constexpr double kTrustedPart = 0.97;
  return kTrustedPart * run.whole - run.in_blocks;
}

}  // namespace shapejit::graph
