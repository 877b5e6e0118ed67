#include <algorithm>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "generator.hpp"

namespace shapejit::generator {

const TypeSpellings& spellings_of(ops::ParameterType type) {
  using enum ops::ParameterType;
  static constexpr TypeSpellings kSpellings[] = {
      {kTensor, "detail::InputRef", "Expr", "_A"},
      {kScalar, "Scalar", "Expr", "_Number | Expr"},
      {kFloat, "Scalar", "Expr", "_Number | Expr"},
      {kInt, "Integer", "Integer", "int"},
      {kBool, "Flag", "Flag", "bool"},
      {kString, "Choice", "Choice", "str"},
      {kIntList, "const Dims&", "const Dims&", "Sequence[int]"},
      {kDimList, "const DimList&", "const DimList&", "int | Sequence[int]"},
      {kTensorList, "const std::vector<View>&", "const std::vector<Expr>&", "Sequence[_A]"},
      {kDType, "DType", "DType", "_DType"},
  };
  const auto* found = std::ranges::find(kSpellings, type, &TypeSpellings::type);
  if (found == std::end(kSpellings)) throw Error("a type of parameter has no spelling");
  return *found;
}

std::vector<Overloads> all_names() {
  std::vector<Overloads> names;
  for (Overloads rest = ops::all_operators(); !rest.empty(); rest = rest.subspan(names.back().size())) {
    names.push_back(ops::overloads_of(rest.front().schema.name));
  }
  return names;
}

std::string summary_of(Overloads overloads) {
  std::string summary;
  for (const ops::Operator& op : overloads) {
    if (!summary.ends_with(op.summary)) summary.append(summary.empty() ? "" : " ").append(op.summary);
  }
  return summary;
}

namespace {

bool write(const std::string& path, const std::string& text) {
  if ((std::ofstream(path) << text).flush()) return true;
  std::cerr << "cannot write " << path << '\n';
  return false;
}

bool check(const std::string& path, const std::string& text) {
  std::ifstream file(path);
  if (std::string(std::istreambuf_iterator<char>(file), {}) == text) return true;
  std::cerr << path << " does not match the operator table; build the target 'generate'\n";
  return false;
}

}  // namespace
}  // namespace shapejit::generator

int main(int argc, char** argv) {
  namespace generator = shapejit::generator;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 2 || (arguments[0] != "write" && arguments[0] != "check")) {
    std::cerr << "usage: shapejit_generator write|check SOURCE_DIR\n";
    return 2;
  }
  const auto action = arguments[0] == "write" ? generator::write : generator::check;
  const bool header = action(arguments[1] + "/include/shapejit/operators.hpp", generator::operators_header());
  const bool reference = action(arguments[1] + "/docs/operators.md", generator::operators_reference());
  const bool stubs =
      action(arguments[1] + "/src/python/shapejit/_operators.pyi", generator::operators_stubs());
  return header && reference && stubs ? 0 : 1;
}
