#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "graph/schedule.hpp"
#include "ops/operator.hpp"
#include "ops/promotion.hpp"
#include "ops/shapes.hpp"
#include "support/schedule_interpreter.hpp"
#include "text/parser.hpp"

namespace shapejit::ops {
namespace {

struct TypingCase {
  const char* text;
  std::vector<std::string_view> inputs;
  const char* expected;
};

// The result's layout, or the error.
std::string outcome(std::string_view text, const std::vector<Layout>& inputs) {
  try {
    const graph::Graph graph = text::parse(text);
    const std::vector<Layout> results = graph::infer(graph, inputs);
    graph::schedule(graph, {inputs, results});
    return fmt::to_string(results.front());
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Typing, GivesAtensShapesAndDTypes) {
  const TypingCase cases[] = {
      {"(a, b) -> a * b", {"f32[6]", "f32[1,1,6]"}, "f32[1, 1, 6]"},
      {"(a, b) -> a * b", {"f32[1]", "f32[]"}, "f32[1]"},
      {"(a, b) -> a + b", {"f32[3,4]", "f32[1,3,1]"}, "f32[1, 3, 4]"},
      {"(a, b) -> a + b", {"f32[0,1]", "f32[3]"}, "f32[0, 3]"},
      {"(a, b) -> a <= b", {"f32[64]", "f32[1,1]"}, "bool[1, 64]"},
      {"(a, b) -> a * b", {"f16[2]", "f64[]"}, "f16[2]"},
      {"(a, b) -> a * b", {"f16[2]", "f64[1]"}, "f64[2]"},
      {"(a, b) -> a * b", {"i64[2]", "f16[]"}, "f16[2]"},
      {"(a, b) -> a + b", {"u8[2]", "i8[2]"}, "i16[2]"},
      {"(a, b) -> a + b", {"f16[2]", "bf16[2]"}, "f32[2]"},
      {"(a) -> a + 2.0", {"i32[2]"}, "f32[2]"},
      {"(a) -> a + 2", {"bool[2]"}, "i64[2]"},
      {"(a) -> a * 2.0", {"f16[]"}, "f16[]"},
      {"(a) -> square(a)", {"bool[2]"}, "i64[2]"},
      {"(a) -> sqrt(a)", {"i64[2]"}, "f32[2]"},
      {"(a) -> div(a, a, rounding_mode='floor')", {"i8[2]"}, "i8[2]"},
      {"(a) -> div(a, a, rounding_mode=None)", {"i8[2]"}, "f32[2]"},
      {"(a) -> clamp(a, 0.5)", {"i8[2]"}, "f32[2]"},
      {"(a) -> hardtanh(a, -0.5, 255.5)", {"u8[2]"}, "u8[2]"},
      {"(a) -> hardtanh(a, 0.5, 2.5)", {"i8[2]"}, "i8[2]"},
      {"(a) -> where(a, 1, 2.0)", {"bool[2]"}, "f32[2]"},
      {"(a, w) -> lerp(a, a, w)", {"i8[2]", "f64[]"}, "f64[2]"},
      {"(a) -> float_power(a, 2)", {"f16[2]"}, "f64[2]"},
      {"(a, s: Scalar) -> a * s", {"i8[2]", "i64[]"}, "i8[2]"},
      {"(a, s: Scalar) -> a * (s / 2)", {"i8[2]", "i64[]"}, "f32[2]"},
      {"(a, s: Scalar) -> a * sqrt(s)", {"f16[]", "f64[]"}, "f16[]"},
      {"(s: Scalar) -> s + s", {"bool[]"}, "i64[]"},
      {"(s: Scalar) -> s ** -1", {"i64[]"}, "f64[]"},
      {"(s: Scalar) -> 2 ** -s", {"i64[]"}, "f64[]"},
      {"(s: Scalar) -> to(s, f16)", {"f64[]"}, "f16[]"},
      {"(a, w) -> prelu(a, w)", {"f32[2,3,4]", "f32[3]"}, "f32[2, 3, 4]"},
      {"(a, w) -> prelu(a, w)", {"f32[]", "f32[1]"}, "f32[]"},
      {"(a) -> expand(a, [5, -1, 4])", {"u8[3,1]"}, "u8[5, 3, 4]"},
      {"(a) -> permute(unsqueeze(a, -1), [2, 0, -2])", {"u8[3,4]"}, "u8[1, 3, 4]"},
      {"(a, b) -> a @ b", {"f32[3]", "f32[3]"}, "f32[]"},
      {"(a, b) -> a.mT @ b", {"f32[2,5,4]", "f32[5]"}, "f32[2, 4]"},
      {"(a, b) -> a @ b", {"i8[5]", "i8[2,5,4]"}, "i8[2, 4]"},
      {"(a, b) -> a @ b", {"f32[7,1,2,3]", "f32[5,3,4]"}, "f32[7, 5, 2, 4]"},
      {"(a, b) -> bmm(a, b, f32)", {"bf16[7,2,3]", "bf16[7,3,4]"}, "f32[7, 2, 4]"},
      {"(c, a, b) -> addbmm(c, a, b)", {"f64[4]", "f64[7,2,3]", "f64[7,3,4]"}, "f64[2, 4]"},
      {"(x, w, b) -> linear(x, w, b)", {"f32[7,2,3]", "f32[4,3]", "f32[4]"}, "f32[7, 2, 4]"},
  };
  for (const auto& [text, inputs, expected] : cases) {
    EXPECT_EQ(outcome(text, test::dense_layouts(inputs)), expected) << text;
  }
}

TEST(Typing, RefusalsSayWhatToChange) {
  const TypingCase cases[] = {
      {"(a, b) -> a @ b",
       {"f32[8,128,64]", "f32[8,128,64]"},
       "matmul: self is f32[8, 128, 64] and other is f32[8, 128, 64]; self's last dimension (64) must equal "
       "other's second-to-last (128)"},
      {"(a, b) -> a + b", {"f32[2,3]", "f32[4]"}, "add: self is f32[2, 3] and other is f32[4]; their shapes"},
      {"(a, b) -> a + b", {"f32[2]"}, "takes 2 inputs (a, b), but the call has 1"},
      {"(s: Scalar) -> s", {"f32[]"}, "input s is f32[]; a Scalar must be"},
      {"(a) -> add(a, a, alpha=0.5)", {"i32[2]"}, "alpha is 0.5; integer and bool tensors take an integer"},
      {"(a, s: Scalar) -> sub(a, a, alpha=s)", {"i32[2]", "f64[]"}, "alpha is a run-time f64"},
      {"(a) -> 1 - a", {"bool[2]"}, "bools cannot be subtracted"},
      {"(a) -> -a", {"bool[2]"}, "neg: self is bool[2]; it is defined for integers and floats"},
      {"(a) -> a & 1", {"f32[2]"}, "defined for bool and integers, not for f32"},
      {"(a) -> gelu(a)", {"i32[2]"}, "defined for floats, not for i32"},
      {"(a) -> a ** -1", {"i32[2]"}, "negative power"},
      {"(a) -> clamp(a)", {"f32[2]"}, "at least one of them"},
      {"(a) -> clamp(a, max=300)", {"u8[2]"}, "max is 300; that does not fit in u8"},
      {"(a) -> where(a > 0, a, 300)", {"i8[2]"}, "other is 300; that does not fit in i8"},
      {"(a) -> threshold(a, 1e6, 1e6)", {"f16[2]"}, "value is 1e+06; that does not fit in f16"},
      {"(a) -> clamp(a, a, a)", {"bool[2]"}, "for bool only with one bound"},
      {"(a) -> clamp_min(a, True)", {"bool[2]"}, "for bool only with one bound"},
      {"(a) -> max(a, 1.0)", {"f32[2,2]"}, "to compare with a number write maximum"},
      {"(a) -> round(a, decimals=0)", {"i32[2]"}, "defined for floats, not for i32"},
      {"(a) -> ldexp(a, a > 0)", {"f32[2]"}, "an exponent that is an integer or a float"},
      {"(a) -> hardtanh(a, 1, -1)", {"f32[2]"}, "min_val cannot be the greater"},
      {"(a) -> hardtanh(a)", {"u8[2]"}, "min_val is -1; the limits of an unsigned tensor"},
      {"(a) -> lerp(a, a, 0.5)", {"i32[2]"}, "lerp: self is i32[2]; it must be a float"},
      {"(a) -> where(a, a, a)", {"f32[2]"}, "condition is f32[2]; it must be bool"},
      {"(a, w) -> prelu(a, w)", {"f32[2,3,4]", "f32[4]"}, "weight must have one element"},
      {"(a) -> broadcast_to(a, [3, 4])", {"f32[2]"}, "only a dimension of extent 1"},
      {"(a) -> broadcast_to(a, [-1, 2])", {"f32[2]"}, "cannot be negative"},
      {"(a) -> broadcast_to(a, [1 << 40, 1 << 40])", {"f32[1]"}, "has 2^60 elements or more"},
      {"(a) -> permute(a, [0, -2])", {"f32[2,3]"}, "dimension 0 comes twice"},
      {"(a) -> transpose(a, 0, 2)", {"f32[2,3]"}, "dim1 is 2; a dimension must be from -2 to 1"},
      {"(a, b) -> a @ b", {"f32[2,2]", "f64[2,2]"}, "they must have one dtype"},
      {"(a, b) -> a @ b", {"f32[2,2,2]", "f32[3,2,2]"}, "batch dimensions [2] and [3]"},
      {"(a, b) -> bmm(a, b)", {"f32[1,2,2]", "f32[3,2,2]"}, "batch sizes must be equal"},
      {"(a) -> a @ a", {"f32[]"}, "at least one dimension"},
      {"(a) -> mm(a, a)", {"f32[2]"}, "mm: self is f32[2]; it must have rank 2"},
      {"(a) -> mm(a, a, f64)", {"f32[2,2]"}, "out_dtype must be"},
      {"(c, a) -> addmm(c, a, a, beta=0)", {"f32[3]", "f32[2,2]"}, "self is f32[3]; it must broadcast"},
  };
  for (const auto& [text, inputs, expected] : cases) {
    EXPECT_THAT(outcome(text, test::dense_layouts(inputs)), ::testing::HasSubstr(expected)) << text;
  }
}

// The IR's builder throws std::logic_error on a lowering that mixes types.
TEST(Typing, EveryPointwiseOverloadLowersOrRefusesEveryPairOfDTypes) {
  for (const Operator& op : all_operators()) {
    if (op.pointwise() == nullptr) continue;
    std::string call;
    for (int tensors = 0; const Parameter& parameter : op.schema.parameters) {
      constexpr std::array kByType{"", "s", "s", "2", "False", "", "", "", "", "", "", "", "bf16", "None"};
      std::string value = kByType[static_cast<std::size_t>(parameter.type)];
      if (parameter.type == ParameterType::kTensor) value = tensors++ == 0 ? "a" : "b";
      if (parameter.name == "condition" || parameter.name == "mask") value = "a > 0";
      if (parameter.type == ParameterType::kString) value = op.schema.name == "div" ? "'floor'" : "'tanh'";
      call.append(parameter.name).append("=").append(value).append(", ");
    }
    const std::string text = "(a, b, s: Scalar) -> " + std::string(op.schema.name) + "(" + call + ")";
    int accepted = 0;
    for (const DType a : kDTypes) {
      for (const DType b : {a, DType::kI8, DType::kF64}) {
        const std::vector<Layout> inputs{{a, {2}, {1}}, {b, {}, {}}, {DType::kI64, {}, {}}};
        accepted += outcome(text, inputs).ends_with(']') ? 1 : 0;
      }
    }
    EXPECT_GT(accepted, 0) << text;
  }
}

}  // namespace
}  // namespace shapejit::ops
