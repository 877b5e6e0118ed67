#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/operator.hpp"

namespace shapejit::generator {

// The overloads of one name.
using Overloads = std::span<const ops::Operator>;

// How each language spells a type of parameter.
struct TypeSpellings {
  ops::ParameterType type;
  std::string_view eager;   // C++, on Views
  std::string_view traced;  // C++, on Exprs
  std::string_view method;  // C++, on either
  std::string_view python;
};

const TypeSpellings& spellings_of(ops::ParameterType type);

// In alphabetical order.
std::vector<Overloads> all_names();
// As those of max do. No one signature can then stand for them all.
bool differ_in_results(Overloads overloads);
// The summaries of the name's rows, joined.
std::string summary_of(Overloads overloads);

// The generated part of each file, which follows the part that is written by hand.
std::string operators_header();
std::string methods_header();
std::string operators_reference();
std::string operators_stubs();

}  // namespace shapejit::generator
