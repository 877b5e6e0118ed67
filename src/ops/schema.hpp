#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ops/argument.hpp"

namespace shapejit::ops {

inline constexpr std::size_t kMaxParameters = 8;

enum class ParameterType : std::uint8_t {
  kTensor,
  kScalar,
  kFloat,
  kInt,
  kBool,
  kString,
  kIntList,
  kDimList,  // a list of integers, or one alone
  kTensorList,
  kDType,
  kMemoryFormat,  // takes only None: the strides of the output decide
};

struct Parameter {
  std::string_view name;
  ParameterType type = ParameterType::kTensor;
  bool takes_none = false;
  bool keyword_only = false;
  std::optional<Argument> default_value;
};

// One overload in ATen's notation: "add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor".
struct Schema {
  std::string_view text;
  std::string_view name;      // "add"
  std::string_view overload;  // "Tensor"; may be empty
  std::vector<Parameter> parameters;

  std::optional<std::size_t> find(std::string_view parameter) const;
};

// The schema points into `text`. Throws Error for anything that ATen's own parser would refuse.
Schema parse_schema(std::string_view text);

}  // namespace shapejit::ops
