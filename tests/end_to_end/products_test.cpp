// `prod` of rows that have a part whose product overflows.
#include <gtest/gtest.h>
#include <shapejit/shapejit.hpp>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "calls/draft.hpp"
#include "calls/reference/formats.hpp"
#include "calls/reference/reference_rows.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

// Two huge factors among ones, and a few more that may bring their product back into range or decide it.
Row overflowing_row(Random& random, DType dtype, std::int64_t length) {
  const int top = float_format(dtype).max_exponent;
  const auto power_near = [&](int exponent) {
    return std::ldexp(1 + (static_cast<Real>(random.between(0, 999)) / 1000), exponent);
  };
  const auto anywhere = [&] { return random.between(0, length - 1); };
  Row row(length, 1);
  for (int i = 0; i < 2; ++i) row[anywhere()] = power_near(top * 3 / 4);
  if (random.percent(70)) row[anywhere()] = power_near(4 - top);
  if (random.percent(30)) row[anywhere()] = 0;
  if (random.percent(20)) row[anywhere()] = random.pick<Real>({HUGE_VALL, NAN});
  for (Real& factor : row) factor *= random.percent(50) ? 1 : -1;
  return row;
}

Case products_of_rows(Random& random, std::int64_t rows, std::int64_t length) {
  const DType dtype = random.pick({DType::kF16, DType::kBF16, DType::kF32, DType::kF64});
  Row factors;
  for (std::int64_t i = 0; i < rows; ++i)
    std::ranges::copy(overflowing_row(random, dtype, length), std::back_inserter(factors));
  Case c;
  const Case::Id x = add_random_input(random, c, array_of(dtype, {rows, length}, factors));
  c.output(c.define("prod($0, 1, True)", {x}, map_rows(c.array(x), {1}, dtype, true, product_of)));
  return c;
}

TEST(Products, OverflowOnlyWhereTheTrueProductDoes) {
  for (int seed = 0; seed < case_count(80); ++seed) {
    Random random(seed);
    const std::int64_t length = random.between(2, random.pick({4, 9, 70, 800}));
    ASSERT_TRUE(passes(products_of_rows(random, random.between(1, 20), length))) << "seed " << seed;
  }
}

TEST(Products, OfRowsInChunksHaveTheSameBitsOnAnyThreadCount) {
  for (int seed = 0; seed < case_count(4); ++seed) {
    Random random(seed);
    SCOPED_TRACE(seed);
    expect_same_bits_on_any_thread_count(products_of_rows(random, 3, 40'000));
  }
}

TEST(Products, OfSmallWholeNumbersWithAZeroAreZero) {
  Row factors(2000, 4);
  factors[1001] = 0;
  EXPECT_TRUE(gives("prod($0)", {array_of(DType::kF32, {2000}, factors)}, filled(DType::kF32, {}, 0)));
}

// Even lanes underflow and odd ones overflow.
TEST(Products, OfHugeAndTinyFactorsInTurnAreInRange) {
  constexpr std::int64_t kLength = 4096;
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    const int exponent = float_format(dtype).max_exponent - 8;
    Row factors;
    for (std::int64_t i = 0; i < kLength / 2; ++i)
      factors.insert(factors.end(), {std::ldexp(0.8125L, -exponent), std::ldexp(1.234375L, exponent)});
    const Real product = std::pow(0.8125L * 1.234375L, kLength / 2);
    const Real error = product * kLength * float_format(dtype).epsilon() / 2;
    EXPECT_TRUE(gives("prod($0)", {array_of(dtype, {kLength}, factors)}, {dtype, {}, {{product, error}}}));
  }
}

}  // namespace
}  // namespace shapejit::test
