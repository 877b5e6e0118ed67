// While shapes keep changing, calls share general kernels. Those must be few, and change no bit.
#include <gtest/gtest.h>
#include <shapejit/function.hpp>
#include <shapejit/options.hpp>
#include <shapejit/statistics.hpp>

#include <vector>

#include "calls/families/elementwise.hpp"
#include "calls/families/graph.hpp"
#include "calls/families/matmul.hpp"
#include "calls/random_call.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

TEST(ChangingShapes, ChangeNoBitOfAMatmul) {
  for (int seed = 0; seed < case_count(150); ++seed) {
    Random random(seed);
    const DType dtype = random.pick({DType::kF32, DType::kF32, DType::kF64, DType::kBF16});
    const MatmulSizes sizes{random.between(1, 3),
                            random.percent(50) ? random.between(1, 4) : random.between(5, 30),
                            random.between(1, 100), random.between(1, random.percent(90) ? 150 : 1500)};
    if (seed % 3 == 0) {
      expect_general_bits_to_be_exact_bits(random_matmul(random, dtype, sizes));
      continue;
    }
    const auto [batch, m, n, k] = sizes;
    Case c;
    const Case::Id a = c.input(random_array(random, dtype, {batch, m, k}, Values::kOrdinary));
    const Case::Id b = c.input(random_array(random, dtype, {batch, k, n}, Values::kOrdinary),
                               {seed % 3 == 1 ? Shape{k * n, n, 1} : Shape{k * n, 1, k}});
    c.output(c.define("bmm($0, $1)", {a, b}, matrix_product(c.array(a), c.array(b))));
    expect_general_bits_to_be_exact_bits(c);
  }
}

TEST(ChangingShapes, ChangeNoBitOfAnElementwiseResult) {
  for (int seed = 0; seed < case_count(40); ++seed) {
    Random random(seed);
    const Shape shape{random.between(1, 3), random.between(1, 12), random.between(1, 200)};
    expect_general_bits_to_be_exact_bits(random_elementwise(random, DType::kF32, shape));
  }
}

TEST(ChangingShapes, ChangeNoBitOfSeveralStages) {
  for (int seed = 0; seed < case_count(60); ++seed) {
    Random random(seed);
    expect_general_bits_to_be_exact_bits(random_call(random, write_graph));
  }
}

class ShapeStorm : public testing::Test {
 protected:
  static constexpr std::int64_t kLongest = 10'000;

  void SetUp() override {
    if (x86::host_target().isa == x86::Isa::kNone) GTEST_SKIP() << "the interpreter compiles nothing";
    clear_cache();
  }

  // [8, n, 8] @ [8, 8, 1], all ones.
  void multiply(std::int64_t n) {
    results_[0] = results_[(8 * n) - 1] = 0;
    function_.call({View(ones_.data(), {8, n, 8}), View(ones_.data(), {8, 8, 1})},
                   {View(results_.data(), {8, n, 1})});
    ASSERT_EQ(results_[0], 8) << n;
    ASSERT_EQ(results_[(8 * n) - 1], 8) << n;
  }

  // Whether asking for its exact kernel finds that the calls already use it.
  bool is_exact(std::int64_t n) const {
    const std::int64_t before = statistics().cache_misses;
    function_.specialize({View(nullptr, DType::kF32, {8, n, 8}), View(nullptr, DType::kF32, {8, 8, 1})},
                         {View(nullptr, DType::kF32, {8, n, 1})});
    return statistics().cache_misses == before;
  }

 private:
  Function function_ = Function::parse("(a, b) -> a @ b");
  std::vector<float> ones_ = std::vector<float>(64 * kLongest, 1);
  std::vector<float> results_ = std::vector<float>(8 * kLongest);
};

TEST_F(ShapeStorm, CompilesAtMost300Kernels) {
  const std::int64_t before = statistics().compilations;
  for (std::int64_t n = 1; n <= kLongest && !HasFailure(); ++n) multiply(n);
  EXPECT_LE(statistics().compilations - before, 300);
}

TEST_F(ShapeStorm, IsSeenInUnrelatedShapesOnlyAfterAThousand) {
  const Function product = Function::parse("(a, b) -> a @ b");
  const std::vector<float> zeros(4096);
  Random random(1);
  // A shape is general if specializing it makes a second plan.
  const auto general_among = [&](int calls) {
    std::int64_t general = 0;
    for (int call = 0; call < calls; ++call) {
      const std::int64_t k = random.between(2, 63);
      const View a(zeros.data(), {random.between(2, 63), k});
      const View b(zeros.data(), {k, random.between(2, 63)});
      product(a, b);
      const std::int64_t before = statistics().cache_misses;
      product.specialize({a, b});
      general += statistics().cache_misses - before;
    }
    return general;
  };
  EXPECT_LE(general_among(300), 15);
  general_among(800);
  EXPECT_GE(general_among(100), 95);
}

TEST_F(ShapeStorm, LeavesAShapeExactAfter1000Calls) {
  for (std::int64_t n = 20; n <= 50; ++n) multiply(n);
  for (int call = 1; call < 1000; ++call) multiply(50);
  EXPECT_TRUE(is_exact(20));
  EXPECT_FALSE(is_exact(49));
  EXPECT_TRUE(is_exact(50));
}

}  // namespace
}  // namespace shapejit::test
