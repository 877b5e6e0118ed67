#include <gtest/gtest.h>

#include <cmath>

#include "calls/draft.hpp"
#include "calls/reference/formats.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

// The values of `dtype` on and beside every format's limits and rounding ties.
Array hard_to_cast(DType dtype) {
  std::vector<Real> centres{0, 0.5, 1, 1.5, 2.5, 65520, HUGE_VALL, NAN};
  for (const DType other : kAllDTypes) {
    centres.insert(centres.end(), {highest_of(other), highest_of(other) + 1});
    if (!is_floating(other)) continue;
    const FloatFormat format = float_format(other);
    for (const Real odd : {1, 3}) {
      centres.push_back(odd * format.smallest() / 2);
      for (const Real binade : {0x1p0L, 0x1p12L, 0x1p30L, 0x1p62L}) {
        centres.push_back(binade * (1 + odd * format.epsilon() / 2));
      }
    }
  }
  std::vector<Real> values;
  for (const Real centre : centres) {
    const Real step = is_floating(dtype) ? centre * float_format(dtype).epsilon() : 1;
    for (const Real value : {centre, centre - step, centre + step})
      values.insert(values.end(), {value, -value});
  }
  return array_of(dtype, {std::ssize(values)}, values);
}

// ATen's promotion of two tensors that both have dimensions.
DType promoted(DType a, DType b) {
  if (a > b) std::swap(a, b);
  if (a == DType::kU8 && b == DType::kI8) return DType::kI16;
  return a == DType::kF16 && b == DType::kBF16 ? DType::kF32 : b;
}

TEST(Casts, EveryPairOnTiesAndLimits) {
  for (const DType from : kAllDTypes) {
    for (const DType to : kAllDTypes) {
      Case c;
      c.output(c.cast_to(c.input(hard_to_cast(from)), to));
      EXPECT_TRUE(passes(c, instruction_sets()));
    }
  }
}

TEST(Casts, EveryPairInRandomLayouts) {
  for (int seed = 0; seed < case_count(200); ++seed) {
    Random random(seed);
    const DType to = kAllDTypes[seed % 10];
    const Shape shape = random_shape(random, 1000);
    Case c;
    const Array x = random_array(random, kAllDTypes[seed / 10 % 10], shape, Values::kWithSpecial);
    add_random_output(random, c, c.cast_to(add_random_input(random, c, x), to), to);
    ASSERT_TRUE(passes(c));
  }
}

TEST(MixedDTypes, EveryPairPromotesInOneKernel) {
  for (int seed = 0; seed < case_count(200); ++seed) {
    Random random(seed + 1000);
    Shape shape = random_shape(random, 600);
    shape.push_back(random.between(1, 3));
    Shape other = random_broadcast_source(random, shape);
    if (other.empty()) other = {1};
    const DType first = kAllDTypes[seed % 10];
    const DType second = kAllDTypes[seed / 10 % 10];
    const DType common = promoted(first, second);
    // The contract leaves open whether a large integer is rounded to f16 on its way to f32.
    const Values values = common == compute_type(common) ? Values::kWithSpecial : Values::kSmallWhole;

    Case c;
    const Case::Id a = add_random_input(random, c, random_array(random, first, shape, values));
    const Case::Id b = add_random_input(random, c, random_array(random, second, other, values));
    const Case::Id less = c.apply(operator_spelled("$0 < $1"), common, {a, b});
    const Case::Id sum = c.apply(operator_spelled("$0 + $1"), common, {a, b});
    const Case::Id product = c.apply(operator_spelled("$0 * $1"), common, {a, b});
    const Case::Id chosen = c.apply(operator_spelled("where($0, $1, $2)"), common, {less, sum, product});
    add_random_output(random, c, chosen, common);
    add_random_output(random, c, less, DType::kBool);
    ASSERT_TRUE(passes(c));
  }
}

}  // namespace
}  // namespace shapejit::test
