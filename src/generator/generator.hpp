#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/operator.hpp"

namespace shapejit::generator {

// The overloads of one name.
using Overloads = std::span<const ops::Operator>;

// In alphabetical order.
std::vector<Overloads> all_names();
// The summaries of the name's rows, joined.
std::string summary_of(Overloads overloads);

std::string operators_header();
std::string operators_reference();
std::string operators_stubs();

}  // namespace shapejit::generator
