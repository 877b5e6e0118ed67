#include <xmmintrin.h>

#include <cmath>
#include <limits>
#include <random>

#include "fixture.hpp"

namespace shapejit::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

using Safety = FreshLibrary;

TEST_F(Safety, RefusesBadOperandsByNameAndWritesNothing) {
  const Function add = Function::parse("(a, b) -> a + b");
  std::vector<float> in = counting(4);
  std::vector<float> out(4, -1);
  const View x(in.data(), {2, 2});
  const View y(out.data(), {2, 2});
  constexpr std::int64_t kLowest = std::numeric_limits<std::int64_t>::min();
  add.specialize({x, x}, {y});  // a cached plan must not let a bad twin through

  const struct {
    View b;
    View output;
    const char* message;
  } cases[] = {
      {View(nullptr, DType::kF32, {2, 2}), y, "input 'b' (f32[2, 2]) has null data"},
      {x, View(nullptr, DType::kF32, {2, 2}), "output 0 (f32[2, 2]) has null data"},
      {View(in.data(), {2, -2}), y, "input 'b' (f32[2, -2]) has a negative size"},
      {View(in.data(), {1LL << 31, 1LL << 31, 2, 2}, {0, 0, 2, 1}), y, "too many elements"},
      {View(in.data(), {2, 2}, {1LL << 62, 1}), y, "strides too large"},
      {View(in.data(), {2, 2}, {kLowest, 1}), y, "strides too large"},
      {View(in.data(), static_cast<DType>(77), {2, 2}), y, "no DType"},
      {x, View(static_cast<const float*>(out.data()), {2, 2}),
       "output 0 (f32[2, 2]) is a View of const data"},
      {x, View(out.data(), {2, 2}, {0, 1}), "output 0 (f32[2, 2] with strides [0, 1]) overlaps itself"},
      {x, View(out.data(), {2, 2}, {1, 1}), "overlaps itself"},
      {x, View(out.data(), {4}), "[4]"},
  };
  for (const auto& bad : cases) {
    EXPECT_THAT(refusal_of([&] { add.call({x, bad.b}, {bad.output}); }), HasSubstr(bad.message));
  }
  EXPECT_THAT(refusal_of([&] { add.call({x}, {y}); }), HasSubstr("takes 2 inputs, not 1"));
  EXPECT_THAT(refusal_of([&] { add.call({x, x}, {}); }), HasSubstr("has 1 output, not 0"));
  EXPECT_THAT(refusal_of([&] { add.specialize({x, x})(in.data(), out.data()); }),
              HasSubstr("takes 3 addresses"));
  EXPECT_THAT(out, Each(-1));
}

TEST_F(Safety, CopiesAFewColumnsOfALargeMatrixWithoutTheirGaps) {
  constexpr std::int64_t kRows = 3000;
  constexpr std::int64_t kColumns = 200;
  const Function add = Function::parse("(a) -> a + 0.5");
  for (const std::int64_t step : {1, -1, 3}) {
    std::vector<float> matrix = counting(kRows * kColumns);
    std::vector<float> expected = matrix;
    for (std::int64_t row = 1; row < kRows; ++row) {
      for (const std::int64_t column : {std::int64_t{5}, 5 + step})
        expected[(row * kColumns) + column] = matrix[((row - 1) * kColumns) + column] + 0.5F;
    }
    add.call({View(&matrix[5], {kRows - 1, std::int64_t{2}}, {kColumns, step})},
             {View(&matrix[kColumns + 5], {kRows - 1, std::int64_t{2}}, {kColumns, step})});
    EXPECT_TRUE(matrix == expected) << step;
  }
}

TEST_F(Safety, PlansAttentionWhoseHeadsAllShareOneKey) {
  const View queries(nullptr, DType::kF32, {1LL << 32, 1, 4});
  const View shared(nullptr, DType::kF32, {1, 3, 4});
  const Function attend = Function::parse("(q, k) -> scaled_dot_product_attention(q, k, k, enable_gqa=True)");
  EXPECT_THAT(attend.specialize({queries, shared}, {queries}).explain(), HasSubstr("online softmax"));
}

TEST_F(Safety, RefusesAResultThatBroadcastingMakesTooLarge) {
  float one = 1;
  const View row(&one, {1LL << 40}, {0});
  EXPECT_THROW(Function::parse("(a, b) -> a + b")(row, row.unsqueeze(1)), Error);
}

TEST_F(Safety, TakesNullDataAndAnyStridesWhereThereAreNoElements) {
  const View empty(nullptr, DType::kF32, {0, 3}, {std::numeric_limits<std::int64_t>::max(), 0});
  const Function negate = Function::parse("(x) -> -x");
  negate.call({empty}, {empty});
  EXPECT_EQ(negate(empty).shape(), (Dims{0, 3}));
  EXPECT_EQ(kernels_made(), 0);
}

TEST_F(Safety, TakesInterleavedOutputsAndRefusesSharedOnes) {
  const Function both = Function::parse("(x) -> x + x, -x");
  std::vector<float> in = counting(3, 1);
  std::vector<float> out(8, 0);
  const auto write_at = [&](int offset) {
    both.call({View(in.data(), {3})}, {View(out.data(), {3}, {2}), View(&out[offset], {3}, {2})});
  };
  for (const int offset : {0, 2}) {
    EXPECT_THAT(refusal_of([&] { write_at(offset); }),
                AllOf(HasSubstr("output 1"), HasSubstr("overlaps output 0")));
  }
  EXPECT_THAT(out, Each(0));
  write_at(1);
  EXPECT_THAT(out, ElementsAre(2, -1, 4, -2, 6, -3, 0, 0));
  EXPECT_THAT(refusal_of([&] { both(View(in.data(), {3})); }), HasSubstr("2 results"));
}

TEST_F(Safety, CopiesNothingInPlaceOrInterleaved) {
  std::vector<float> c{1, 2, 3, 4};
  std::vector<float> ones(4, 1);
  const View x(c.data(), {2, 2});
  Function::parse("(x) -> x * x").call({x}, {x});
  Function::parse("(c, a) -> addmm(c, a, a)").call({x, View(ones.data(), {2, 2})}, {x});
  EXPECT_THAT(c, ElementsAre(3, 6, 11, 18));
  Function::parse("(x) -> -x").call({View(c.data(), {2}, {2})}, {View(&c[1], {2}, {2})});
  EXPECT_THAT(c, ElementsAre(3, -3, 11, -11));
  EXPECT_EQ(grown(&Statistics::overlap_copies), 0);
}

TEST_F(Safety, AnyOverlapOfInputsGivesTheResultOfCopyingThemFirst) {
  const std::vector<Function> functions{Function::parse("(a, b) -> a - b"),
                                        Function::parse("(a, b) -> a @ b + a"),
                                        Function::parse("(a, b) -> (a @ b) @ a - b")};
  const std::vector<Dims> strides{{5, 1}, {1, 5}, {-5, 1}, {10, 2}, {1, -7}, {0, 1}, {1, 1}};
  constexpr std::size_t kOutputStrides = 5;
  std::mt19937 random(1);
  for (int i = 0; i < 600; ++i) {
    std::vector<float> memory(128);
    for (float& value : memory) value = static_cast<float>(random() % 8);
    std::vector<float> inputs = memory;
    std::vector<float> expected = memory;
    const auto pick = [&](std::size_t choices) {
      return [offset = 40 + (random() % 3 * 5), &steps = strides[random() % choices]](
                 std::vector<float>& base) { return View(&base[offset], {5, 5}, steps); };
    };
    const auto a = pick(strides.size());
    const auto b = pick(strides.size());
    const auto out = pick(kOutputStrides);
    const Function& function = functions[i % functions.size()];
    function.call({a(inputs), b(inputs)}, {out(expected)});
    function.call({a(memory), b(memory)}, {out(memory)});
    ASSERT_EQ(memory, expected) << function.explain({a(memory), b(memory)}, {out(memory)});
  }
  EXPECT_GT(grown(&Statistics::overlap_copies), 0);
}

TEST_F(Safety, AKernelOfSeveralStagesRunsInPlace) {
  // Two shapes make two stages, and each replaces what the other reads.
  const Function function = Function::parse("(x, y) -> x + y, y * y");
  std::vector<float> x{1, 2, 3, 4};
  std::vector<float> y{10, 20};
  const Kernel kernel = function.specialize({View(x.data(), {2, 2}), View(y.data(), {2})});
  kernel(x.data(), y.data(), x.data(), y.data());
  EXPECT_THAT(x, ElementsAre(11, 22, 13, 24));
  EXPECT_THAT(y, ElementsAre(100, 400));

  const Kernel reversed =
      Function::parse("(x, y) -> y * y, x + y").specialize({View(x.data(), {2, 2}), View(y.data(), {2})});
  reversed(x.data(), y.data(), y.data(), x.data());
  EXPECT_THAT(x, ElementsAre(111, 422, 113, 424));
  EXPECT_THAT(y, ElementsAre(10'000, 160'000));
}

TEST_F(Safety, ARunTimeScaleOfZeroHidesItsOperand) {
  const Function function =
      Function::parse("(c, a, beta: Scalar, alpha: Scalar) -> addmm(c, a, a, beta=beta, alpha=alpha)");
  std::vector<float> ones(4, 1);
  std::vector<float> nans(4, std::nanf(""));
  std::vector<float> out(4);
  const View one(ones.data(), {2, 2});
  const View nan(nans.data(), {2, 2});
  EXPECT_THAT(floats_of(function(nan, one, 0, 3)), Each(6));
  EXPECT_THAT(floats_of(function(one, nan, 5.0, -0.0)), Each(5));

  clear_cache();
  const Kernel kernel = function.specialize({one, one, 1.0, 1.0});
  const auto run = [&](const View& c, const View& a, double beta, double alpha) {
    kernel(c.data(), a.data(), &beta, &alpha, out.data());
    return out;
  };
  for (int round = 0; round < 2; ++round) {
    const std::int64_t plans = statistics().cache_misses;
    clear_cache();
    EXPECT_THAT(run(one, one, 2, 3), Each(8));
    EXPECT_THAT(run(nan, one, 0, 3), Each(6));
    EXPECT_THAT(run(one, nan, 2, 0), Each(2));
    EXPECT_THAT(run(nan, nan, 0, 0), Each(0));
    EXPECT_EQ(statistics().cache_misses - plans, round == 0 ? 3 : 0);
  }
}

TEST_F(Safety, ConstantsDoNotDependOnTheModesOfTheFirstCaller) {
  float one = 1;
  const unsigned initial = _mm_getcsr();
  const unsigned unusual = initial | _MM_FLUSH_ZERO_ON | _MM_ROUND_DOWN;
  _mm_setcsr(unusual);
  const Kernel kernel = Function::parse("(x) -> x * 0.1, x * 1e-40").specialize({View(&one, {1})});
  const unsigned afterwards = _mm_getcsr();
  _mm_setcsr(initial);
  EXPECT_EQ(afterwards, unusual);

  float tenth = 0;
  float tiny = 0;
  kernel(&one, &tenth, &tiny);
  EXPECT_EQ(tenth, 0.1F);
  EXPECT_EQ(tiny, 1e-40F);
}

}  // namespace
}  // namespace shapejit::test
