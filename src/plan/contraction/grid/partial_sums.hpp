#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "plan/contraction/grid/summation.hpp"

// A long sum with a small result goes in chunks, whose factors stay in the cache and which threads can share.
// To a grid, the chunks are further dimensions of a result, which a pooling then adds up.
namespace shapejit::plan {

// A chunk takes so much of one summed dimension, all of those inside it, and one index of the others.
struct SumCut {
  int dims_inside = 0;
  std::int64_t length = 0;
};

// None if the sum is short, or if its chunks' results would take too much memory.
std::optional<SumCut> choose_sum_cut(const Summation& whole);

struct PartialSums {
  std::vector<Summation> chunks;  // the whole ones, and any shorter ones. They only store their sums
  Summation total;                // it has the epilogue
  std::int64_t bytes = 0;         // of the stage's shared memory
};

// The product has no windows and no prologues.
PartialSums cut_sum(const Summation& whole, SumCut cut);

}  // namespace shapejit::plan
