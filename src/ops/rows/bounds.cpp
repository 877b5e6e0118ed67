#include "ops/rows/bounds.hpp"

#include <cmath>

namespace shapejit::ops {
namespace {

using ir::Builder;
using ir::Value;

// Whether the bound can be neither NaN nor a float zero. One min or max, bound first, is then enough.
bool is_plain_bound(Builder& b, Value bound) {
  const auto constant = b.constant_value(bound);
  return !ir::is_float(bound.type()) || (constant && *constant != 0 && !std::isnan(*constant));
}

}  // namespace

// min(x, y) and min(y, x) differ only for NaN and for zeros. Or-ing their bits then gives NaN, or -0.
Value minimum(Builder& b, Value x, Value y) {
  if (is_plain_bound(b, y)) return b.min(y, x);
  return b.min(x, y) | b.min(y, x);
}

// As for minimum, but the sign bit is set only if it is in both, so that +0 beats -0.
Value maximum(Builder& b, Value x, Value y) {
  if (is_plain_bound(b, y)) return b.max(y, x);
  const Value first = b.max(x, y);
  const Value second = b.max(y, x);
  return (first | second) ^ ((first ^ second) & -0.0);
}

Value at_most(Builder& b, Value x, Value bound) {
  return is_plain_bound(b, bound) ? b.min(bound, x) : b.select(bound != bound, bound, b.min(bound, x));
}

Value at_least(Builder& b, Value x, Value bound) {
  return is_plain_bound(b, bound) ? b.max(bound, x) : b.select(bound != bound, bound, b.max(bound, x));
}

}  // namespace shapejit::ops
