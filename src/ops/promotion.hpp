#pragma once

#include <shapejit/dtype.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "ops/dialect.hpp"

namespace shapejit::ops {

inline constexpr std::array kDTypes{DType::kBool, DType::kU8,  DType::kI8,   DType::kI16, DType::kI32,
                                    DType::kI64,  DType::kF16, DType::kBF16, DType::kF32, DType::kF64};

constexpr bool is_half(DType dtype) { return dtype == DType::kF16 || dtype == DType::kBF16; }
constexpr bool is_integer(DType dtype) { return dtype != DType::kBool && !is_floating(dtype); }

// The dtypes in which an operator is defined: a range of DType's order.
struct Domain {
  DType first;
  DType last;
  std::string_view name;

  constexpr bool contains(DType dtype) const { return dtype >= first && dtype <= last; }
};

inline constexpr Domain kAllDTypes{DType::kBool, DType::kF64, "all dtypes"};
inline constexpr Domain kNumbers{DType::kU8, DType::kF64, "integers and floats"};
inline constexpr Domain kFloats{DType::kF16, DType::kF64, "floats"};
inline constexpr Domain kIntegers{DType::kU8, DType::kI64, "integers"};
inline constexpr Domain kBitPatterns{DType::kBool, DType::kI64, "bool and integers"};

// Whether ATen writes a result of one dtype to an output of another: never to a lower kind.
bool can_cast(DType from, DType to);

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
  DType least_float_ = DType::kF16;  // that NumPy casts each tensor to
  std::array<std::optional<DType>, 3> by_strength_;
};

}  // namespace shapejit::ops
