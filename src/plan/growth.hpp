#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "graph/graph.hpp"
#include "ops/layout.hpp"

// A decoder calls one function with one more key each time. Scheduling and planning each such call would cost
// a third as much as running it, so its plan is made from an earlier one.
namespace shapejit::plan {

// How a call's operands differ from an earlier call's: each extent `from` is now `to`. In a dense tensor the
// strides outside that dimension stretch with it.
struct Growth {
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::vector<std::int64_t> least_stretched;  // for each buffer: a stride in bytes, or 0 if none stretches

  // What has become of a stride within the buffer.
  std::int64_t stride(int buffer, std::int64_t bytes) const;
};

// Empty if they differ in any other way. `from` is above 1.
std::optional<Growth> find_growth(std::span<const ops::Layout> earlier, std::span<const ops::Layout> later,
                                  std::int64_t from);

// Whether the operators only compare extents with each other, and so take one as they take another.
bool takes_any_extent(const graph::Graph& graph);

}  // namespace shapejit::plan
