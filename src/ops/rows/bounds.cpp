#include "ops/rows/bounds.hpp"

#include <cmath>

namespace shapejit::ops {
namespace {

using ir::Builder;
using ir::Value;

// Against such a bound, one min or max that has it first is already right for NaN and for zeros.
bool is_plain_bound(Builder& b, Value bound) {
  const auto constant = b.constant_value(bound);
  return !ir::is_float(bound.type()) || (constant && *constant != 0 && !std::isnan(*constant));
}

}  // namespace

// The two orders of a min differ only for NaN and for zeros, where the union of their bits is the answer.
Value minimum(Builder& b, Value x, Value y) {
  if (is_plain_bound(b, y)) return b.min(y, x);
  return b.min(x, y) | b.min(y, x);
}

// As for minimum, but the result is negative only if both orders say so.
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
