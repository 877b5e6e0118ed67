// The summary of a call's stages, and their measured times.
#include <algorithm>

#include "fixture.hpp"
#include "support/process.hpp"
#include "support/temporary_folder.hpp"

namespace shapejit::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;
using testing::StartsWith;

class Summaries : public FreshLibrary {
 protected:
  static int occurrences(const std::string& text, std::string_view part) {
    int count = 0;
    for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
    return count;
  }

  static std::string page_of(const char* text, const std::vector<Dims>& shapes) {
    std::vector<View> inputs;
    for (const Dims& shape : shapes) inputs.emplace_back(nullptr, DType::kF32, shape);
    return Function::parse(text).explain(inputs);
  }

  const Function layers_ = Function::parse("(x, w) -> gelu(x @ w, approximate='tanh') @ w");
  const Tensor x_ = ones({10, 20});
  const Tensor w_ = ones({20, 20});
};

TEST_F(Summaries, ComeFirstWithALineForEachStage) {
  const std::string page = page_of("(x, u, v) -> (x @ u + 1) @ v", {{10, 20}, {20, 50}, {50, 4}});
  EXPECT_THAT(page,
              StartsWith("'(x, u, v) -> t0 = matmul(x, u); t1 = add(t0, 1); matmul(t1, v)' 'f32[10, 20]' "
                         "'f32[20, 50]' 'f32[50, 4]' --out 'f32[10, 4]'\n\nstage  operators"));
  EXPECT_THAT(
      page, ContainsRegex("\n +1  matmul\\+add  [^\n]*matmul[^\n]* 20.5 kFLOP +6.8 kB  writes t0 \\(2 kB\\)\n"
                          " +2  matmul  [^\n]* 4 kFLOP +2.96 kB  reads t0\n"));
}

TEST_F(Summaries, CountTheWorkOfEachKindOfStage) {
  EXPECT_THAT(page_of("(x, b) -> x * x + b", {{100, 10}, {10}}),
              ContainsRegex("elementwise[^\n]* 2 kFLOP +8.04 kB"));
  EXPECT_THAT(page_of("(x, s) -> x * exp(s)", {{100'000}, {}}), HasSubstr(" 100 kFLOP"));
  EXPECT_THAT(page_of("(x) -> x[1:] - x[:-1]", {{1000}}), ContainsRegex(" 999 FLOP +8 kB"));
  EXPECT_THAT(page_of("(x) -> sum(x * x, 1)", {{10, 100}}),
              ContainsRegex("reduction along rows +2 kFLOP +4.04 kB"));
  const std::vector<Dims> heads{{2, 10, 8}, {2, 10, 8}, {2, 10, 4}};
  EXPECT_THAT(page_of("(q, k, v) -> scaled_dot_product_attention(q, k, v)", heads),
              ContainsRegex("attention[^\n]* 4.8 kFLOP +1.92 kB"));
  EXPECT_THAT(page_of("(q, k, v) -> scaled_dot_product_attention(q, k, v, is_causal=True)", heads),
              HasSubstr(" 2.64 kFLOP"));
}

TEST_F(Summaries, AddUpBlocksAndShowEachProgramOnce) {
  const std::string page = page_of("(x, c) -> amin(x @ c, -1)", {{200'003, 10}, {10, 1000}});
  EXPECT_THAT(page, AllOf(ContainsRegex("block by block +4 GFLOP[^\n]* a block"),
                          HasSubstr("and then a last block")));
  EXPECT_EQ(occurrences(page, "stage 1 of 2"), 1);
  EXPECT_EQ(occurrences(page, "program 1\n"), 1);
  EXPECT_THAT(page, HasSubstr(", as above\n"));
}

TEST_F(Summaries, AreDumpedOnceForACallWithOnlyItsNewKernels) {
  if (instruction_set() == "none") GTEST_SKIP() << "needs generated code";
  const TemporaryFolder folder;
  set_option("dump", folder.path());
  layers_(x_, w_);
  const auto pages = [&] {
    std::vector<std::string> texts;
    for (const auto& [name, text] : folder.files()) {
      if (name.ends_with(".txt")) texts.push_back(text);
    }
    std::ranges::sort(texts, {}, &std::string::size);
    return texts;
  };
  EXPECT_THAT(pages(), ElementsAre(layers_.explain({x_, w_})));
  EXPECT_EQ(folder.files().size(), 3U);
  Function::parse("(x, w) -> gelu(x @ w, approximate='tanh') @ w + 1")(x_, w_);
  ASSERT_EQ(pages().size(), 2U);
  EXPECT_EQ(occurrences(pages().front(), "machine code:"), 1);
  EXPECT_THAT(pages().front(), HasSubstr("it was generated for an earlier call"));
}

using Traces = Summaries;

TEST_F(Traces, TimeEachStageOfCallsAndKernels) {
  const Tensor expected = layers_(x_, w_);
  const Function negate = Function::parse("(x) -> -x");
  set_option("trace", "on");
  EXPECT_EQ(floats_of(layers_(x_, w_)), floats_of(expected));
  layers_.specialize({x_, w_})(x_.data(), w_.data(), expected.data());
  negate.specialize({x_})(x_.data(), expected.data());
  const auto [table, trace] = take_timings();
  const char* const figures = " +[.0-9]+ [num]?s +[0-9]+% +[.0-9]+ +[.0-9]+";
  EXPECT_THAT(
      table,
      AllOf(HasSubstr("on f32[10, 20], f32[20, 20]\nthe mean of 2 runs"), HasSubstr("GFLOP/s  GB/s"),
            ContainsRegex(std::string("1  matmul\\+gelu") + figures),
            ContainsRegex(std::string("all") + figures), ContainsRegex(std::string("1  neg") + figures)));
  EXPECT_EQ(occurrences(trace, R"("ph":"X")"), 8);
  EXPECT_EQ(occurrences(trace, R"({"name":"stage 2: matmul",)"), 2);
  EXPECT_THAT(trace, HasSubstr(R"(approximate=\"tanh\")"));
  EXPECT_EQ(take_timings().table, "");
}

TEST_F(Traces, AreWrittenWhenTheOptionChangesAndByAChildToAFileOfItsOwn) {
  const TemporaryFolder folder;
  set_option("trace", folder.path() + "/run.json");
  layers_(x_, w_);
  testing::internal::CaptureStderr();
  EXPECT_TRUE(passes_in_child([&] {
    x_.abs();
    set_option("trace", "off");
  }));
  set_option("trace", "off");
  layers_(x_, w_);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              AllOf(HasSubstr("the mean of 1 run,"), HasSubstr("wrote the trace to")));
  EXPECT_THAT(folder.files(),
              ElementsAre(Pair(EndsWith("run.json"), AllOf(HasSubstr("matmul"), Not(HasSubstr("abs")))),
                          Pair(HasSubstr("run.json."), AllOf(HasSubstr("abs"), Not(HasSubstr("matmul"))))));
  EXPECT_EQ(take_timings().table, "");
}

TEST_F(Traces, ThatCannotBeWrittenStillGiveTheTable) {
  const TemporaryFolder folder;
  set_option("trace", folder.path() + "/missing/run.json");
  layers_(x_, w_);
  testing::internal::CaptureStderr();
  set_option("trace", "");
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              AllOf(HasSubstr("GFLOP/s"), HasSubstr("SHAPEJIT_TRACE: cannot write")));
}

}  // namespace
}  // namespace shapejit::test
