// docs/operators.md: a table for each kind of operator.
#include "generator.hpp"
#include "ops/composite.hpp"
#include "ops/matmul.hpp"
#include "ops/pointwise.hpp"
#include "ops/reduction.hpp"

namespace shapejit::generator {
namespace {

std::string dtypes_of(const ops::Operator& op) {
  if (op.composite() != nullptr) return std::string(op.composite()->dtypes);
  if (op.reduction() != nullptr) return std::string(op.reduction()->dtypes);
  if (op.matmul() != nullptr && op.matmul()->form == ops::MatmulRow::Form::kBytes)
    return "i8 and u8; gives i32";
  if (op.matmul() != nullptr && op.matmul()->form == ops::MatmulRow::Form::kAveragePool)
    return "floats and i64";
  if (op.pointwise() == nullptr)
    return std::string(op.matmul() != nullptr ? ops::kNumbers.name : ops::kAllDTypes.name);
  std::string takes(op.pointwise()->typing.domain.name);
  switch (op.pointwise()->typing.promotion) {
    case ops::Promotion::kIntToFloat:
    case ops::Promotion::kQuotient:
      return takes + "; others than floats give f32";
    case ops::Promotion::kBoolToInt:
      return takes + "; bool gives i64";
    case ops::Promotion::kPredicate:
      return takes + "; gives bool";
    case ops::Promotion::kDouble:
      return takes + "; gives f64";
    default:
      return takes;
  }
}

std::string table_row(Overloads overloads) {
  std::vector<std::string_view> schemas;
  for (const ops::Operator& op : overloads) {
    const std::string_view text = op.schema.text;
    schemas.push_back(op.schema.results.size() > 1 ? text : text.substr(0, text.rfind(" -> ")));
  }
  std::string summary;
  for (const char c : summary_of(overloads)) summary.append(c == '|' ? "\\" : "").push_back(c);
  return fmt::format("| `{}` | {} | {} |\n", fmt::join(schemas, "`<br>`"), summary,
                     dtypes_of(overloads.front()));
}

}  // namespace

std::string operators_reference() {
  std::string text;
  for (const std::string_view kind : ops::kKinds) {
    text += fmt::format("\n## {}\n\n| Schema | Result | Dtypes |\n|---|---|---|\n", kind);
    for (const Overloads overloads : all_names()) {
      if (overloads.front().kind == kind) text += table_row(overloads);
    }
  }
  return text;
}

}  // namespace shapejit::generator
