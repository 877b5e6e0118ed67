#include "ops/schema.hpp"

#include <algorithm>
#include <charconv>
#include <string>
#include <utility>

#include "ir/formatting.hpp"

namespace shapejit::ops {
namespace {

struct TypeRow {
  std::string_view spelling;
  ParameterType type;
  std::string_view expectation;
};

constexpr TypeRow kTypes[] = {
    {"Tensor", ParameterType::kTensor, "a tensor"},
    {"Tensor(a)", ParameterType::kTensor, "a tensor"},
    {"Scalar", ParameterType::kScalar, "a number or an input declared as 'name: Scalar'"},
    {"float", ParameterType::kFloat, "a number or an input declared as 'name: Scalar'"},
    {"int", ParameterType::kInt, "a constant integer"},
    {"SymInt", ParameterType::kInt, "a constant integer"},
    {"bool", ParameterType::kBool, "True or False"},
    {"str", ParameterType::kString, "a string"},
    {"int[]", ParameterType::kIntList, "a list of integers"},
    {"SymInt[]", ParameterType::kIntList, "a list of integers"},
    {"int[1]", ParameterType::kSizes, "an integer or a list of integers"},
    {"int[2]", ParameterType::kSizes, "an integer or a list of integers"},
    {"int[3]", ParameterType::kSizes, "an integer or a list of integers"},
    {"SymInt[1]", ParameterType::kSizes, "an integer or a list of integers"},
    {"SymInt[2]", ParameterType::kSizes, "an integer or a list of integers"},
    {"SymInt[3]", ParameterType::kSizes, "an integer or a list of integers"},
    {"Tensor[]", ParameterType::kTensorList, "a list of one or more tensors"},
    {"Tensor?[]", ParameterType::kIndexList, "a list of up to 32 tensors and Nones, not only Nones"},
    {"ScalarType", ParameterType::kDType, "a dtype such as f32"},
    {"MemoryFormat", ParameterType::kPlacement, "None, since the output's strides decide"},
    {"Layout", ParameterType::kPlacement, "None, since every tensor is strided"},
    {"Device", ParameterType::kPlacement, "None, since every tensor is on the CPU"},
};

const TypeRow& parse_type(std::string_view name) {
  const TypeRow* const row = std::ranges::find(kTypes, name, &TypeRow::spelling);
  if (row != std::end(kTypes)) return *row;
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

IntList parse_integers(std::string_view items) {
  IntList list;
  while (!items.empty()) {
    const std::string_view item = take_until(items, ",");
    const auto integer = parse_number<std::int64_t>(item.substr(item.starts_with(' ') ? 1 : 0));
    if (!integer) throw Error(fmt::format("bad default '{}'", item));
    list.push_back(integer->to<std::int64_t>());
  }
  return list;
}

Argument parse_default(std::string_view text) {
  if (text == "None") return None{};
  if (text.starts_with('[') && text.ends_with(']')) return parse_integers(text.substr(1, text.size() - 2));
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
  const TypeRow& row = parse_type(type);
  Parameter parameter{take_until(text, "="), row.type, row.expectation, takes_none, keyword_only};
  if (parameter.name.empty()) throw Error("a parameter has no name");
  if (parameter.type == ParameterType::kSizes && parameter.name == "dim")
    parameter.type = ParameterType::kDimList;
  if (!text.empty()) parameter.default_value = parse_default(text);
  if (parameter.type == ParameterType::kPlacement) {
    parameter.takes_none = true;
    parameter.default_value = None();
  }
  return parameter;
}

// A comma inside a default such as [0, 0] does not end the parameter.
std::string_view take_parameter(std::string_view& text) {
  std::size_t end = text.find(", ");
  if (const std::size_t list = text.find("=["); list < end) end = text.find(", ", text.find(']', list));
  const std::string_view item = text.substr(0, end);
  text.remove_prefix(std::min(text.size(), item.size() + 2));
  return item;
}

// "Tensor", or several as in "(Tensor values, Tensor indices)". Empty for anything else.
std::vector<std::string_view> parse_results(std::string_view text) {
  if (text == "Tensor" || text == "Tensor(a)") return {""};
  if (!text.starts_with('(') || !text.ends_with(')')) return {};
  std::vector<std::string_view> names;
  for (text = text.substr(1, text.size() - 2); !text.empty();) {
    std::string_view& item = names.emplace_back(take_until(text, ", "));
    if (take_until(item, " ") != "Tensor") return {};
  }
  return names;
}

Schema parse_parts(std::string_view text) {
  Schema schema{.text = text};
  schema.overload = take_until(text, "(");
  schema.name = take_until(schema.overload, ".");
  std::string_view parameters = take_until(text, ") -> ");
  schema.results = parse_results(text);
  if (schema.name.empty() || schema.results.empty()) throw Error("expected name(parameters) -> Tensor");
  for (bool keyword_only = false; !parameters.empty();) {
    const std::string_view item = take_parameter(parameters);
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

std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), head.size() + separator.size()));
  return head;
}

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
