#pragma once

#include "ops/reduction.hpp"

namespace shapejit::graph {

inline constexpr int kAbsent = -1;
// In one stage. Each pass over a row repeats the work that leads to it, so code grows with their square.
inline constexpr int kMaxReductions = 32;

// The index space of a stage while operators are being fused into it. Each `fit` and `cut` tells whether the
// stage can do what it asks, and changes the space only if so.
struct Space {
  Dims extents;
  ops::AxisSet reduced;    // the axes along which its rows run
  int cut_axis = kAbsent;  // along which it passes from one piece of a cat to the next
  int reductions = 0;

  // The axes, unit ones aside, along which a tensor is repeated.
  ops::AxisSet repeats(const ops::IndexMap& map) const;

  // Makes room for a reduction whose result's dimensions follow `map`. A space that has just one point
  // for each row grows by the row's extents.
  bool fit(const ops::Reduction& reduction, const ops::IndexMap& map);
  // Extends such a map by the reduction's summed axes, which run along the rows.
  ops::IndexMap with_rows(ops::IndexMap map) const;

  bool cut(int axis);

 private:
  Dims extents_along(ops::AxisSet axes) const;
  ops::AxisSet grow(const Dims& row);
};

}  // namespace shapejit::graph
