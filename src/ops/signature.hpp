#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "ir/lasting.hpp"
#include "ops/schema.hpp"

namespace shapejit::ops {

// The overloads of a name as one list of parameters, for a language that gives each name one function.
// A parameter is a Tensor if it is in any overload. It is keyword-only if it is in any, or if some overload
// lacks it; those come last. Parameters that have no effect here, such as memory_format, are left out.
std::vector<Parameter> merged_parameters(std::string_view name);

// Whether it takes no tensor, so that no argument tells a traced call from one that runs at once.
bool is_source(const Schema& schema);

struct PlacedRule {
  std::string_view name;
  std::size_t position;
  const LiteralRule* rule;

  bool operator==(const PlacedRule&) const = default;
};

std::vector<PlacedRule> all_literal_rules();

// Whether the operator's row asks for this number, at that position, as a literal. Cached calls ask this, so
// it is inline, and searches the few rules rather than looking the operator up.
inline bool wants_literal(std::string_view name, std::size_t position, const Scalar& number) {
  for (const PlacedRule& placed : lasting([] { return all_literal_rules(); })) {
    if (placed.position == position && placed.name == name)
      return placed.rule->applies_to(number.to<double>());
  }
  return false;
}

}  // namespace shapejit::ops
