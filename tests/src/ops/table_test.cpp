#include <gmock/gmock.h>

#include <fstream>
#include <string>
#include <vector>

#include "ops/operator.hpp"
#include "ops/signature.hpp"
#include "text/parser.hpp"

namespace shapejit::ops {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Table, HoldsExactlyAtensSchemas) {
  std::ifstream file(SHAPEJIT_SOURCE_DIR "/tests/src/ops/aten_schemas.txt");
  std::vector<std::string> expected;
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with('#')) expected.push_back(line);
  }
  std::vector<std::string> actual;
  for (const Operator& op : all_operators()) actual.emplace_back(op.schema.text);
  EXPECT_THAT(actual, ::testing::UnorderedElementsAreArray(expected));
}

TEST(Schema, GivesTypesDefaultsAndKeywords) {
  const Schema schema =
      parse_schema(R"(f.g(Tensor self, float? eps=None, *, Scalar a=1., str m="x") -> Tensor)");
  EXPECT_EQ(schema.name, "f");
  EXPECT_EQ(schema.overload, "g");
  ASSERT_EQ(schema.parameters.size(), 4U);
  EXPECT_FALSE(schema.parameters[0].default_value);
  EXPECT_EQ(schema.parameters[1].type, ParameterType::kFloat);
  EXPECT_TRUE(schema.parameters[1].takes_none && !schema.parameters[1].keyword_only);
  EXPECT_TRUE(schema.parameters[2].keyword_only);
  EXPECT_EQ(schema.parameters[2].default_value, Argument(Scalar(1.0)));
  EXPECT_EQ(schema.parameters[3].default_value, Argument("x"));
}

TEST(Schema, TellsAWindowsSizesFromDimensions) {
  const Schema schema = parse_schema("f(int[1] dim, int[1] stride=[], SymInt[2] padding=[0, 1]) -> Tensor");
  ASSERT_EQ(schema.parameters.size(), 3U);
  EXPECT_EQ(schema.parameters[0].type, ParameterType::kDimList);
  EXPECT_EQ(schema.parameters[1].type, ParameterType::kSizes);
  EXPECT_EQ(schema.parameters[2].default_value, Argument(IntList{0, 1}));
}

TEST(Schema, RefusesWhatIsNotAtensNotation) {
  const std::pair<const char*, const char*> cases[] = {
      {"f(Tensor self, double eps) -> Tensor", "says float for a C++ double"},
      {"f(Tensor self, int64_t dim) -> Tensor", "says int for a C++ int64_t"},
      {"f(Matrix self) -> Tensor", "unknown type 'Matrix'"},
      {"f(Tensor self)", "expected name(parameters) -> Tensor"},
      {"f(Tensor) -> Tensor", "has no name"},
      {"f(Tensor a, Tensor a) -> Tensor", "two parameters have one name"},
      {"f(Scalar a=one) -> Tensor", "bad default 'one'"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT([&] { parse_schema(each.first); }, ThrowsMessage<Error>(HasSubstr(each.second)));
  }
}

graph::Graph with_two_tensors_and_a_scalar(const std::string& call) {
  return text::parse("(x, y, s: Scalar) -> " + call);
}

TEST(Binding, ChoosesTheOverload) {
  const std::pair<const char*, const char*> cases[] = {
      {"add(x, y)", "Tensor"},
      {"add(x, s)", "Scalar"},
      {"add(x, 2, 3)", "Scalar"},
      {"add(other=y, self=x, alpha=s)", "Tensor"},
      {"2 - x", "Tensor"},
      {"2 ** x", "Scalar"},
      {"div(x, y, rounding_mode=None)", "Tensor_mode"},
      {"clamp(x, max=1)", ""},
      {"clamp(x, y, 1)", "Tensor"},
      {"where(x, 1, y)", "ScalarSelf"},
      {"round(x, decimals=-1)", "decimals"},
      {"mm(x, y, f32)", "dtype"},
  };
  for (const auto& [call, overload] : cases) {
    EXPECT_EQ(with_two_tensors_and_a_scalar(call).nodes().back().op->schema.overload, overload) << call;
  }
}

TEST(Binding, NamesTheOperatorAndTheArgumentAtFault) {
  const std::pair<const char*, const char*> cases[] = {
      {"gleu(x)", "unknown operator 'gleu'; did you mean 'gelu'?"},
      {"RELU(x)", "did you mean 'relu'?"},
      {"add(x)", "add: other is missing"},
      {"relu(x, y)", "relu: too many positional arguments (2)"},
      {"gelu(x, 'tanh')", "gelu(Tensor self, *, str approximate"},
      {"add(x, y, alhpa=2)", "add: unexpected argument 'alhpa'; did you mean 'alpha'?"},
      {"add(x, y, self=y)", "add: self is given twice"},
      {"add(x, y, alpha=y)", "add: alpha is a tensor; it must be a number"},
      {"gelu(x, approximate='Tanh')", R"(approximate is "Tanh"; it must be "none" or "tanh")"},
      {"div(x, y, rounding_mode='up')", R"(rounding_mode is "up"; it must be "trunc" or "floor")"},
      {"unsqueeze(x, s)", "dim is a run-time scalar; it must be a constant integer"},
      {"x @ 2", "matmul: other is 2; it must be a tensor"},
      {"to(x, 'f32')", "it must be a dtype"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT([&] { with_two_tensors_and_a_scalar(each.first); },
                ThrowsMessage<Error>(HasSubstr(each.second)));
  }
}

TEST(Table, RowsSayWhichNumbersAreLiterals) {
  EXPECT_TRUE(wants_literal("pow", 1, 2));
  EXPECT_FALSE(wants_literal("pow", 1, 7));
  EXPECT_FALSE(wants_literal("pow", 0, 2));
  EXPECT_FALSE(wants_literal("mul", 1, 2));
  EXPECT_TRUE(wants_literal("scaled_dot_product_attention", 4, 0.25));
}

}  // namespace
}  // namespace shapejit::ops
