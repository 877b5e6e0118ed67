#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "ir/builder.hpp"
#include "ops/call.hpp"
#include "ops/cast.hpp"
#include "ops/operator.hpp"
#include "ops/promotion.hpp"
#include "ops/shapes.hpp"

namespace shapejit::ops {

// How the operands' dtypes give the dtype that an operator works in. That is also the result's, except for
// a predicate.
enum class Promotion : std::uint8_t {
  kCommon,
  kIntToFloat,         // the common dtype, or the dialect's float for it
  kIntToFloatInNumPy,  // the same for NumPy, and for ATen the common dtype
  kQuotient,           // the common dtype, or the default float
  kBoolToInt,          // the common dtype, or an integer if that is bool
  kPredicate,          // the common dtype, with a bool result
  kSelf,               // the first operand's
  kDouble,
  kCast,  // the dtype argument
};

// What an operator does with its operands. That decides whether it reads a computed f16 or bf16 with all the
// bits of an f32, or rounded as it would be stored.
enum class Reading : std::uint8_t {
  kArithmetic,  // never rounded
  kSelection,   // passes one on, rounded if the result has another dtype
  kBounding,    // the same, and a bound may lie beyond an integer dtype's range
  kStep,        // tests or steps on them, so always rounded
};

struct Typing {
  Promotion promotion;
  Domain domain;  // of the promoted dtype
  Reading reading = Reading::kArithmetic;

  constexpr Typing selecting() const { return {promotion, domain, Reading::kSelection}; }
  constexpr Typing bounding() const { return {promotion, domain, Reading::kBounding}; }
  constexpr Typing stepping() const { return {promotion, domain, Reading::kStep}; }
};

inline constexpr Typing kAnyDType{Promotion::kCommon, kAllDTypes};
inline constexpr Typing kNumeric{Promotion::kCommon, kNumbers};
inline constexpr Typing kFloatOnly{Promotion::kCommon, kFloats};
inline constexpr Typing kBitwise{Promotion::kCommon, kBitPatterns};
inline constexpr Typing kToFloat{Promotion::kIntToFloat, kAllDTypes};
inline constexpr Typing kQuotient{Promotion::kQuotient, kAllDTypes};
inline constexpr Typing kFloatUnlessNumPy{Promotion::kIntToFloatInNumPy, kFloats};
inline constexpr Typing kPredicate{Promotion::kPredicate, kAllDTypes, Reading::kStep};

// The arguments of a pointwise operator while it is lowered, numbered as in its schema.
class Args {
 public:
  Args(const Call& call, std::span<const TypedValue> values, DType dtype)
      : call_(&call), values_(values), dtype_(dtype) {}

  // The dtype that the operator works in.
  DType dtype() const { return dtype_; }
  bool is_float() const { return is_floating(dtype_); }
  const Call& call() const { return *call_; }
  bool has(std::size_t i) const { return call_->has(i); }
  std::string_view text(std::size_t i) const { return std::get<std::string>((*call_)[i]); }

  // The argument in that dtype; a bool is the integer 0 or 1.
  ir::Value operator[](std::size_t i) const;
  // The same, for arithmetic that wraps: the high bits of a narrow integer may hold anything.
  ir::Value low_bits(std::size_t i) const;
  // As low_bits, but a bool is a mask.
  ir::Value bits(std::size_t i) const;
  // As operator[], but an argument of another dtype is rounded to f16 or bf16 if that is the dtype.
  ir::Value rounded(std::size_t i) const;
  // As operator[], for comparisons, min and max. See ops::ordered.
  ir::Value ordered(std::size_t i) const { return ops::ordered((*this)[i], dtype_); }
  // Whether the argument, in its own dtype, is not zero.
  ir::Value truth(std::size_t i) const;
  const TypedValue& given(std::size_t i) const { return values_[i]; }

 private:
  const Call* call_;
  std::span<const TypedValue> values_;
  DType dtype_;
};

struct PointwiseRow {
  std::string_view schemas;
  std::string_view summary;
  Typing typing;
  // Gives a mask, or a value in the compute type of the dtype. Narrow integers are wrapped afterwards.
  ir::Value (*lower)(ir::Builder&, Args) = nullptr;
  // Refuses what ATen refuses beyond the typing, and may amend the promoted dtype.
  void (*check)(const Call&, DType& promoted) = nullptr;
  std::span<const std::string_view> choices;  // what a str parameter may be
  bool weight_is_per_channel = false;         // argument 1 runs along dimension 1, not the last
  bool first_is_condition = false;            // so argument 0 has no say in the dtype
  bool is_row_major = false;                  // its result, whatever the operands' order in memory
  // A name that a reduction has too, as in max(x, 1), where argument 1 is a dimension.
  std::string_view name_of_a_reduction;
  LiteralRule literals;
};

// Whether a number as argument `i` may be replaced by a rank-0 tensor, in order to promote as one.
bool takes_tensor_for_number(const Operator& op, std::size_t i);

// Whether the result is a run-time scalar: numbers among themselves behave as Python's do.
bool gives_scalar(const Operator& op, std::span<const Argument> arguments);

// Fills in the result's layout, and gives the dtype that the operator works in. Throws Error.
DType infer_pointwise(const Operator& op, const Call& call, Layout& result);

// How the dimensions of argument `i` line up with those of a result of the given rank.
IndexMap operand_axes(const Operator& op, const Call& call, std::size_t i, std::size_t result_rank);

// `values` has an entry for each argument that is a tensor or a number. Some are rounded in place.
TypedValue lower_pointwise(ir::Builder& b, const Operator& op, const Call& call, std::span<TypedValue> values,
                           DType dtype);

}  // namespace shapejit::ops
