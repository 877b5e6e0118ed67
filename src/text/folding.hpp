#pragma once

#include <shapejit/scalar.hpp>

#include <optional>
#include <string_view>

// Python's operators on literal numbers, so that `2 ** -1` and `-1` are literals too. Where Python would
// raise, or give a complex number or an integer beyond 64 bits, these throw Error.
namespace shapejit::text {

// Each gives nothing where the operator does not take such numbers.
std::optional<Scalar> fold_unary(std::string_view symbol, const Scalar& x);
std::optional<Scalar> fold_binary(std::string_view symbol, const Scalar& a, const Scalar& b);

}  // namespace shapejit::text
