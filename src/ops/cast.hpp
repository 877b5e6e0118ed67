#pragma once

#include <shapejit/dtype.hpp>
#include <shapejit/scalar.hpp>

#include <cstdint>

#include "ir/builder.hpp"

// How the dtypes are held in the IR's types, and how they convert.
namespace shapejit::ops {

// A value of some dtype, in that dtype's compute type. A narrow integer is within its range. A u32 or u64 has
// its bits in a signed lane, so it is compared through ordered(). An f16 or bf16 keeps all the bits of an f32
// until it is stored, cast or tested.
struct TypedValue {
  ir::Value value;
  // The same before it was wrapped or rounded to the dtype. Stores and wrapping arithmetic take this one,
  // which leaves the narrowing as dead code.
  ir::Value unnarrowed;
  DType dtype = DType::kF32;
};

struct IntegerRange {
  std::int64_t lowest;
  std::uint64_t highest;
};

IntegerRange range_of(DType integer);
double largest_finite(DType floating);

// A value that is known to fit the dtype.
inline TypedValue typed(ir::Value value, DType dtype) { return {value, value, dtype}; }
// The result of arithmetic, as that dtype: narrow integers wrap, and a bool is whether it is not zero.
TypedValue wrapped(ir::Value value, DType dtype);
TypedValue constant(ir::Builder& b, const Scalar& number);

// What the IR's comparisons, min, max and folds order as `dtype` orders x. It is its own inverse, so the
// greater of x and y is ordered(b.max(ordered(x, dtype), ordered(y, dtype)), dtype). Only a u32 or u64
// changes.
ir::Value ordered(ir::Value x, DType dtype);

// Masks of where an integer is out of the range of an integer dtype.
struct Excess {
  ir::Value below;
  ir::Value above;
};
Excess excess_of(const TypedValue& x, DType integer);

// x * y + addend, with one rounding for floats.
inline ir::Value multiply_add(ir::Builder& b, ir::Value x, ir::Value y, ir::Value addend) {
  return ir::is_float(x.type()) ? b.fma(x, y, addend) : (x * y) + addend;
}

// Conversion for arithmetic, which does not round to f16 or bf16.
TypedValue promote_to(const TypedValue& x, DType dtype);
// An f16 or bf16 rounded to its dtype; any other value as it is.
TypedValue as_stored(const TypedValue& x);
// An explicit cast, of the value as it would be stored. Floats are correctly rounded; a float becomes an
// integer by truncation, saturating, with NaN giving 0; integers wrap.
TypedValue cast(const TypedValue& x, DType dtype);

}  // namespace shapejit::ops
