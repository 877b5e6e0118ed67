// docs/operators.md: the rules that all operators share, and a table for each kind.
#include "generator.hpp"
#include "ops/pointwise.hpp"
#include "ops/reduction.hpp"

namespace shapejit::generator {
namespace {

constexpr std::string_view kReferenceStart =
    R"(<!-- Generated from the operator table in src/ops/rows; build the target `generate` to renew it. -->
# Operators

Operators have the names, arguments and defaults of PyTorch's ATen library, whose schemas the tables give.
Arguments after `*` are keyword-only. Each operator works alone or fused, from C++, from Python and in the
[text form](text-form.md).

## Shapes and dtypes

Pointwise operands broadcast as in NumPy. Their common dtype follows ATen, from three classes of operand:
tensors with dimensions, then rank-0 tensors, then numbers. A later class counts only where it is of a higher
kind (bool, integer, float) than the earlier ones, and a number that is a float then gives f32.

| Expression | Result |
|---|---|
| `u8[4] + i8[4]`, `f16[4] + bf16[4]` | i16, f32 |
| `f16[4] * f64[]`, `f16[4] * f64[1]` | f16, f64 |
| `i32[4] + 2`, `i32[4] + 2.0` | i32, f32 |

A pointwise operator takes a number wherever its schema says `Tensor`, as in `maximum(x, 0)` or `1 - x`.
The exceptions are `max(x, 0)` and `min(x, 0)`, which PyTorch reads as reductions.
The factors and the addend of a matmul have one dtype. An output may have any dtype of its result's kind or a
higher one.

In Python, the [operands' library](python.md#operators) decides instead: NumPy 2, or PyTorch under its default dtype.

Integers wrap. f16 and bf16 compute in f32, and are [rounded](fusion.md#f16-and-bf16) when they are stored, cast or
tested. A comparison first rounds a number to the tensor's float dtype.

A number that ATen refuses for its value, such as 300 in `masked_fill` on u8, is refused, whether it is a constant or a
run-time scalar. In C and C++, a run-time scalar may also exceed a float's range, which makes it an infinity, or be a bound
that excludes no value, as in `clamp(x, max=300)` on u8.

## In C++

`<shapejit/operators.hpp>` has each operator in three forms: on Views, giving a Tensor; as `name_out`, with
the caller's output first; and on Exprs, inside `fuse`. Keyword-only arguments are designated initializers in
the schema's order, with `out_dtype` last, and `{}` stands for `None` or a default. Views copy nothing.

```cpp
#include <shapejit/shapejit.hpp>

namespace sj = shapejit;

int main() {
  float data[] = {1, -2, 3, -4};
  const sj::View x(data, {2, 2});
  const sj::Tensor y = sj::addmm(x, x, x.mT(), {.alpha = 0.5});  // another alpha compiles nothing
  sj::clamp_out(y, y, {}, 6);                                    // in place, with no lower bound

  // A ScalarExpr is a run-time scalar; the 0 is a constant in the code.
  const sj::Function step = sj::fuse([](auto a, auto b, sj::ScalarExpr rate) {
    const sj::Expr moved = a - rate * b;
    return std::tuple(sj::relu(moved), moved > 0);
  });
  const std::vector<sj::Tensor> results = step.call({y, x, 0.5});
  return results[0].data<float>()[0] == 3 && results[1].data<bool>()[0] ? 0 : 1;
}
```
)";

std::string dtypes_of(const ops::Operator& op) {
  if (op.reduction() != nullptr) return std::string(op.reduction()->dtypes);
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
    schemas.push_back(text.substr(0, text.rfind(" -> ")));
  }
  std::string summary;
  for (const char c : summary_of(overloads)) summary.append(c == '|' ? "\\" : "").push_back(c);
  return fmt::format("| `{}` | {} | {} |\n", fmt::join(schemas, "`<br>`"), summary,
                     dtypes_of(overloads.front()));
}

}  // namespace

std::string operators_reference() {
  std::string text(kReferenceStart);
  for (const std::string_view kind : ops::kKinds) {
    text += fmt::format("\n## {}\n\n| Schema | Result | Dtypes |\n|---|---|---|\n", kind);
    for (const Overloads overloads : all_names()) {
      if (overloads.front().kind == kind) text += table_row(overloads);
    }
  }
  return text;
}

}  // namespace shapejit::generator
