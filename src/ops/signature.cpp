#include "ops/signature.hpp"

#include <algorithm>

#include "ops/operator.hpp"

namespace shapejit::ops {
namespace {

bool has_no_effect(const Parameter& parameter) {
  constexpr std::string_view kIgnored[] = {"non_blocking", "copy", "implicit", "cudnn_enable", "pin_memory"};
  return parameter.type == ParameterType::kPlacement || std::ranges::count(kIgnored, parameter.name) > 0;
}

ParameterType merged_type(ParameterType so_far, ParameterType other) {
  if (so_far == ParameterType::kSizes && other == ParameterType::kString) return ParameterType::kPadding;
  if (so_far == ParameterType::kInt && other == ParameterType::kIntList) return ParameterType::kDimList;
  return other == ParameterType::kTensor ? other : so_far;
}

}  // namespace

std::vector<PlacedRule> all_literal_rules() {
  std::vector<PlacedRule> rules;
  for (const Operator& op : all_operators()) {
    for (std::size_t i = 0; i < op.schema.parameters.size(); ++i) {
      const PlacedRule placed{op.schema.name, i, op.schema.parameters[i].literal_rule};
      if (placed.rule != nullptr && std::ranges::count(rules, placed) == 0) rules.push_back(placed);
    }
  }
  return rules;
}

bool is_source(const Schema& schema) {
  return std::ranges::none_of(schema.parameters, [](const Parameter& each) {
    return each.type == ParameterType::kTensor || each.type == ParameterType::kTensorList;
  });
}

std::vector<Parameter> merged_parameters(std::string_view name) {
  std::vector<Parameter> merged;
  for (const Operator& op : overloads_of(name)) {
    for (const Parameter& parameter : op.schema.parameters) {
      if (std::ranges::count(merged, parameter.name, &Parameter::name) == 0) merged.push_back(parameter);
    }
  }
  for (Parameter& parameter : merged) {
    for (const Operator& op : overloads_of(name)) {
      const auto found = op.schema.find(parameter.name);
      // The overload of a reduction that names no dimensions is the same as one that names all.
      const bool reduces_all = !found && op.kind == kReductions;
      if (found) {
        const Parameter& own = op.schema.parameters[*found];
        parameter.keyword_only |= own.keyword_only;
        parameter.type = merged_type(parameter.type, own.type);
      } else if (reduces_all && parameter.name == "dim") {
        parameter.default_value = None();
        parameter.takes_none = true;
      } else if (!reduces_all || parameter.name != "keepdim") {
        parameter.keyword_only = true;
      }
    }
  }
  std::erase_if(merged, has_no_effect);
  return merged;
}

}  // namespace shapejit::ops
