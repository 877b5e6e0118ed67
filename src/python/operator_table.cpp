// The operator table, as Python sees it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <variant>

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
  return nb::tuple(nb::cast(*integers));
}

nb::tuple default_of(const ops::Parameter& parameter) {
  return parameter.default_value ? nb::make_tuple(object_of(*parameter.default_value)) : nb::tuple();
}

nb::object literals_of(const ops::Parameter& parameter) {
  const ops::LiteralRule* const rule = parameter.literal_rule;
  return rule != nullptr ? nb::cast(std::vector(rule->values.begin(), rule->values.end())) : nb::none();
}

template <ops::ParameterType... kTypes>
bool has_type(const ops::Parameter& parameter) {
  return ((parameter.type == kTypes) || ...);
}

nb::list describe_overloads(std::string_view name) {
  nb::list list;
  for (const ops::Operator& op : ops::overloads_of(name))
    list.append(nb::make_tuple(op.schema.text, op.summary, op.schema.parameters, op.schema.results));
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
  using enum ops::ParameterType;
  nb::class_<ops::Parameter>(module, "Parameter")
      .def_ro("name", &ops::Parameter::name)
      .def_ro("keyword_only", &ops::Parameter::keyword_only)
      .def_prop_ro("can_be_input", has_type<kTensor, kScalar, kFloat>)
      .def_prop_ro("is_tensor", has_type<kTensor, kTensorList>)
      .def_prop_ro("is_integer", has_type<kInt>)
      .def_prop_ro("is_dtype", has_type<kDType>)
      .def_prop_ro("is_list", has_type<kTensorList>)
      .def_prop_ro("is_indices", has_type<kIndexList>)
      .def_prop_ro("default", default_of)
      .def_prop_ro("literals", literals_of);
  module.def("operator_names", operator_names);
  module.def("overloads", describe_overloads);
  module.def("merged_parameters", ops::merged_parameters);
}

}  // namespace shapejit::python
