#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kernels/operand.hpp"
#include "plan/stage_parts.hpp"

namespace shapejit::plan {

// A nest of loops, outermost first, and the operands that move with it.
struct Loops {
  std::vector<std::int64_t> extents;
  std::vector<kernels::Operand> operands;

  int rank() const { return static_cast<int>(extents.size()); }
  std::int64_t points() const;
  void add(const parts::Access& access, const Dims& strides);
  // The same operands over the given dimensions, in that order; -1 stands for a unit dimension.
  Loops select(std::span<const int> dims) const;
};

// One dimension's part in a walk through some loops. A Route lists them from the outermost.
struct Leg {
  int dim = 0;
  bool backwards = false;
  bool merges = false;  // into one loop with the leg before it

  bool operator==(const Leg&) const = default;
};
using Route = std::vector<Leg>;

// The route with the fewest loops: unit dimensions are dropped, the rest are ordered and turned so that
// operand `leader` is walked forward through memory, and what is contiguous in every operand is merged.
Route find_route(const Loops& loops, int leader);
// Whether every operand allows the route's merges.
bool can_follow(const Loops& loops, const Route& route);
// The loops of that route, which leave out any other dimensions.
Loops follow(const Loops& loops, const Route& route);

inline Loops collapse(const Loops& loops, int leader) { return follow(loops, find_route(loops, leader)); }

// "[8, 128]"
std::string list_text(std::span<const std::int64_t> values);

}  // namespace shapejit::plan
