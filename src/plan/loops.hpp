#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>

#include <span>
#include <vector>

#include "graph/stage.hpp"
#include "ir/formatting.hpp"
#include "kernels/operand.hpp"

namespace shapejit::plan {

// An extent, stride or offset of this call. If it changes from call to call, kernels take it at run time, so
// that those calls share them. Its value decides the plan either way, and no result depends on `changes`.
struct Amount {
  constexpr Amount(std::int64_t value = 0, bool changes = false) : value(value), changes(changes) {}
  constexpr operator std::int64_t() const { return value; }

  // Another amount, which follows from this one.
  constexpr Amount giving(std::int64_t other) const { return {other, changes}; }

  std::int64_t value;
  bool changes;
};

template <class T>
concept AmountOrInteger = std::same_as<T, Amount> || std::integral<T>;

// Sums and products change if a part does. Other arithmetic gives plain numbers.
template <AmountOrInteger A, AmountOrInteger B>
constexpr Amount operator*(const A& a, const B& b) {
  return {Amount(a).value * Amount(b).value, Amount(a).changes || Amount(b).changes};
}
template <AmountOrInteger A, AmountOrInteger B>
constexpr Amount operator+(const A& a, const B& b) {
  return {Amount(a).value + Amount(b).value, Amount(a).changes || Amount(b).changes};
}

// Memory that moves with some loops. All is in bytes.
struct Strided {
  int buffer = 0;
  DType dtype = DType::kF32;
  std::vector<Amount> strides;
  Amount offset;
  bool is_positions = false;  // so it is no memory, whichever buffer gives its address
  std::int64_t reach = 0;     // as in graph::Access

  bool is_contiguous_along(int dim) const { return strides[dim] == size_of(dtype); }
  // Along the innermost loop.
  bool is_contiguous() const { return strides.back() == size_of(dtype); }
  // Whether only a runner can say where it is.
  bool needs_binding() const { return buffer < 0 && !is_positions; }
};

// A nest of loops, outermost first, and the operands that move with it.
struct Loops {
  static constexpr int kUnit = -1;  // in a list of dimensions: one of extent 1

  std::vector<Amount> extents;
  std::vector<Strided> operands;

  int rank() const { return static_cast<int>(extents.size()); }
  std::int64_t points() const { return points(0, rank()); }
  std::int64_t points(int first, int end) const {
    return ops::element_count(std::span(extents).first(end).subspan(first));
  }
  // The same operands over the given dimensions, in that order.
  Loops select(std::span<const int> dims) const;
  Loops select_range(int first, int end) const;

  template <class Visit>
  void for_each_amount(const Visit& visit) {
    for (Amount& extent : extents) visit(extent);
    for (Strided& operand : operands) {
      for (Amount& stride : operand.strides) visit(stride);
      visit(operand.offset);
    }
  }
};

// For rows in scratch: an odd number of lines apart, they spread over all sets of a cache.
constexpr std::int64_t spread_stride(std::int64_t row_bytes) {
  return (kernels::divide_up(row_bytes, kernels::kLineBytes) | 1) * kernels::kLineBytes;
}

// The largest multiple of `step`, up to `most`, that cuts `extent` into blocks of nearly one size.
constexpr std::int64_t even_block(std::int64_t extent, std::int64_t most, std::int64_t step = 1) {
  using kernels::divide_up;
  const std::int64_t steps = divide_up(extent, step);
  return divide_up(steps, divide_up(steps, std::max<std::int64_t>(1, most / step))) * step;
}

bool any_changes(std::span<const Amount> amounts);

// A stage's reads, then its writes, over its axes. Nothing changes yet.
Loops loops_of(const graph::Stage& stage);

// One dimension's part in a walk through some loops. A Route lists them from the outermost.
struct Leg {
  int dim = 0;
  bool backwards = false;
  bool merges = false;  // into one loop with the leg before it

  bool operator==(const Leg&) const = default;
};
using Route = std::vector<Leg>;

// The route with the fewest loops, through all dimensions or those that it `includes`: unit dimensions are
// dropped, the rest are ordered and turned so that operand `leader` is walked forward through memory, and
// what is contiguous in every operand is merged.
Route find_route(const Loops& loops, int leader, const std::function<bool(int dim)>& includes = {});
// Whether every operand allows the route's merges.
bool can_follow(const Loops& loops, const Route& route);
// The loops of that route, which leave out any other dimensions.
Loops follow(const Loops& loops, const Route& route);
inline Loops collapse(const Loops& loops, int leader) { return follow(loops, find_route(loops, leader)); }

// Takes out of `dims` the longest one that `suits`, or the innermost of equals. kUnit if there is none.
int take_longest(std::vector<int>& dims, const Loops& loops, const std::function<bool(int dim)>& suits);
// first, first + 1 and so on, up to `end`.
std::vector<int> dims_between(int first, int end);

}  // namespace shapejit::plan

template <>
struct fmt::formatter<shapejit::plan::Amount> : fmt::formatter<std::int64_t> {};
