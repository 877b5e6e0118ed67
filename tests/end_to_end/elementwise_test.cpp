#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "calls/families/elementwise.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

void check_random_functions(std::initializer_list<DType> dtypes, std::int64_t max_elements, int count) {
  for (int seed = 0; seed < case_count(count); ++seed) {
    Random random(seed * max_elements + static_cast<int>(*dtypes.begin()));
    const DType dtype = random.pick(dtypes);
    ASSERT_TRUE(passes(random_elementwise(random, dtype, random_shape(random, max_elements))));
  }
}

TEST(Elementwise, RandomF32) { check_random_functions({DType::kF32}, 3000, 300); }
TEST(Elementwise, RandomF64) { check_random_functions({DType::kF64}, 3000, 150); }
TEST(Elementwise, RandomHalves) { check_random_functions({DType::kF16, DType::kBF16}, 1500, 100); }

TEST(Elementwise, RandomIntegers) {
  check_random_functions(
      {DType::kU8, DType::kI8, DType::kI16, DType::kI32, DType::kI64, DType::kU16, DType::kU32, DType::kU64},
      3000, 200);
}

TEST(Elementwise, RandomLarge) {
  for (int seed = 0; seed < case_count(16); ++seed) {
    Random random(seed);
    Shape shape;
    while (element_count(shape) < 30'000) shape = random_shape(random, 100'000);
    const DType dtype = random.pick({DType::kF32, DType::kF32, DType::kF64, DType::kU8});
    ASSERT_TRUE(passes(random_elementwise(random, dtype, shape)));
  }
}

TEST(Elementwise, EveryTailLength) {
  Random random(1);
  for (const DType dtype : {DType::kI8, DType::kBF16, DType::kF32, DType::kF64}) {
    for (std::int64_t length = 0; length <= 128 / size_of(dtype) + 1; ++length) {
      Case c;
      const Case::Id a = c.input(random_array(random, dtype, {length}, Values::kOrdinary));
      const Case::Id b = c.input(random_array(random, dtype, {length}, Values::kOrdinary));
      c.output(c.apply(operator_spelled("$0 + $1"), dtype, {a, b}));
      ASSERT_TRUE(passes(c, instruction_sets()));
    }
  }
}

TEST(Elementwise, ShortRowsAgainstARowAndAColumn) {
  Random random(2);
  for (std::int64_t row = 2; row <= 20; ++row) {
    const std::int64_t rows = random.between(1, 200);
    const DType dtype = row % 3 == 1 ? DType::kF64 : DType::kF32;
    for (const Shape& other : {Shape{row}, Shape{rows, 1}}) {
      Case c;
      const Case::Id a = c.input(random_array(random, dtype, {rows, row}, Values::kOrdinary));
      const Case::Id b = c.input(random_array(random, dtype, other, Values::kOrdinary));
      c.output(c.apply(operator_spelled("$0 * $1"), dtype, {a, b}));
      ASSERT_TRUE(passes(c));
    }
  }
}

TEST(Elementwise, HighestRank) {
  Random random(3);
  Shape shape(kMaxRank, 1);
  for (std::size_t dim = 0; dim < shape.size(); dim += 3) shape[dim] = 2;
  for (int repeat = 0; repeat < 3; ++repeat) {
    Case c;
    Layout reversed_order{row_major_strides(Shape(shape.rbegin(), shape.rend()))};
    std::ranges::reverse(reversed_order.strides);
    const Shape other = random_broadcast_source(random, shape);
    const Case::Id a = c.input(random_array(random, DType::kF32, shape, Values::kOrdinary), reversed_order);
    const Case::Id b = c.input(random_array(random, DType::kF32, other, Values::kOrdinary));
    c.output(c.apply(operator_spelled("$0 - $1"), DType::kF32, {a, b}));
    ASSERT_TRUE(passes(c));
  }
}

TEST(Elementwise, AddAndSubTakeAnAlpha) {
  Random random(4);
  for (int repeat = 0; repeat < 24; ++repeat) {
    const DType dtype = random.pick({DType::kF32, DType::kF64});
    const Shape shape = random_shape(random, 500);
    const Shape other = random_broadcast_source(random, shape);
    const double alpha = random.pick({0.5, -3.0, 1.0, 0.375});
    const bool adds = repeat % 2 == 0;
    Case c;
    const Case::Id a = add_random_input(random, c, random_array(random, dtype, shape, Values::kOrdinary));
    const Case::Id b = add_random_input(random, c, random_array(random, dtype, other, Values::kOrdinary));
    const Case::Id s = repeat % 4 < 2 ? c.literal(alpha) : c.run_time_scalar(alpha);
    c.output(c.define(adds ? "add($0, $1, alpha=$2)" : "sub($0, $1, alpha=$2)", {a, b, s},
                      scaled_sum(adds ? alpha : -alpha, c.array(b), 1, c.array(a))));
    ASSERT_TRUE(passes(c));
  }
}

TEST(Fusion, ChangesNoBitInF32OrF64) {
  for (int seed = 0; seed < case_count(200); ++seed) {
    Random random(seed + 7000);
    const DType dtype = random.pick({DType::kF32, DType::kF64});
    const Case c = random_elementwise(random, dtype, random_shape(random, 1500));
    for (const Setting& setting : instruction_sets()) {
      const ScopedSetting scope(setting);
      const std::vector<Array> fused = outputs_of(c);
      const std::vector<Array> unfused = unfused_outputs_of(c);
      for (std::size_t i = 0; i < fused.size(); ++i) {
        ASSERT_TRUE(matches(fused[i], unfused[i])) << setting.name << ": " << c.description();
      }
    }
  }
}

TEST(Fusion, AThousandOperatorsOverThirtyTwoInputs) {
  Random random(5);
  const Shape shape{5, 19};
  Case c;
  std::vector<Case::Id> terms;
  while (terms.size() < 32) {
    const Shape own = terms.size() == 31 ? shape : random_broadcast_source(random, shape);
    terms.push_back(add_random_input(random, c, random_array(random, DType::kF32, own, Values::kOrdinary)));
  }
  // Each step reaches far back, so hundreds of values are live at once. The scale keeps them all near 1.
  const Case::Id scale = c.literal(0.6875);
  for (std::size_t round = 0; c.steps().size() < 1000; ++round) {
    const Case::Id earlier = round < 32 ? terms[round] : random.pick(terms);
    const Operator& op = operator_spelled(random.pick({"$0 + $1", "$0 - $1"}));
    const Case::Id sum = c.apply(op, DType::kF32, {terms.back(), earlier});
    terms.push_back(c.apply(operator_spelled("$0 * $1"), DType::kF32, {sum, scale}));
  }
  c.output(terms.back());
  for (const Number& x : c.array(terms.back()).elements) ASSERT_TRUE(std::isnormal(x.value) && x.error == 0);
  EXPECT_TRUE(passes(c));
}

}  // namespace
}  // namespace shapejit::test
