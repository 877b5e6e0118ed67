#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "ir/dtypes.hpp"
#include "ops/dialect.hpp"

namespace shapejit::ops {

// From the lowest to the highest.
enum class DTypeKind : std::uint8_t { kBool, kInteger, kFloat };

constexpr DTypeKind kind_of(DType dtype) {
  if (dtype == DType::kBool) return DTypeKind::kBool;
  return is_floating(dtype) ? DTypeKind::kFloat : DTypeKind::kInteger;
}

constexpr bool is_half(DType dtype) { return is_floating(dtype) && size_of(dtype) == 2; }
constexpr bool is_integer(DType dtype) { return kind_of(dtype) == DTypeKind::kInteger; }

// Whether `wide` has every value of `narrow`, a dtype of the same kind.
bool holds_all_of(DType wide, DType narrow);

// The dtypes in which an operator is defined.
struct Domain {
  DTypeKind lowest;
  DTypeKind highest;
  std::string_view name;

  constexpr bool contains(DType dtype) const { return kind_of(dtype) >= lowest && kind_of(dtype) <= highest; }
};

inline constexpr Domain kAllDTypes{DTypeKind::kBool, DTypeKind::kFloat, "all dtypes"};
inline constexpr Domain kNumbers{DTypeKind::kInteger, DTypeKind::kFloat, "integers and floats"};
inline constexpr Domain kFloats{DTypeKind::kFloat, DTypeKind::kFloat, "floats"};
inline constexpr Domain kIntegers{DTypeKind::kInteger, DTypeKind::kInteger, "integers"};
inline constexpr Domain kBitPatterns{DTypeKind::kBool, DTypeKind::kInteger, "bool and integers"};

// Whether ATen writes a result of one dtype to an output of another: never to a lower kind.
constexpr bool can_cast(DType from, DType to) { return kind_of(from) <= kind_of(to); }

// That of a sum or a product of many values, running or not.
inline DType total_dtype(DType terms, Dialect dialect) {
  if (is_floating(terms)) return terms;
  return dialect.is_numpy() && is_unsigned(terms) ? DType::kU64 : DType::kI64;
}

// ATen's or NumPy's result_type. An operand of a weaker class counts only if it is of a higher kind (bool,
// integer, float) than all the stronger ones. NumPy has no class for rank 0, and widens a float until it has
// the digits of the integer tensors beside it.
class CommonDType {
 public:
  enum class Strength : std::uint8_t { kNumber, kRankZero, kTensor };

  explicit CommonDType(Dialect dialect) : dialect_(dialect) {}

  void add(DType dtype, Strength strength = Strength::kTensor);
  DType get() const;
  // For an operator whose result is a float whatever its operands are.
  DType as_float() const;

 private:
  Dialect dialect_;
  DType least_float_ = DType::kF16;  // the narrowest that has the digits of every tensor
  std::array<std::optional<DType>, 3> by_strength_;
};

}  // namespace shapejit::ops
