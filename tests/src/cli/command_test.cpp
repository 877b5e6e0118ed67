#include <gmock/gmock.h>
#include <shapejit/shapejit.hpp>

#include <cmath>
#include <string>
#include <utility>

#include "cli/operands.hpp"
#include "cli/problem.hpp"
#include "support/process.hpp"
#include "support/temporary_folder.hpp"

namespace shapejit::cli {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

using test::Outcome;
using test::shell;

Outcome command(const std::string& arguments) { return shell("'" SHAPEJIT_COMMAND "' " + arguments); }

TEST(OperandSyntax, PermutesAndSteps) {
  const View permuted = parse_layout("f32[8,128,12,64]^0213");
  EXPECT_THAT(permuted.shape(), ElementsAre(8, 12, 128, 64));
  EXPECT_THAT(permuted.strides(), ElementsAre(98304, 64, 768, 1));
  const View stepped = parse_layout("u8[4,7]/2");
  EXPECT_THAT(stepped.shape(), ElementsAre(4, 4));
  EXPECT_THAT(stepped.strides(), ElementsAre(7, 2));
  EXPECT_EQ(parse_layout("f64[]").rank(), 0);
}

TEST(OperandSyntax, IgnoresLetterCaseAndSpaces) {
  const View view = parse_layout(" BF16 [ 2,\t3 ] ^10\r\n");
  EXPECT_EQ(view.dtype(), DType::kBF16);
  EXPECT_THAT(view.shape(), ElementsAre(3, 2));
}

TEST(OperandSyntax, TakesOtherLibrariesNamesForDTypes) {
  EXPECT_EQ(parse_layout("float32[3,4]").dtype(), DType::kF32);
  EXPECT_EQ(parse_layout("torch.BFloat16[3,]").dtype(), DType::kBF16);
  EXPECT_EQ(parse_layout("uint8[]").dtype(), DType::kU8);
  EXPECT_EQ(parse_layout("double [3]").dtype(), DType::kF64);
  for (const char* text : {"float[3]", "uint24[3]", "f320[3]", "[3]", "f32[,]"})
    EXPECT_THROW(parse_layout(text), Error) << text;
}

TEST(OperandSyntax, ScalarsKeepTheirKind) {
  EXPECT_EQ(parse_scalar("9007199254740993"), Scalar(9007199254740993));
  EXPECT_EQ(parse_scalar("18446744073709551615"), Scalar(UINT64_MAX));
  EXPECT_EQ(parse_scalar("-7"), Scalar(-7));
  EXPECT_EQ(parse_scalar(" -2.0\n"), Scalar(-2.0));
  EXPECT_EQ(parse_scalar("-Inf"), Scalar(-HUGE_VAL));
  EXPECT_EQ(parse_scalar("True"), Scalar(true));
  EXPECT_FALSE(parse_scalar("f32[2]"));
  EXPECT_FALSE(parse_scalar("1 2"));
}

TEST(RandomTensor, FillsItsIntervalInEveryFloatDType) {
  for (const char* layout : {"f16[999]", "bf16[999]", "f32[999]", "f64[999]"}) {
    const Tensor tensor = random_tensor(parse_layout(layout), 1, {-3, 5});
    double sum = 0;
    for (int i = 0; i < 999; ++i) {
      const double x = element_at(tensor, i);
      ASSERT_TRUE(x >= -3 && x <= 5) << layout;
      sum += x;
    }
    EXPECT_NEAR(sum / 999, 1, 0.3) << layout;
  }
}

TEST(Agreement, AllowsAFewUlpsAndNoMore) {
  const auto compare = [](float generated, float interpreted) {
    require_agreement(View(&generated, {}), View(&interpreted, {}), DType::kF32);
  };
  EXPECT_NO_THROW(compare(1.0000005F, 1));
  EXPECT_NO_THROW(compare(NAN, NAN));
  EXPECT_THROW(compare(1.0001F, 1), Error);
  EXPECT_THROW(compare(NAN, 1), Error);
  EXPECT_THROW(compare(1, INFINITY), Error);
}

TEST(Agreement, NoticesTheKernelOfAnotherFunction) {
  const Problem sum("(a, b) -> a + b", {"f32[9]", "f32[9]"});
  const Problem difference("(a, b) -> a - b", {"f32[9]", "f32[9]"});
  EXPECT_NO_THROW(check_against_interpreter(sum, sum.specialize()));
  EXPECT_THROW(check_against_interpreter(sum, difference.specialize()), Error);
}

TEST(Timing, DurationsHaveThreeDigits) {
  EXPECT_EQ(duration_text(5.5e-9), "5.5 ns");
  EXPECT_EQ(duration_text(999.9e-9), "1 us");
  EXPECT_EQ(duration_text(0.01234), "12.3 ms");
}

TEST(Command, ExplainPrintsWhatTheLibraryDoes) {
  const View a(nullptr, DType::kF32, {1, 1, 128, 768});
  const View b(nullptr, DType::kF32, {128, 768});
  const Outcome outcome = command("explain '(a, b) -> a * b' 'f32[1,1,128,768]' 'f32[128,768]'");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.text, Function::parse("(a, b) -> a * b").explain({a, b}));
  EXPECT_THAT(outcome.text, HasSubstr("98304"));
}

TEST(Command, ExplainTakesScalarsAndOutputsAndAllocatesNothing) {
  const View x(nullptr, DType::kF32, {1'000'000, 2'000'000});
  const View out(nullptr, DType::kF16, {2'000'000, 1'000'000});
  const Outcome outcome = command(
      "explain '(x, s: Scalar) -> x * s' 'f32[1000000,2000000]' -0.5 --out 'f16[2000000,1000000]^10'");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.text, Function::parse("(x, s: Scalar) -> x * s").explain({x, -0.5}, {out.mT()}));
}

TEST(Command, BenchChecksAndThenTimes) {
  const Outcome outcome = command(
      "bench '(q, k, s: Scalar) -> y = q @ k * s; gelu(y), y > 0' 'f32[2,9,16]' 'f32[2,9,16]^021' 0.125");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.text, AllOf(ContainsRegex("^check .*interpreter\ncompile +[0-9.]+ .?s\n"),
                                  ContainsRegex("\nkernel +[0-9.]+ .?s, [0-9.]+ GB/s")));
}

TEST(Command, BenchDrawsIndicesThatAreInRange) {
  Problem problem("(x, i, j, n) -> gather(embedding(x, i + 1), 1, j) * n",
                  {"f32[300,7]", "i64[200]", "i8[200,5]", "i32[5]"});
  find_index_ends(problem);
  EXPECT_THAT(problem.index_ends, ElementsAre(testing::Pair(1, testing::Ge(200)), testing::Pair(2, 7)));
  EXPECT_EQ(command("bench '(x, i) -> index_select(x, 0, i)' 'f32[5,7]' 'i64[100]'").status, 0);
}

TEST(Command, BenchTimesEachStageAndWritesATrace) {
  const test::TemporaryFolder folder;
  const Outcome outcome = command(
      "bench '(x, w) -> relu(x @ w) @ w' 'f32[4,8] with strides [-8,-1]' "
      "'f32[8,8] packed along -2' --out 'f32[4,8] strides [1,-5]' --trace=" +
      folder.path() + "/t");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.text, AllOf(HasSubstr("GFLOP/s"), ContainsRegex("\n +1  matmul\\+relu +[.0-9]+ .s"),
                                  ContainsRegex("\n +2  matmul ")));
  EXPECT_THAT(folder.files(), ElementsAre(testing::Pair("t", HasSubstr(R"("name":"stage 2: matmul")"))));
}

TEST(Command, TakesQuantizedWeightsAsItSpellsThem) {
  for (const std::string weight :
       {"f32[40, 256] packed along -1 as q4_K by i8", "f32[256, 256] packed along -2 as mxfp4",
        "f32[40, 256] packed along -1 as int8", "f32[40, 256] packed along -1 as int4 by i8"}) {
    const std::string call = " '(x, w) -> linear(x, w)' 'f32[3,256]' '" + weight + "'";
    EXPECT_THAT(command("explain" + call).text, HasSubstr("'" + weight + "'"));
    EXPECT_EQ(command("bench" + call).status, 0) << weight;
  }
}

TEST(Command, PacksFiltersForTheGroupsThatItIsGiven) {
  const std::string call =
      "bench '(x, w) -> conv1d(x, w, groups=8)' 'f32[1,8,20]' 'f32[8,1,3] packed as filters";
  EXPECT_EQ(command(call + " for 8 groups'").status, 0);
  EXPECT_THAT(command(call + " for 3 groups'").text, HasSubstr("groups is 3"));
  EXPECT_THAT(command(call + " for 8'").text, HasSubstr("expected 'groups'"));
}

TEST(Command, TakesTheFirstLineOfAnyPage) {
  const View reversed(nullptr, DType::kF32, {5, 1, 64}, {-130, 7, 2});
  const View repeated(nullptr, DType::kI16, {5, 1, 64}, {0, 0, 1});
  const Packed weight = pack(ones({200, 64}), -1);
  const Function scaled =
      Function::parse("(x, n, s: Scalar, b: Scalar) -> gelu(x * s, approximate='tanh'), n * 0.5 + b");
  const Function convolution = Function::parse("(x, w) -> conv1d(x, w, padding='same', groups=2)");
  const std::string pages[] = {
      scaled.explain({reversed, repeated, 0.25, true}, {reversed, View(nullptr, DType::kF64, {5, 1, 64})}),
      detail::promoting_as(scaled, "NumPy").explain({reversed, repeated, 3, 1}),
      detail::promoting_as(scaled, "f64").explain({reversed, repeated, 3, 1}),
      Function::parse("(x, w) -> linear(x, w)").explain({reversed, weight}),
      Function::parse("(x, w) -> x @ w").explain({reversed, weight.mT()}),
      convolution.explain({zeros({1, 4, 9}), pack_filters(ones({192, 2, 3}), 2)}),
      convolution.explain({zeros({1, 4, 9}), pack_filters(ones({6, 2, 3}), 2)}),
      Function::parse("() -> 1").explain({}),
      Function::parse("(x, y) -> x + y").explain({zeros({0, 3}), 1.5})};
  for (const std::string& page : pages) {
    const std::string first_line = page.substr(0, page.find('\n'));
    EXPECT_EQ(command("explain " + first_line).text, page);
    EXPECT_EQ(command("bench " + first_line).status, 0) << first_line;
  }
}

TEST(Command, InfoShowsTheProcessorAndTheSettingsInForce) {
  const Outcome outcome = shell(
      "SHAPEJIT_MAX_ISA=' None' SHAPEJIT_NUM_THREADS=1 SHAPEJIT_CACHE_MB=7 '" SHAPEJIT_COMMAND "' info");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.text,
              AllOf(ContainsRegex("processor +[^ ]+ [^ ]"), ContainsRegex("caches +L1 [0-9]+ KB, L2"),
                    ContainsRegex("kernels +interpreted\nthreads +1\n"), ContainsRegex("CACHE_MB +7\n")));
}

TEST(Command, HelpAndVersion) {
  for (const auto& [arguments, start] : {std::pair{"--help", "usage: shapejit explain"},
                                         {"bench -h", "usage: shapejit explain"},
                                         {"--version", "shapejit 0."}}) {
    const Outcome outcome = command(arguments);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.text, testing::StartsWith(start));
  }
}

TEST(Command, ErrorsNameTheirCause) {
  const struct {
    const char* arguments;
    int status;
    const char* message;
  } cases[] = {
      {"", 2, "explain, bench or info"},
      {"info all", 2, "takes no arguments"},
      {"explane", 2, "no command 'explane'"},
      {"explain", 2, "give a function"},
      {"explain '(x) -> -x' 'f32[2]' --fast", 2, "no option --fast"},
      {"explain '(x) -> -x' 'f32[2]' --out", 2, "--out needs an operand"},
      {"explain '(x) -> gelo(x)' 'f32[2]'", 1, "gelu"},
      {"explain '(x) -> -x'", 1, "input"},
      {"explain '(a, b) -> a * b' 'f32[2]' 'f32[3]'", 1, "f32[3]"},
      {"explain '(x) -> -x' 'float[2]'", 1, "the dtypes are bool u8"},
      {"explain '(x) -> -x' 'f32[2 3]'", 1, "operand 'f32[2 3]': expected ','"},
      {"explain '(x) -> -x' 'f32[2]\u200B'", 1, "outside ASCII"},
      {"explain '(a, b) -> a + b' 'f32[2] f32[2]'", 1, "an argument of its own"},
      {"explain '(x) -> -x' 'f32[2'", 1, "expected ',' or ']'"},
      {"explain '(x) -> -x' 'f32[-2]'", 1, "expected an extent"},
      {"explain '(x) -> -x' 'f32[2,3]^11'", 1, "each of the 2 dimensions"},
      {"explain '(x) -> -x' 'f32[2,3] with strides [1]'", 1, "a stride for each of the 2"},
      {"explain '(x) -> -x' 'f32[2,3]' --out 'f32[2,3] packed along -1'", 1, "an input's 'packed"},
      {"explain '(x) -> -x' 'f32[2,40] packed along -1 as q4_0'", 1, "a multiple of 32 values"},
      {"explain '(x) -> -x' 'f32[2]' --promote jax", 1, "not 'jax'"},
      {"explain '(x) -> -x' 'f32[2]' --trace t.json", 2, "only bench"},
      {"bench '(x) -> -x' 'f32[2]' --trace /dev/full", 1, "cannot write '/dev/full'"},
      {"explain '(x) -> -x' 'f32[2]/0'", 1, "a step is at least 1"},
      {"explain '(x) -> -x' 'f32[4294967296,4294967296]'", 1, "overflows"},
      {"explain '(x, s: Scalar) -> x * s' 'f32[2]' 99999999999999999999", 1, "out of range"},
      {"explain '(x) -> -x' 'f32[2]' >/dev/full", 1, "cannot write"},
      {"bench '(x) -> -x' 'f32[1000000000,100000000]'", 1, "memory"},
  };
  for (const auto& [arguments, status, message] : cases) {
    const Outcome outcome = command(arguments);
    EXPECT_EQ(outcome.status, status) << arguments;
    EXPECT_THAT(outcome.text, AllOf(HasSubstr("shapejit: "), HasSubstr(message))) << arguments;
  }
}

TEST(Command, ExplainsAndTimesASavedModel) {
  const std::string model = " '" SHAPEJIT_SOURCE_DIR "/tests/src/model/format_1.safetensors' ";
  EXPECT_THAT(command("explain" + model).text, AllOf(HasSubstr("inputs   ids: i64[batch, length], image: "),
                                                     HasSubstr("output 0: f32[2, 5, 40]")));
  const Outcome timed = command("bench" + model + "'i64[3,7]' 'f32[3,2,4,4]'");
  EXPECT_EQ(timed.status, 0);
  EXPECT_THAT(timed.text, AllOf(HasSubstr("kernel "), HasSubstr("linear+relu")));
  EXPECT_THAT(command("bench" + model + "'i64[3,7]'").text, HasSubstr("the model takes the inputs (ids"));
  EXPECT_THAT(command("explain none.safetensors").text, HasSubstr("No such file"));
}

TEST(Demo, ShowsBothKernels) {
  const Outcome outcome = shell("'" SHAPEJIT_DEMO "'");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.text, AllOf(HasSubstr("98304"), HasSubstr("compile"), HasSubstr("cached call")));
#ifdef SHAPEJIT_HAS_ZYDIS
  if (instruction_set() != "none") {
    EXPECT_THAT(outcome.text, AllOf(HasSubstr("vmulps"), HasSubstr("vfmadd")));
  }
#endif
}

}  // namespace
}  // namespace shapejit::cli
