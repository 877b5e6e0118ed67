#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "ops/schema.hpp"

namespace shapejit::ops {

// The overloads of a name as one list of parameters, for a language that gives each name one function.
// A parameter is a Tensor if it is in any overload. It is keyword-only if it is in any, or if some overload
// lacks it; those come last. Parameters that have no effect here, such as memory_format, are left out.
std::vector<Parameter> merged_parameters(std::string_view name);

// Whether the operator's row asks for this number, at that position, as a literal. Cached calls ask this.
bool wants_literal(std::string_view name, std::size_t position, double value);

}  // namespace shapejit::ops
