#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/stage.hpp"

namespace shapejit::graph {

// A stage, cut into slices of `scale` indices along one axis.
struct SlicedStage {
  const Stage* stage = nullptr;
  int axis = 0;
  std::int64_t scale = 1;

  std::int64_t slices() const { return stage->extents[axis] / scale; }
  // In elements, from slice to slice.
  std::int64_t step_of(const Access& access) const { return access.strides[axis] * scale; }
  // To compare accesses, since one buffer can hold several dtypes.
  std::int64_t step_bytes_of(const Access& access) const { return step_of(access) * size_of(access.dtype); }
  // Whether slice i touches just those elements of a dense buffer that have index i in one of its dimensions.
  bool keeps_to_slices(const Access& access) const;
};

// Whether a stage computes the results at each index of an axis apart from those at the others.
bool can_slice(const Stage& stage, int axis);

// Given the stages before `last`, finds those that can run slice by slice with it, provided that all others
// run first. They come from the last to the first, so dropping some at the end leaves a list that is right
// too. `first_touches` has each buffer's first stage, in the array that holds them all.
std::vector<SlicedStage> find_sliced_with(const SlicedStage& last, std::span<const Stage* const> earlier,
                                          std::span<const Stage* const> first_touches);

}  // namespace shapejit::graph
