// Vector norms and the standard deviation, over the whole range of their dtype.
#include <gtest/gtest.h>

#include <cmath>

#include "calls/families/rows.hpp"
#include "calls/random_call.hpp"
#include "calls/reference/formats.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

std::vector<RowOperator> all_norms() {
  std::vector<RowOperator> norms{row_operator("std")};
  for (const double order : {2.0, 1.0, 0.0, 3.0, 7.5, 0.5, 0.25, -1.0, -2.0, -0.25, HUGE_VAL, -HUGE_VAL})
    norms.push_back(norm_operator(order));
  return norms;
}

TEST(Norms, NeitherOverflowNorUnderflowOnTheWay) {
  Random random(1);
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    const int top = float_format(dtype).max_exponent;
    const std::vector<int> exponents{0, top - 24, top / 2, -top / 2, -top / 2 - 12, 24 - top, -top - 8};
    Array x = random_array(random, dtype, {std::ssize(exponents), 19}, Values::kOrdinary);
    for (std::size_t i = 0; i < x.elements.size(); ++i)
      x.elements[i].value = convert(std::ldexp(x.elements[i].value, exponents[i / 19]), DType::kF64, dtype);
    for (const RowOperator& norm : all_norms()) {
      for (const Shape& dims : {Shape{1}, Shape{0}}) {
        Case c;
        c.output(apply_to_rows(c, norm, c.input(x), dims));
        EXPECT_TRUE(passes(c, instruction_sets()));
      }
    }
  }
}

TEST(Norms, PassSpecialValuesOn) {
  const Real inf = HUGE_VALL;
  const Array x = array_of(DType::kF32, {7, 3}, {0,   0, -0.0L, 0, 1,   2,   -inf, 1, 2, inf, inf,
                                                 inf, 1, NAN,   2, inf, NAN, 0,    5, 5, 5});
  for (const RowOperator& norm : all_norms()) {
    Case c;
    c.output(apply_to_rows(c, norm, c.input(x), {1}));
    EXPECT_TRUE(passes(c, instruction_sets()));
  }
}

TEST(GroupNorm, IsALayerNormOfEachGroup) {
  for (int seed = 0; seed < case_count(30); ++seed) {
    Random random(seed);
    ASSERT_TRUE(passes(random_call(random, write_group_norm))) << "seed " << seed;
  }
}

}  // namespace
}  // namespace shapejit::test
