#include <pthread.h>

#include <random>
#include <string>
#include <vector>

#include "stages.hpp"

namespace shapejit::graph {
namespace {

using test::dense_layouts;
using test::DenseArray;
using ::testing::ElementsAre;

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
                               "a[1:]",
                               "a[..., ::2]",
                               "a[-1]",
                               "reshape(a, [-1])",
                               "reshape(a, [3, -1])",
                               "cat([a, b])",
                               "cat([a[..., 1:], -a[..., :1]], -1)",
                               "addbmm(b, a, a.mT)"};
  std::mt19937 random(1);
  for (int trial = 0; trial < 600; ++trial) {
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
