#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ops/argument.hpp"

namespace shapejit::ops {

inline constexpr std::size_t kMaxParameters = 9;

enum class ParameterType : std::uint8_t {
  kTensor,
  kScalar,
  kFloat,
  kInt,
  kBool,
  kString,
  kIntList,
  kDimList,  // a list of integers, or one alone
  kSizes,    // an integer for each dimension of a window, or one for all of them
  kPadding,  // only among merged parameters: sizes in one overload, and a string in another
  kTensorList,
  kIndexList,  // of tensors and Nones. Once it is bound, its argument is always an OptionalRefList
  kDType,
  kPlacement,  // takes only None: the output decides
};

// An operator called on its own takes numbers as run-time scalars, so that a new value compiles nothing.
// Its row may name one parameter whose numbers are built into the function as literals instead.
struct LiteralRule {
  std::string_view parameter;
  std::span<const double> values;  // to which it applies; none means all

  bool applies_to(double value) const { return values.empty() || std::ranges::count(values, value) > 0; }
};

struct Parameter {
  std::string_view name;
  ParameterType type = ParameterType::kTensor;
  std::string_view expectation;  // what an argument must be, for people
  bool takes_none = false;
  bool keyword_only = false;
  std::optional<Argument> default_value;
  const LiteralRule* literal_rule = nullptr;  // from the operator's row

  // Whether an empty std::optional in C++ stands for None, and not for leaving the argument out.
  bool needs_none_spelled() const { return type == ParameterType::kTensor && takes_none && !default_value; }
};

// One overload in ATen's notation: "add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor".
struct Schema {
  std::string_view text;
  std::string_view name;      // "add"
  std::string_view overload;  // "Tensor"; may be empty
  std::vector<Parameter> parameters;
  std::vector<std::string_view> results;  // their names, which may be empty

  std::optional<std::size_t> find(std::string_view parameter) const;
};

// Removes and gives what precedes the first `separator`, or everything if there is none.
std::string_view take_until(std::string_view& text, std::string_view separator);

// The schema points into `text`. Throws Error for anything that ATen's own parser would refuse.
Schema parse_schema(std::string_view text);

}  // namespace shapejit::ops
