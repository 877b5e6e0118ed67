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
      {kTensor, "detail::InputRef", "Expr", "Operand", "_A"},
      {kScalar, "Scalar", "Expr", "Number", "_Number | Expr"},
      {kFloat, "Scalar", "Expr", "Number", "_Number | Expr"},
      {kInt, "Integer", "Integer", "Integer", "int"},
      {kBool, "Flag", "Flag", "Flag", "bool"},
      {kString, "Choice", "Choice", "Choice", "str"},
      {kIntList, "const Dims&", "const Dims&", "const Dims&", "Sequence[int]"},
      {kDimList, "const DimList&", "const DimList&", "const DimList&", "int | Sequence[int]"},
      {kSizes, "const Sizes&", "const Sizes&", "const Sizes&", "int | Sequence[int]"},
      {kPadding, "const Padding&", "const Padding&", "const Padding&", "int | Sequence[int] | str"},
      {kTensorList, "const detail::InputList&", "const detail::ExprList&", "", "Sequence[_A]"},
      {kIndexList, "const detail::IndexList&", "const detail::ExprIndexList&", "const Indices&",
       "Sequence[_A | None]"},
      {kDType, "DType", "DType", "DType", "_DType"},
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

bool differ_in_results(Overloads overloads) {
  return std::ranges::any_of(overloads, [&](const ops::Operator& op) {
    return op.schema.results.size() != overloads.front().schema.results.size();
  });
}

std::string summary_of(Overloads overloads) {
  std::string summary;
  for (const ops::Operator& op : overloads) {
    if (!summary.ends_with(op.summary)) summary.append(summary.empty() ? "" : " ").append(op.summary);
  }
  return summary;
}

namespace {

// The line that holds this ends the part of a file that is written by hand.
constexpr std::string_view kMarker = "The rest is generated from the operator table";

// Writes the generated part, or else only checks it. False if it is still stale.
bool renew(const std::string& path, const std::string& generated, bool may_write) {
  std::ifstream file(path);
  const std::string present(std::istreambuf_iterator<char>(file), {});
  const std::size_t marker_end = present.find('\n', present.find(kMarker));
  if (marker_end == std::string::npos) {
    std::cerr << path << " has no line that says '" << kMarker << "'\n";
    return false;
  }
  const std::string wanted = present.substr(0, marker_end + 1) + generated;
  if (wanted == present || (may_write && (std::ofstream(path) << wanted).flush())) return true;
  std::cerr << path
            << (may_write ? " cannot be written\n"
                          : " does not match the operator table; build the target 'generate'\n");
  return false;
}

int run(const std::vector<std::string>& arguments) {
  if (arguments.size() != 2 || (arguments[0] != "write" && arguments[0] != "check")) {
    std::cerr << "usage: shapejit_generator write|check SOURCE_DIR\n";
    return 2;
  }
  const bool may_write = arguments[0] == "write";
  const std::string& root = arguments[1];
  const bool header = renew(root + "/include/shapejit/operators.hpp", operators_header(), may_write);
  const bool methods = renew(root + "/include/shapejit/detail/methods.hpp", methods_header(), may_write);
  const bool reference = renew(root + "/docs/operators.md", operators_reference(), may_write);
  const bool stubs = renew(root + "/src/python/shapejit/_operators.pyi", operators_stubs(), may_write);
  return header && methods && reference && stubs ? 0 : 1;
}

}  // namespace
}  // namespace shapejit::generator

int main(int argc, char** argv) { return shapejit::generator::run({argv + 1, argv + argc}); }
