#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <utility>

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
      for (const Real binade : {0x1p0L, 0x1p12L, 0x1p15L, 0x1p30L, 0x1p31L, 0x1p62L, 0x1p63L}) {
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

// ATen's promotion of two tensors that both have dimensions, or NumPy's where ATen has none.
DType promoted(DType a, DType b) {
  using enum DType;
  if (is_floating(a) != is_floating(b)) return is_floating(a) ? a : b;
  if (is_floating(a)) return std::min(a, b) == kF16 && std::max(a, b) == kBF16 ? kF32 : std::max(a, b);
  for (const DType both : {kBool, kU8, kI8, kU16, kI16, kU32, kI32, kU64, kI64}) {
    if (lowest_of(both) <= std::min(lowest_of(a), lowest_of(b)) &&
        highest_of(both) >= std::max(highest_of(a), highest_of(b)))
      return both;
  }
  return kF64;
}

// Successive seeds go through all pairs.
constexpr int kPairsOfDTypes = std::size(kAllDTypes) * std::size(kAllDTypes);
std::pair<DType, DType> pair_of_dtypes(int seed) {
  return {kAllDTypes[seed % std::size(kAllDTypes)],
          kAllDTypes[seed % kPairsOfDTypes / std::size(kAllDTypes)]};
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
  for (int seed = 0; seed < case_count(2 * kPairsOfDTypes); ++seed) {
    Random random(seed);
    const auto [to, from] = pair_of_dtypes(seed);
    const Shape shape = random_shape(random, 1000);
    Case c;
    const Array x = random_array(random, from, shape, Values::kWithSpecial);
    add_random_output(random, c, c.cast_to(add_random_input(random, c, x), to), to);
    ASSERT_TRUE(passes(c));
  }
}

TEST(MixedDTypes, EveryPairPromotesInOneKernel) {
  for (int seed = 0; seed < case_count(2 * kPairsOfDTypes); ++seed) {
    Random random(seed + 1000);
    Shape shape = random_shape(random, 600);
    shape.push_back(random.between(1, 3));
    Shape other = random_broadcast_source(random, shape);
    if (other.empty()) other = {1};
    const auto [first, second] = pair_of_dtypes(seed);
    const DType common = promoted(first, second);
    // The contract leaves open whether a large integer is rounded to f16 on its way to f32.
    const Values values = common == compute_type(common) ? Values::kWithSpecial : Values::kSmallWhole;

    Case c;
    const Case::Id a = add_random_input(random, c, random_array(random, first, shape, values));
    const Case::Id b = add_random_input(random, c, random_array(random, second, other, values));
    // Integers are compared exactly, even where they promote to a float.
    const bool are_integers = !is_floating(first) && !is_floating(second);
    const Case::Id less = c.apply(operator_spelled("$0 < $1"), are_integers ? DType::kI64 : common, {a, b});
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
