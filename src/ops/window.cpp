#include "ops/window.hpp"

#include "ops/shapes.hpp"

namespace shapejit::ops {

std::optional<Placement> Window::apply(Placement operand) const {
  if (!sliced.empty() && element_count(shape) > 0) {
    operand.offset += start * operand.strides[dim];
    if (sliced[dim] > 1) operand.strides[dim] *= step;
  }
  const std::optional<Dims> strides = reshaped_strides(sliced, operand.strides, shape);
  return strides ? std::optional(Placement{*strides, operand.offset}) : std::nullopt;
}

bool Window::merges() const { return !reshaped_strides(sliced, Dims::filled(sliced.size(), 1), shape); }

// From the innermost dimension out, each new one is cut from a run of evenly spaced elements.
std::optional<Dims> reshaped_strides(const Dims& from, const Dims& strides, const Dims& to) {
  Dims result = Dims::filled(to.size(), 0);
  if (element_count(from) == 0) return result;
  std::size_t next = from.size();
  std::int64_t run = 1;
  std::int64_t spacing = 0;
  for (std::size_t dim = to.size(); dim-- > 0;) {
    while (run % to[dim] != 0) {
      if (from[--next] == 1) continue;
      if (run == 1) spacing = strides[next];
      if (strides[next] != run * spacing) return std::nullopt;
      run *= from[next];
    }
    if (to[dim] == 1) continue;
    result[dim] = spacing;
    spacing *= to[dim];
    run /= to[dim];
  }
  return result;
}

}  // namespace shapejit::ops
