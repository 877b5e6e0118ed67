#include <gtest/gtest.h>
#include <shapejit/statistics.hpp>

#include <string>
#include "calls/families/elementwise.hpp"
#include "calls/families/matmul.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

TEST(Threads, ChangeNoBitOfAnElementwiseResult) {
  const std::int64_t jobs_before = statistics().parallel_jobs;
  for (int seed = 0; seed < case_count(4); ++seed) {
    Random random(seed);
    const Shape shape{random.between(1, 5), random.between(100, 150), random.between(200, 300)};
    expect_same_bits_on_any_thread_count(random_elementwise(random, DType::kF32, shape));
  }
  EXPECT_GT(statistics().parallel_jobs, jobs_before);
}

TEST(Threads, ChangeNoBitOfASum) {
  Random random(1);
  for (const auto [batch, m, n, k] :
       {MatmulSizes{3000, 4, 4, 4}, MatmulSizes{30, 23, 23, 23}, MatmulSizes{1, 1, 500, 600},
        MatmulSizes{1, 500, 1, 600}, MatmulSizes{1, 130, 140, 150}}) {
    const std::int64_t jobs_before = statistics().parallel_jobs;
    for (const Shape& b_strides : {Shape{k * n, n, 1}, Shape{k * n, 1, k}}) {
      Case c;
      const Case::Id a = c.input(random_array(random, DType::kF32, {batch, m, k}, Values::kOrdinary));
      const Case::Id b =
          c.input(random_array(random, DType::kF32, {batch, k, n}, Values::kOrdinary), {b_strides});
      c.output(c.define("bmm($0, $1)", {a, b}, matrix_product(c.array(a), c.array(b))));
      expect_same_bits_on_any_thread_count(c);
    }
    EXPECT_GT(statistics().parallel_jobs, jobs_before) << describe({batch, m, n, k}) << " was never shared";
  }
}

// Their sums are cut into chunks, or they share what they pack, in rounds where the caches are tiny.
TEST(Threads, ChangeNoBitOfALongSum) {
  int chunked = 0;
  for (int seed = 0; const auto [batch, m, n, k] :
                     {MatmulSizes{1, 1, 1, 200'003}, MatmulSizes{1, 7, 9, 30'001},
                      MatmulSizes{2, 1, 70, 3001}, MatmulSizes{1, 40, 33, 2500}, MatmulSizes{1, 70, 50, 900},
                      MatmulSizes{3000, 3, 2, 5}, MatmulSizes{5, 4, 4, 9001}}) {
    for (const DType dtype : {DType::kF32, DType::kF64, DType::kBF16, DType::kI32}) {
      Random random(++seed);
      Case c;
      const auto factor = [&](const Shape& shape) {
        return c.input(random_array(random, dtype, shape, Values::kOrdinary),
                       random_layout(random, dtype, shape, Role::kInput));
      };
      const Case::Id a = factor({batch, m, k});
      const Case::Id b = factor({batch, k, n});
      c.output(c.define("bmm($0, $1)", {a, b}, matrix_product(c.array(a), c.array(b))));
      chunked += explanation_of(c).find("chunks") != std::string::npos ? 1 : 0;
      expect_same_bits_on_any_thread_count(c);
      if (dtype == DType::kF32) expect_general_bits_to_be_exact_bits(c);
    }
  }
  EXPECT_GE(chunked, 4);
}

TEST(Threads, ChunksOfASumAreTheSameUnderAnEpilogue) {
  Random random(1);
  const auto values = [&](const Shape& shape) {
    return random_array(random, DType::kF32, shape, Values::kOrdinary);
  };
  Case c;
  const Case::Id x = c.input(values({4, 2, 40'000}));
  const Case::Id w = c.input(values({40'000, 16}));
  const Case::Id product = c.define("$0 @ $1", {x, w}, matrix_product(c.array(x), c.array(w)));
  // The bias keeps the batch out of M.
  c.output(c.apply(operator_spelled("$0 + $1"), DType::kF32, {product, c.input(values({2, 16}))}));
  for (const Setting& setting : planners()) {
    const ScopedSetting scope(setting);
    EXPECT_NE(explanation_of(c).find("chunks"), std::string::npos) << setting.name;
    EXPECT_TRUE(matches(outputs_of(c)[0], unfused_outputs_of(c)[0])) << setting.name;
  }
}

TEST(Threads, ChangeNoBitOfARandomMatmul) {
  for (int seed = 0; seed < case_count(8); ++seed) {
    Random random(seed);
    const MatmulSizes sizes{random.between(1, 4), random.between(60, 90), random.between(60, 90), 150};
    expect_same_bits_on_any_thread_count(random_matmul(random, DType::kF32, sizes));
  }
}

}  // namespace
}  // namespace shapejit::test
