#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "graph/stage.hpp"
#include "kernels/operand.hpp"

namespace shapejit::plan {

// A nest of loops, outermost first, and the operands that move with it.
struct Loops {
  std::vector<std::int64_t> extents;
  std::vector<kernels::Operand> operands;

  int rank() const { return static_cast<int>(extents.size()); }
  std::int64_t points() const;
  void add(const graph::Access& access, const Dims& strides);
  // The same operands over the given dimensions, in that order; -1 stands for a unit dimension.
  Loops select(std::span<const int> dims) const;
};

// The fewest loops that visit the same points: unit dimensions are dropped, the rest are ordered and turned
// so that operand `leader` is walked forward through memory, and what is contiguous in every operand is
// merged.
Loops collapse(const Loops& loops, int leader);

// "[8, 128]"
std::string list_text(std::span<const std::int64_t> values);

}  // namespace shapejit::plan
