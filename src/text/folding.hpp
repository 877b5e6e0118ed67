#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ops/argument.hpp"

// Python's operators on literal numbers and sizes, so that `2 ** -1` is a literal too, and `length - 1` a
// size. Where Python would raise, or give a complex number or an integer beyond 64 bits, these throw Error.
namespace shapejit::text {

// Of one operand or two. Nothing where the operator does not take such operands.
std::optional<ops::Argument> fold(std::string_view symbol, std::span<const ops::Argument> operands);
// The same for two integers of which at least one is a size. The symbol may be min or max too.
std::optional<ops::Argument> fold_sizes(std::string_view symbol, std::span<const ops::Argument> operands);

}  // namespace shapejit::text
