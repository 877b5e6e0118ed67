#include <gtest/gtest.h>
#include <shapejit/shapejit.hpp>

#include <cmath>
#include <cstring>

#include "calls/families/rows.hpp"
#include "calls/random_call.hpp"
#include "calls/reference/formats.hpp"
#include "calls/reference/reference_rows.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

TEST(Rows, MatchTheReferenceInAnyLayoutAndDType) {
  for (int seed = 0; seed < case_count(400); ++seed) {
    Random random(seed);
    ASSERT_TRUE(passes(random_call(random, write_rows))) << "seed " << seed;
  }
}

TEST(ChangingShapes, ChangeNoBitOfAReduction) {
  for (int seed = 0; seed < case_count(100); ++seed) {
    Random random(seed);
    const RowOperator& op = random.pick(row_operators());
    const DType dtype = random.pick({DType::kF32, DType::kF32, DType::kF64, DType::kBF16});
    expect_general_bits_to_be_exact_bits(random_rows(random, op, dtype, random_shape(random, 3000)));
  }
}

// These are long enough for segments, and for chunks of chunks.
TEST(Rows, MayBeLongAlongOrAcrossMemory) {
  for (int seed = 0; seed < case_count(12); ++seed) {
    Random random(seed);
    const Shape shape = random.pick<Shape>({{2, random.between(4000, 20'000)},
                                            {random.between(1000, 3000), 19},
                                            {random.between(130, 300), 5, 37}});
    ASSERT_TRUE(passes(random_rows(random, random.pick(row_operators()), DType::kF32, shape)))
        << "seed " << seed;
  }
}

TEST(Rows, WhoseReductionIsFoldedAwayStillRun) {
  for (const std::int64_t length : {7, 100'000}) {
    Case c;
    const Case::Id x = c.input(filled(DType::kF32, {2, length}, 3));
    c.output(c.define("$0 + amax($0, -1, keepdim=True) ** 0", {x}, filled(DType::kF32, {2, length}, 4)));
    EXPECT_TRUE(passes(c));
    EXPECT_FALSE(explanation_of(c).empty());
  }
}

TEST(Rows, OfEveryTailMatchTheReference) {
  Random random(1);
  for (std::int64_t length = 1; length <= 100; ++length) {
    Case c;
    const Case::Id x = c.input(
        random_array(random, length % 3 == 0 ? DType::kBF16 : DType::kF32, {5, length}, Values::kOrdinary));
    c.output(apply_to_rows(c, row_operator("softmax"), x, {1}));
    ASSERT_TRUE(passes(c, instruction_sets()));
  }
}

TEST(Rows, InAnyNumberAcrossTheLanesMatchTheReference) {
  Random random(2);
  for (std::int64_t rows = 1; rows <= 70; ++rows) {
    for (const DType dtype : {DType::kF32, DType::kF64}) {
      Case c;
      const Case::Id x = c.input(random_array(random, dtype, {2, 3, rows}, Values::kOrdinary));
      c.output(apply_to_rows(c, row_operator("softmax"), x, {1}));
      ASSERT_TRUE(passes(c, instruction_sets()));
    }
  }
}

TEST(Rows, PassSpecialValuesOn) {
  const Real inf = HUGE_VALL;
  const std::vector<Row> rows{{-inf, -inf, -inf}, {-inf, 1, 2},      {inf, 1, 2},   {1, NAN, 2},
                              {NAN, -inf, -inf},  {-200, 1000, 999}, {inf, -inf, 0}};
  for (const char* name : {"sum", "mean", "amax", "amin", "var", "logsumexp", "softmax", "log_softmax",
                           "argmax", "argmin", "std", "any", "all", "nansum"}) {
    for (const std::int64_t length : {3, 45}) {
      Row values;
      for (const Row& row : rows) {
        for (std::int64_t i = 0; i < length; ++i) values.push_back(row[i % 3]);
      }
      Case c;
      c.output(apply_to_rows(c, row_operator(name),
                             c.input(array_of(DType::kF32, {std::ssize(rows), length}, values)), {1}));
      EXPECT_TRUE(passes(c));
    }
  }
}

TEST(Rows, VarianceSurvivesALargeMean) {
  Random random(1);
  Array x = random_array(random, DType::kF32, {40, 700}, Values::kSmallWhole);
  for (Number& number : x.elements) number.value += 1e6;
  for (const Shape& dims : {Shape{0}, Shape{1}, Shape{0, 1}}) {
    Case c;
    c.output(apply_to_rows(c, row_operator("var"), c.input(x), dims));
    EXPECT_TRUE(passes(c));
  }
}

// A running sum in f32 stops growing near 2^21 here.
TEST(Rows, ASumOfAHundredMillionStaysAccurate) {
  const std::vector<float> tenths(20'000, 0.1F);
  for (const auto& [shape, strides, dims] : {std::tuple<Dims, Dims, Dims>{{10'000, 10'000}, {1, 1}, {0, 1}},
                                             {{100'000'000}, {0}, {0}},
                                             {{6'250'000, 16}, {0, 1}, {0}}}) {
    const Tensor means = mean(View(tenths.data(), shape, strides), dims);
    EXPECT_NEAR(means.data<float>()[0], 0.1, 2e-7) << shape[0];
  }
}

TEST(Rows, HaveTheSameBitsOnAnyThreadCount) {
  Random random(1);
  for (const auto& [name, shape, dims] : {std::tuple<const char*, Shape, Shape>{"softmax", {300, 333}, {1}},
                                          {"log_softmax", {1, 150'001}, {1}},
                                          {"var", {9, 50, 400}, {1}},
                                          {"var", {5000, 41}, {0}},
                                          {"logsumexp", {400, 401}, {0, 1}}}) {
    Case c;
    c.output(apply_to_rows(c, row_operator(name),
                           c.input(random_array(random, DType::kF32, shape, Values::kOrdinary)), dims));
    const std::int64_t jobs_before = statistics().parallel_jobs;
    expect_same_bits_on_any_thread_count(c);
    EXPECT_GT(statistics().parallel_jobs, jobs_before) << c.description();
  }
}

// Calls the function with one extent growing to 4096, as a decoder would. Gives the kernels that this took,
// and checks that exact kernels give the same bits.
std::int64_t kernels_while_growing(const std::string& text, Dims shape, std::size_t dim) {
  const Function function = Function::parse(text);
  Random random(1);
  shape[dim] = 4096;
  std::vector<float> values(View(nullptr, DType::kF32, shape).numel());
  for (float& value : values) value = static_cast<float>(random.between(-9999, 9999)) / 997;
  clear_cache();
  const std::int64_t before = statistics().compilations;
  std::vector<std::pair<View, Tensor>> calls;
  for (shape[dim] = 1; shape[dim] <= 4096; shape[dim] += shape[dim] < 70 ? 1 : 37) {
    const View x(values.data(), shape);
    calls.emplace_back(x, function(x));
  }
  const std::int64_t kernels = statistics().compilations - before;
  for (const auto& [x, general] : calls) {
    const Tensor exact(general.dtype(), general.shape(), general.strides());
    function.specialize({x}, {exact})(x.data(), exact.data());
    EXPECT_EQ(std::memcmp(exact.data(), general.data(), exact.numel() * sizeof(float)), 0)
        << text << " at " << x.shape()[dim];
  }
  return kernels;
}

TEST(Rows, OfChangingShapesShareKernelsAndKeepTheirBits) {
  for (const Setting& setting : instruction_sets()) {
    if (setting.isa() == x86::Isa::kNone) continue;
    const ScopedSetting scope(setting);
    SCOPED_TRACE(setting.name);
    EXPECT_LE(kernels_while_growing("(x) -> softmax(x, -1)", {12, 1, 0}, 2), 50);
    EXPECT_LE(kernels_while_growing("(x) -> softmax(x, -1)", {0, 40}, 0), 50);
    EXPECT_LE(kernels_while_growing("(x) -> var(x, -1)", {3, 0}, 1), 50);
    EXPECT_LE(kernels_while_growing("(x) -> sum(x, -1)", {0, 3}, 0), 100);
    EXPECT_LE(kernels_while_growing("(x) -> mean(x, 1)", {2, 0, 32}, 1), 100);
  }
}

}  // namespace
}  // namespace shapejit::test
