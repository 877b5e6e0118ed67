#include "ops/schema.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <utility>

#include "ir/formatting.hpp"

namespace shapejit::ops {
namespace {

constexpr std::array<std::pair<std::string_view, ParameterType>, 14> kTypes{{
    {"Tensor", ParameterType::kTensor},
    {"Tensor(a)", ParameterType::kTensor},
    {"Scalar", ParameterType::kScalar},
    {"float", ParameterType::kFloat},
    {"int", ParameterType::kInt},
    {"SymInt", ParameterType::kInt},
    {"bool", ParameterType::kBool},
    {"str", ParameterType::kString},
    {"int[]", ParameterType::kIntList},
    {"SymInt[]", ParameterType::kIntList},
    {"int[1]", ParameterType::kDimList},
    {"Tensor[]", ParameterType::kTensorList},
    {"ScalarType", ParameterType::kDType},
    {"MemoryFormat", ParameterType::kMemoryFormat},
}};

// Removes and gives what precedes the first `separator`, or everything if there is none.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), head.size() + separator.size()));
  return head;
}

ParameterType parse_type(std::string_view name) {
  for (const auto& [spelling, type] : kTypes) {
    if (spelling == name) return type;
  }
  if (name == "double") throw Error("a schema says float for a C++ double");
  if (name == "int64_t") throw Error("a schema says int for a C++ int64_t");
  throw Error(fmt::format("unknown type '{}'", name));
}

template <typename T>
std::optional<Scalar> parse_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional<Scalar>(value) : std::nullopt;
}

Argument parse_default(std::string_view text) {
  if (text == "None") return None{};
  if (text == "[]") return IntList();
  if (text == "True" || text == "False") return Scalar(text == "True");
  if (text.size() >= 2 && text.front() == '"' && text.back() == '"') {
    return std::string(text.substr(1, text.size() - 2));
  }
  if (const auto integer = parse_number<std::int64_t>(text)) return *integer;
  if (const auto real = parse_number<double>(text)) return *real;
  throw Error(fmt::format("bad default '{}'", text));
}

Parameter parse_parameter(std::string_view text, bool keyword_only) {
  std::string_view type = take_until(text, " ");
  const bool takes_none = type.ends_with('?');
  if (takes_none) type.remove_suffix(1);
  Parameter parameter{take_until(text, "="), parse_type(type), takes_none, keyword_only, std::nullopt};
  if (parameter.name.empty()) throw Error("a parameter has no name");
  if (!text.empty()) parameter.default_value = parse_default(text);
  return parameter;
}

Schema parse_parts(std::string_view text) {
  Schema schema{.text = text};
  schema.overload = take_until(text, "(");
  schema.name = take_until(schema.overload, ".");
  std::string_view parameters = take_until(text, ") -> ");
  if (schema.name.empty() || (text != "Tensor" && text != "Tensor(a)")) {
    throw Error("expected name(parameters) -> Tensor");
  }
  for (bool keyword_only = false; !parameters.empty();) {
    const std::string_view item = take_until(parameters, ", ");
    if (item == "*") {
      keyword_only = true;
      continue;
    }
    Parameter parameter = parse_parameter(item, keyword_only);
    if (schema.find(parameter.name)) throw Error("two parameters have one name");
    schema.parameters.push_back(std::move(parameter));
  }
  if (schema.parameters.size() > kMaxParameters) throw Error("too many parameters");
  return schema;
}

}  // namespace

std::optional<std::size_t> Schema::find(std::string_view parameter) const {
  const auto found = std::ranges::find(parameters, parameter, &Parameter::name);
  return found == parameters.end() ? std::nullopt : std::optional<std::size_t>(found - parameters.begin());
}

Schema parse_schema(std::string_view text) {
  try {
    return parse_parts(text);
  } catch (const Error& error) {
    throw Error(fmt::format("schema '{}': {}", text, error.what()));
  }
}

}  // namespace shapejit::ops
