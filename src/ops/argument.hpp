#pragma once

#include <shapejit/dtype.hpp>
#include <shapejit/scalar.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ops/size.hpp"

namespace shapejit::ops {

// A tensor or run-time scalar: an input of a graph, or the result of one of its operators.
struct Ref {
  std::int32_t node = 0;
  bool is_scalar = false;

  bool operator==(const Ref&) const = default;
};

using None = std::monostate;
using IntList = std::vector<std::int64_t>;
using RefList = std::vector<Ref>;  // of tensors

// A list of tensors and Nones, such as the indices [None, i].
struct OptionalRefList {
  RefList tensors;
  std::vector<int> places;  // of each tensor in the list, ascending
  int length = 0;

  void push_back(std::optional<Ref> item) {
    if (item) {
      tensors.push_back(*item);
      places.push_back(length);
    }
    ++length;
  }

  bool operator==(const OptionalRefList&) const = default;
};

// What an operator is given: a value known only at run time, a literal, or sizes. An operator's rules never
// see sizes, which are literals by then.
struct Argument
    : std::variant<None, Ref, Scalar, DType, std::string, IntList, RefList, OptionalRefList, Size, SizeList> {
  using variant::variant;
  Argument() = default;
  // When copying a list or a string throws, libstdc++'s own copy constructor goes on to destroy the
  // alternative that it never made. Its assignment is sound.
  Argument(const Argument& other) : variant() { *this = other; }  // NOLINT(bugprone-copy-constructor-init)
  Argument(Argument&&) = default;
  Argument& operator=(const Argument&) = default;
  Argument& operator=(Argument&&) = default;
  ~Argument() = default;
};

struct KeywordArgument {
  std::string_view name;
  Argument value;
};

inline bool is_tensor(const Argument& argument) {
  const auto* ref = std::get_if<Ref>(&argument);
  return ref != nullptr && !ref->is_scalar;
}

// Whether it is a literal number, a size or a run-time scalar.
inline bool is_number(const Argument& argument) {
  if (const auto* ref = std::get_if<Ref>(&argument)) return ref->is_scalar;
  return std::holds_alternative<Scalar>(argument) || std::holds_alternative<Size>(argument);
}

// Whether it is a literal i64 or a size.
inline bool is_integer_argument(const Argument& argument) {
  const auto* number = std::get_if<Scalar>(&argument);
  return number != nullptr ? number->dtype() == DType::kI64 : std::holds_alternative<Size>(argument);
}

inline bool has_sizes(const Argument& argument) {
  return std::holds_alternative<Size>(argument) || std::holds_alternative<SizeList>(argument);
}

// Of an argument that is an integer.
Size as_size(const Argument& integer);
// An IntList of such arguments, or a SizeList if any is a size.
Argument list_of_integers(std::span<const Argument> integers);

// The tensors of either kind of list, or null for any other argument. They are const if it is.
template <class AnyArgument>
auto* tensors_in(AnyArgument& argument) {
  auto* const with_nones = std::get_if<OptionalRefList>(&argument);
  return with_nones != nullptr ? &with_nones->tensors : std::get_if<RefList>(&argument);
}

// A literal or sizes as the text form spells them, exactly; "a tensor" or "a run-time scalar" for a Ref.
std::string to_string(const Argument& argument);

std::optional<DType> dtype_named(std::string_view name);

}  // namespace shapejit::ops
