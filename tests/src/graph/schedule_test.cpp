#include "graph/schedule.hpp"

#include <gmock/gmock.h>
#include <pthread.h>

#include <random>
#include <string>
#include <vector>

#include "ops/shapes.hpp"
#include "support/schedule_interpreter.hpp"
#include "text/parser.hpp"

namespace shapejit::graph {
namespace {

using test::dense_layouts;
using test::DenseArray;
using ::testing::ElementsAre;
using Spellings = std::vector<std::string_view>;

Schedule schedule_of(std::string_view text, const Spellings& spellings, const std::vector<int>& zeros = {}) {
  const Graph graph = text::parse(text);
  const std::vector<ops::Layout> inputs = dense_layouts(spellings);
  return schedule(graph, {.inputs = inputs, .outputs = infer(graph, inputs), .zero_scales = zeros});
}

TEST(Schedule, UsesAsFewStagesAsItNeeds) {
  const Spellings square{"f32[4,4]", "f32[4,4]", "f32[4]"};
  const struct {
    const char* body;
    Spellings inputs;
    const char* labels;
    std::size_t temporaries;
  } cases[] = {
      {"x.mT", square, "copy;", 0},
      {"y = x + w; y * b, y > 0", square, "add+mul+gt;", 0},
      {"x * 2, unsqueeze(w, 1) + 1", square, "mul+add;", 0},
      {"y = exp(b); x * y, y", square, "exp;exp+mul;", 0},
      {"gelu(x @ w.mT + b)", square, "matmul+add+gelu;", 0},
      {"y = x @ w; y.mT, to(y * b, f16), x + 1", square, "matmul+mul+to+add;", 0},
      {"y = x @ w; relu(y.mT), y", square, "matmul+relu;", 0},
      {"x @ w, x @ x", square, "matmul;matmul;", 0},
      {"x @ w + x @ x", square, "matmul;matmul+add;", 1},
      {"h = relu(x @ w); h, h @ w", square, "matmul+relu;matmul;", 1},
      {"y = x @ w; y + y.mT", square, "matmul;add;", 1},
      {"x @ b + w", square, "matmul;add;", 1},
      {"x * rsqrt(mean(square(x), -1, keepdim=True)) * b", square, "square+mean+rsqrt+mul+mul;", 0},
      {"y = x + w; y, layer_norm(y, [4], b)", square, "add+layer_norm;", 0},
      {"mean(x, 0), var(x, 0)", square, "mean+var;", 0},
      {"sum(x, 0), sum(x, 1)", {"f32[4,3]", "f32[]", "f32[]"}, "sum;sum;", 0},
      {"softmax(softmax(x, 0), 1)", square, "softmax;softmax;", 1},
      {"sum(x @ w, 1)", square, "matmul;sum;", 1},
      {"transpose(reshape(x @ w + b, [4, 2, 2]), 0, 1)", square, "matmul+add;", 0},
      {"x * w + cat([-slice(x, 1, 2), slice(x, 1, 0, 2)], 1) * b", square, "mul+neg+cat+mul+add;", 0},
      {"cat([x, slice(w, 0, 3)]) * 2", square, "cat+mul;cat+mul;", 0},
      {"x * 2, b", {"f32[0,3]", "f32[]", "f32[0]"}, "", 0},
  };
  for (const auto& [body, inputs, labels, temporaries] : cases) {
    const Schedule result = schedule_of(std::string("(x, w, b) -> ") + body, inputs);
    std::string actual;
    for (const Stage& stage : result.stages) actual += stage.label + ";";
    EXPECT_EQ(actual, labels) << body;
    EXPECT_EQ(result.temporaries.size(), temporaries) << body;
  }
}

TEST(Schedule, ViewsBecomeStrides) {
  const Stage stage = schedule_of("(x) -> broadcast_to(exp(x).mT, [5, 3, 2])", {"f32[2,3]"}).stages.at(0);
  EXPECT_THAT(stage.extents, ElementsAre(5, 3, 2));
  EXPECT_THAT(stage.reads.at(0).strides, ElementsAre(0, 1, 3));
}

TEST(Schedule, FactorsHaveStridesOverTheResult) {
  const Stage stage = schedule_of("(a, b) -> a @ b.mT", {"i8[5,2,3]", "i8[1,4,3]"}).stages.at(0);
  EXPECT_THAT(stage.extents, ElementsAre(5, 2, 4, 3));
  EXPECT_THAT(stage.reads.at(0).strides, ElementsAre(6, 3, 0, 1));
  EXPECT_THAT(stage.reads.at(1).strides, ElementsAre(0, 0, 3, 1));
}

TEST(Schedule, ReadsOnlyWhatItNeeds) {
  const auto stage = [](const std::string& body, const std::vector<int>& zeros = {}) {
    return schedule_of("(x, s: Scalar) -> " + body, {"i32[2,2]", "i64[]"}, zeros).stages.at(0);
  };
  EXPECT_EQ(stage("x * x.mT.mT").reads.size(), 1U);
  EXPECT_EQ(stage("x ** 0 * s").reads.at(0).buffer, 1);
  EXPECT_EQ(stage("addmm(x, x, x, beta=0)").reads.size(), 2U);
  EXPECT_EQ(stage("addmm(x, x, x, beta=s)", {1}).reads.size(), 2U);
  EXPECT_TRUE(std::holds_alternative<Product>(stage("addmm(x, x, x, alpha=s)").body));
  EXPECT_FALSE(std::holds_alternative<Product>(stage("addmm(x, x, x, alpha=s)", {1}).body));
  EXPECT_FALSE(std::holds_alternative<Product>(stage("isnan(x @ x)").body));
}

TEST(Schedule, EqualWorkGivesEqualPrograms) {
  const auto program = [](const char* text, const Spellings& inputs) {
    return schedule_of(text, inputs).stages.at(0).program;
  };
  const ir::Program flat = program("(a, b) -> a * b", {"f32[12]", "f32[1,12]"});
  EXPECT_TRUE(program("(a, b) -> a * b", {"f32[1,1,3,4]", "f32[3,4]"}) == flat);
  EXPECT_TRUE(program("(p, q) -> mul(p, q.mT)", {"f32[3,1,4]", "f32[1,3,4,1]"}) == flat);
  EXPECT_TRUE(program("(a) -> a ** 2", {"f32[3]"}) == program("(a) -> square(a)", {"f32[]"}));
  EXPECT_TRUE(program("(a) -> a @ a", {"f32[3]"}) == program("(a) -> addmm(a, a, a, beta=0)", {"f32[2,2]"}));
}

TEST(Schedule, RefusesAWrongOutput) {
  const auto refusal = [](const Spellings& outputs, const char* message) {
    EXPECT_THAT(
        [&] { schedule(text::parse("(a) -> -a"), {dense_layouts({"f32[4]"}), dense_layouts(outputs)}); },
        ::testing::ThrowsMessage<Error>(::testing::HasSubstr(message)));
  };
  refusal({"f32[1,4]"}, "neg: output 0 is f32[1, 4] and the result is f32[4]");
  refusal({"i32[4]"}, "only to() turns a float into an integer");
  refusal({"f32[4]", "f32[4]"}, "the call has 2 outputs");
}

TEST(Schedule, AChainOfReductionsIsCutIntoStagesOfBoundedSize) {
  std::string text = "(x) -> ";
  for (int i = 0; i < 100; ++i) text += "x = softmax(x, -1); ";
  EXPECT_EQ(schedule_of(text + "x", {"f32[4,16]"}).stages.size(), 4);
}

TEST(Infer, ResultsAreDenseInTheInputsMemoryOrder) {
  const auto strides = [](const char* text, const std::vector<ops::Layout>& inputs) {
    return infer(text::parse(text), inputs).front().strides;
  };
  const ops::Layout channels_last{DType::kF32, {2, 3, 4, 5}, {120, -1, 30, 6}};
  const ops::Layout row_major = test::dense_layout("f32[2,3,4,5]");
  const ops::Layout bias = test::dense_layout("f32[3,1,1]");
  EXPECT_THAT(strides("(b, x) -> b + x", {bias, channels_last}), ElementsAre(60, 1, 15, 3));
  EXPECT_THAT(strides("(x, y) -> x + y", {row_major, channels_last}), ElementsAre(60, 20, 5, 1));
  EXPECT_THAT(strides("(x) -> x", {channels_last}), ElementsAre(60, 1, 15, 3));
  EXPECT_THAT(strides("(x) -> x.mT", {row_major}), ElementsAre(60, 20, 1, 5));
  EXPECT_THAT(strides("(x) -> x.mT @ x", {channels_last}), ElementsAre(75, 25, 5, 1));
}

// Each value is used twice, once transposed, so that plain recomputation would never end.
TEST(Schedule, ALongFunctionFitsASmallStack) {
  const auto work = [](void* stages) -> void* {
    std::string text = "(x) -> ";
    for (int i = 0; i < 2000; ++i)
      text += i % 2 == 0 ? "x = x + x.mT; " : "x = x * permute(x, [1, 2, 3, 4, 5, 0]); ";
    *static_cast<std::size_t*>(stages) = schedule_of(text + "x", {"f32[2,2,2,2,2,2]"}).stages.size();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{64} << 10U);
  pthread_t thread{};
  std::size_t stages = 0;
  ASSERT_EQ(pthread_create(&thread, &attributes, work, &stages), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  EXPECT_THAT(stages, ::testing::AllOf(::testing::Gt(1U), ::testing::Lt(1000U)));
}

// Small integers keep the sums exact, so any order of work gives the same values.
TEST(Schedule, RandomFunctionsEqualTheirOperatorsRunOneByOne) {
  const char* const forms[] = {"a + b",
                               "a * b",
                               "a - 1",
                               "maximum(a, b)",
                               "a @ b",
                               "a @ b",
                               "addmm(a, b, a, beta=2)",
                               "a.mT",
                               "a.mT",
                               "permute(a, [2, 0, 1])",
                               "unsqueeze(a, 1)",
                               "expand(a, [2, 3, 3])",
                               "linear(a, b)",
                               "addbmm(b, a, a.mT)"};
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<DenseArray> values;
    for (const char* spelling : {"i16[3,3]", "i16[3]", "i16[2,3,3]", "i16[3,1]"}) {
      std::vector<long double> numbers(ops::element_count(test::dense_layout(spelling).shape));
      for (long double& number : numbers) number = static_cast<int>(random() % 7) - 3;
      values.emplace_back(spelling, numbers);
    }
    const std::vector<DenseArray> inputs = values;
    std::string text = "(v0, v1, v2, v3) -> ";
    const auto recent = [&] { return values.size() - 1 - (random() % 4); };
    while (values.size() < 14) {
      const std::string form = forms[random() % std::size(forms)];
      const std::size_t a = recent();
      const std::size_t b = random() % values.size();
      try {
        values.push_back(test::interpret_schedule("(a, b) -> " + form, {values[a], values[b]}).front());
      } catch (const Error&) {
        continue;  // the shapes do not suit this form
      }
      text += "a = v" + std::to_string(a) + "; b = v" + std::to_string(b) + "; v" +
              std::to_string(values.size() - 1) + " = " + form + "; ";
    }
    const std::size_t outputs[] = {recent(), random() % values.size(), values.size() - 1, recent()};
    for (const std::size_t output : outputs) text += "v" + std::to_string(output) + ", ";
    const std::vector<DenseArray> fused = test::interpret_schedule(text, inputs);
    for (std::size_t i = 0; i < fused.size(); ++i)
      ASSERT_EQ(fused[i].values(), values[outputs[i]].values()) << text;
  }
}

}  // namespace
}  // namespace shapejit::graph
