// src/python/shapejit/_operators.pyi: the type and the docstring of each operator.
#include <ranges>

#include "generator.hpp"
#include "ir/formatting.hpp"
#include "ops/signature.hpp"

namespace shapejit::generator {
namespace {

std::string stub_parameter(const ops::Parameter& parameter, bool is_pointwise) {
  const bool only_some_have_it = parameter.keyword_only && !parameter.default_value;
  std::string text = fmt::format("{}: {}", parameter.name, spellings_of(parameter.type).python);
  if (is_pointwise && parameter.type == ops::ParameterType::kTensor) text += " | _Number";
  if (parameter.takes_none || only_some_have_it) text += " | None";
  if (only_some_have_it) return text + " = None";
  return parameter.default_value ? text + " = " + ops::to_string(*parameter.default_value) : text;
}

// Python also takes the spellings of NumPy and PyTorch for these; see shapejit/_einsum.py.
constexpr std::pair<std::string_view, std::string_view> kWiderParameters[] = {
    {"arange",
     "start: _Number = ..., end: _Number = ..., step: _Number = 1, *, dtype: _DType | None = None, "},
    {"einsum",
     "equation: str | _A, *tensors: _A | Sequence[_A] | Sequence[int | EllipsisType], "
     "path: Sequence[int] | None = None, "},
    {"tensordot",
     "self: _A, other: _A, dims_self: int | Sequence[int] | Sequence[Sequence[int]] = 2, "
     "dims_other: Sequence[int] = ..., *, dims: int | Sequence[int] | Sequence[Sequence[int]] = ..., "
     "axes: int | Sequence[int] | Sequence[Sequence[int]] = ..., "},
};

std::string stub_for(const ops::Operator& op, std::span<const ops::Parameter> all, std::string_view summary) {
  std::string positional;
  std::string keywords;
  for (const ops::Parameter& parameter : all)
    (parameter.keyword_only ? keywords : positional) +=
        stub_parameter(parameter, op.pointwise() != nullptr) + ", ";
  std::string parameters = positional + "*, " + keywords;
  for (const auto& [wider_name, wider] : kWiderParameters) {
    if (wider_name == op.schema.name) parameters = wider;
  }
  const std::string_view out = op.schema.results.size() == 1 ? "_A" : "tuple[_A, _A]";
  return fmt::format("def {}({}out: {} | None = None) -> {}:\n    \"\"\"{}\"\"\"\n", op.schema.name,
                     parameters, out, op.schema.results.front() == "values" ? "Extremes[_A]" : out, summary);
}

std::string stub_of(Overloads overloads) {
  const ops::Operator& first = overloads.front();
  if (!differ_in_results(overloads))
    return stub_for(first, ops::merged_parameters(first.schema.name), summary_of(overloads));
  std::string stubs;
  for (const ops::Operator& op : overloads | std::views::reverse)  // an integer is a dimension first of all
    stubs += "@overload\n" + stub_for(op, op.schema.parameters, op.summary);
  return stubs;
}

}  // namespace

std::string operators_stubs() {
  std::string names;
  std::string stubs;
  for (const Overloads overloads : all_names()) {
    names += fmt::format("    \"{}\",\n", overloads.front().schema.name);
    stubs += "\n" + stub_of(overloads);
  }
  return fmt::format("__all__ = [\n{}]\n{}", names, stubs);
}

}  // namespace shapejit::generator
