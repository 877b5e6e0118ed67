#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "ops/join.hpp"
#include "ops/reduction.hpp"

namespace shapejit::graph {

inline constexpr int kAbsent = -1;
// In one stage. Each pass over a row repeats the work that leads to it, so code grows with their square.
inline constexpr int kMaxReductions = 32;

// Cut axes with up to so many points between them are short: one stage can take all their parts side by side.
inline constexpr std::int64_t kMostShortPoints = 16;

// A place at which a stage passes from one piece of a cat to the next.
struct Cut {
  int axis;
  std::int64_t index;

  auto operator<=>(const Cut&) const = default;
};

// The index space of a stage while operators are being fused into it. Each `fit` and `cut` tells whether the
// stage can do what it asks, and changes the space only if so.
struct Space {
  Dims extents;
  ops::AxisSet reduced;  // the axes along which its rows run
  ops::AxisSet cut_axes;
  std::vector<Cut> cuts;  // in order
  int reductions = 0;
  bool has_spaced_rows = false;  // as those of its reductions are

  // The axes, unit ones aside, along which a tensor is repeated.
  ops::AxisSet repeats(const ops::IndexMap& map) const;

  // Makes room for a reduction whose result's dimensions follow `map`. A space that has just one point
  // for each row grows by the row's extents.
  bool fit(const ops::Reduction& reduction, const ops::IndexMap& map);
  // Extends such a map by the reduction's summed axes, which run along the rows.
  ops::IndexMap with_rows(ops::IndexMap map) const;

  // Cuts it so that each part shows one piece of a cat, whose dimensions follow `map`.
  bool cut(const ops::Join& join, const ops::IndexMap& map);
  std::int64_t points_along(ops::AxisSet axes) const { return ops::element_count(extents_along(axes)); }

 private:
  Dims extents_along(ops::AxisSet axes) const;
  ops::AxisSet grow(const Dims& row);
};

}  // namespace shapejit::graph
