#include <gtest/gtest.h>
#include <shapejit/statistics.hpp>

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

TEST(Threads, ChangeNoBitOfARandomMatmul) {
  for (int seed = 0; seed < case_count(8); ++seed) {
    Random random(seed);
    const MatmulSizes sizes{random.between(1, 4), random.between(60, 90), random.between(60, 90), 150};
    expect_same_bits_on_any_thread_count(random_matmul(random, DType::kF32, sizes));
  }
}

}  // namespace
}  // namespace shapejit::test
