#include <gtest/gtest.h>

#include "calls/families/matmul.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

void check_random_matmuls(MatmulSizes (*sizes)(Random&), std::initializer_list<DType> dtypes, int count) {
  for (int seed = 0; seed < case_count(count); ++seed) {
    Random random(seed * 1000 + count + static_cast<int>(*dtypes.begin()));
    const DType dtype = random.pick(dtypes);
    ASSERT_TRUE(passes(random_matmul(random, dtype, sizes(random))));
  }
}

TEST(Matmul, RandomTiny) { check_random_matmuls(tiny_sizes, {DType::kF32, DType::kF64}, 250); }
TEST(Matmul, RandomSmall) { check_random_matmuls(small_sizes, {DType::kF32, DType::kF64}, 200); }
TEST(Matmul, RandomSkinny) { check_random_matmuls(skinny_sizes, {DType::kF32, DType::kF64}, 120); }
TEST(Matmul, RandomBlocked) { check_random_matmuls(blocked_sizes, {DType::kF32, DType::kF64}, 40); }
TEST(Matmul, RandomEmpty) { check_random_matmuls(sizes_with_a_zero, {DType::kF32, DType::kI32}, 100); }
TEST(Matmul, RandomHalves) { check_random_matmuls(sizes_of_any_regime, {DType::kF16, DType::kBF16}, 120); }

TEST(Matmul, RandomIntegers) {
  check_random_matmuls(
      sizes_of_any_regime,
      {DType::kU8, DType::kI8, DType::kI16, DType::kI32, DType::kI64, DType::kU16, DType::kU32, DType::kU64},
      100);
}

// Random layouts seldom leave all three operands dense, which is what the fastest strategies ask for.
TEST(Matmul, EachOperandRowOrColumnMajor) {
  for (int seed = 0; seed < case_count(160); ++seed) {
    Random random(seed);
    const DType dtype = random.pick({DType::kF32, DType::kF32, DType::kF64, DType::kBF16});
    const auto [batch, m, n, k] = sizes_of_any_regime(random);
    const auto layout = [&](std::int64_t rows, std::int64_t columns, int bit) {
      return (seed & bit) == 0 ? Layout{{rows * columns, columns, 1}} : Layout{{rows * columns, 1, rows}};
    };
    const std::int64_t b_batch = random.percent(25) ? 1 : batch;
    Case c;
    const Case::Id a =
        c.input(random_array(random, dtype, {batch, m, k}, Values::kSmallWhole), layout(m, k, 1));
    const Case::Id b =
        c.input(random_array(random, dtype, {b_batch, k, n}, Values::kSmallWhole), layout(k, n, 2));
    c.output(c.define("$0 @ $1", {a, b}, matrix_product(c.array(a), c.array(b))), dtype, layout(m, n, 4));
    ASSERT_TRUE(passes(c));
  }
}

TEST(Matmul, AttentionHeadsThroughStrides) {
  Random random(1);
  const std::int64_t tokens = 19;
  const std::int64_t heads = 3;
  const std::int64_t width = 16;
  const Shape split{2, heads, tokens, width};
  const Layout interleaved{{tokens * heads * width, width, heads * width, 1}};
  Case c;
  const Case::Id weights =
      c.input(random_array(random, DType::kF32, {2, heads, tokens, tokens}, Values::kOrdinary));
  const Case::Id values = c.input(random_array(random, DType::kF32, split, Values::kOrdinary), interleaved);
  const Array context = matrix_product(c.array(weights), c.array(values));
  c.output(c.define("$0 @ $1", {weights, values}, context), DType::kF32, interleaved);
  EXPECT_TRUE(passes(c));
}

TEST(Matmul, TheResultOfOneFeedsAnother) {
  Random random(2);
  for (const std::int64_t size : {3, 24}) {
    Case c;
    std::vector<Case::Id> x;
    for (const Shape& shape : {Shape{2, size, 5}, Shape{5, size}, Shape{size, 7}}) {
      x.push_back(add_random_input(random, c, random_array(random, DType::kF32, shape, Values::kSmallWhole)));
    }
    const Case::Id first = c.define("$0 @ $1", {x[0], x[1]}, matrix_product(c.array(x[0]), c.array(x[1])));
    const Case::Id hidden = c.apply(operator_spelled("relu($0)"), DType::kF32, {first});
    c.output(c.define("$0 @ $1", {hidden, x[2]}, matrix_product(c.array(hidden), c.array(x[2]))));
    EXPECT_TRUE(passes(c));
  }
}

}  // namespace
}  // namespace shapejit::test
