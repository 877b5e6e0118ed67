// The operator table, as plain Python values.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>

#include <variant>

#include "array_library.hpp"
#include "bindings.hpp"
#include "ops/operator.hpp"
#include "ops/signature.hpp"

namespace shapejit::python {
namespace {

nb::object object_of(const ops::Argument& literal) {
  if (const auto* number = std::get_if<Scalar>(&literal)) {
    if (number->dtype() == DType::kBool) return nb::bool_(number->to<bool>());
    return is_floating(number->dtype()) ? nb::cast(number->to<double>())
                                        : nb::cast(number->to<std::int64_t>());
  }
  if (const auto* text = std::get_if<std::string>(&literal)) return nb::cast(std::string_view(*text));
  const auto* integers = std::get_if<ops::IntList>(&literal);
  if (integers == nullptr) return nb::none();
  nb::list list;
  for (const std::int64_t integer : *integers) list.append(integer);
  return nb::tuple(list);
}

// None, or the values to which the rule applies.
nb::object describe_literals(const ops::LiteralRule* rule) {
  if (rule == nullptr) return nb::none();
  nb::list values;
  for (const double value : rule->values) values.append(value);
  return nb::tuple(values);
}

nb::list describe_parameters(const std::vector<ops::Parameter>& parameters) {
  using enum ops::ParameterType;
  nb::list list;
  for (const ops::Parameter& parameter : parameters) {
    const bool is_input = parameter.type == kTensor || parameter.type == kScalar || parameter.type == kFloat;
    const nb::tuple defaults =
        parameter.default_value ? nb::make_tuple(object_of(*parameter.default_value)) : nb::tuple();
    list.append(nb::make_tuple(parameter.name, is_input, parameter.type == kDType, parameter.keyword_only,
                               defaults, describe_literals(parameter.literal_rule)));
  }
  return list;
}

nb::list describe_overloads(std::string_view name) {
  nb::list list;
  for (const ops::Operator& op : ops::overloads_of(name)) {
    list.append(nb::make_tuple(op.schema.text, op.summary, describe_parameters(op.schema.parameters)));
  }
  return list;
}

nb::dict operator_names() {
  nb::dict is_view;
  for (const ops::Operator& op : ops::all_operators())
    is_view[nb::cast(op.schema.name)] = op.view() != nullptr;
  return is_view;
}

}  // namespace

void bind_operator_table(nb::module_& module) {
  module.def("operator_names", operator_names);
  module.def("takes_list", [](std::string_view name) {
    return ops::merged_parameters(name).at(0).type == ops::ParameterType::kTensorList;
  });
  module.def("overloads", describe_overloads);
  module.def("merged_parameters",
             [](std::string_view name) { return describe_parameters(ops::merged_parameters(name)); });
}

}  // namespace shapejit::python
