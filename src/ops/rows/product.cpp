// A row is multiplied in parts, and a part may overflow where the whole does not. That leaves the product
// infinite or NaN, whatever follows. Such a row is in doubt, and is computed again as a sum of logarithms.
#include "ir/unlikely.hpp"
#include "math/floats.hpp"
#include "math/math.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

// Multiples of this, up to the logarithm of any f64, have an exact sum in a row of 2^32.
constexpr double kLogGrain = 0x1p-10;

// For factors that are finite and not 0. Most of each logarithm is summed exactly, so a factor adds about as
// much error as a multiplication of f64 does.
Value product_of_magnitudes(Builder& b, const RowArgs& x, Value factor) {
  const auto [mantissa, exponent] = math::decompose(b, b.convert(factor, ir::Type::kF64));
  const Value rough_log = b.round((mantissa - 1) / kLogGrain) * kLogGrain;  // within 0.09
  const Value high = x.sum(exponent + rough_log);
  const Value low = x.sum(math::log2(b, mantissa) - rough_log);
  const Value whole = b.round(high + low);
  return b.convert(math::scale(b, math::exp2(b, (high - whole) + low), whole), factor.type());
}

Value careful_product(Builder& b, const RowArgs& x) {
  const Value factor = x.element();
  const Value is_ordinary = (factor != 0) & (b.abs(factor) < math::kInfinity);
  // It is 1 or -1, unless zeros, infinities or NaN decide the product.
  const Value sign = x.fold(ir::Op::kMul, b.select(is_ordinary, b.copysign(1, factor), factor));
  const Value magnitude = product_of_magnitudes(b, x, b.select(is_ordinary, factor, 1));
  return b.select(b.abs(sign) == 1, sign * magnitude, sign);
}

}  // namespace

Value row_product(Builder& b, const RowArgs& x) {
  const Value quick = x.fold(ir::Op::kMul, x.element());
  if (!parts_can_overflow(x.dtype, x.length)) return quick;
  return ir::select_unlikely(~(b.abs(quick) < math::kInfinity), careful_product(b, x), quick);
}

}  // namespace shapejit::ops
