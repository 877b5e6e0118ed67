// src/python/shapejit/_operators.pyi: the type and the docstring of each operator.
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
    {"einsum",
     "equation: str | _A, *tensors: _A | Sequence[_A] | Sequence[int | EllipsisType], "
     "path: Sequence[int] | None = None, "},
    {"tensordot",
     "self: _A, other: _A, dims_self: int | Sequence[int] | Sequence[Sequence[int]] = 2, "
     "dims_other: Sequence[int] = ..., *, dims: int | Sequence[int] | Sequence[Sequence[int]] = ..., "
     "axes: int | Sequence[int] | Sequence[Sequence[int]] = ..., "},
};

std::string stub_of(Overloads overloads) {
  const std::string name(overloads.front().schema.name);
  std::string positional;
  std::string keywords;
  for (const ops::Parameter& parameter : ops::merged_parameters(name)) {
    (parameter.keyword_only ? keywords : positional) +=
        stub_parameter(parameter, overloads.front().pointwise() != nullptr) + ", ";
  }
  std::string parameters = positional + "*, " + keywords;
  for (const auto& [wider_name, wider] : kWiderParameters) {
    if (wider_name == name) parameters = wider;
  }
  return fmt::format("def {}({}out: _A | None = None) -> _A:\n    \"\"\"{}\"\"\"\n", name, parameters,
                     summary_of(overloads));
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
