// The places of extremes: argmax, argmin, and max and min along a dimension.
#include <gmock/gmock.h>

#include <cmath>

#include "calls/families/rows.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

Array place(Real index) { return array_of(DType::kI64, {}, {index}); }

TEST(Extremes, CountInRowMajorOrderWhateverTheLayout) {
  EXPECT_TRUE(gives("argmax($0.mT + 1)", {array_of(DType::kF32, {2, 3}, {0, 0, 9, 0, 0, 0})}, place(4)));
  // The first in memory is the second in that order.
  EXPECT_TRUE(gives("argmax($0.mT)", {array_of(DType::kI32, {2, 3}, {0, 0, 9, 9, 0, 0})}, place(1)));
}

TEST(Extremes, AreTheFirstOfTiesOrElseTheFirstNaN) {
  const Real inf = HUGE_VALL;
  const std::pair<Row, Real> cases[] = {{{1, 7, 7, 2}, 1},           {{-1, -0.0L, 0, -2}, 1},
                                        {{-1, 0, -0.0L, -2}, 1},     {{1, inf, NAN, NAN}, 2},
                                        {{NAN, inf, 1, NAN}, 0},     {{-inf, -inf, -inf, -inf}, 0},
                                        {{-inf, -inf, -inf, NAN}, 3}};
  for (const auto& [values, index] : cases) {
    for (const std::int64_t repeats : {1, 25}) {
      Row row;
      for (std::int64_t i = 0; i < repeats; ++i) row.insert(row.end(), values.begin(), values.end());
      for (const DType dtype : {DType::kBF16, DType::kF32, DType::kF64}) {
        const Array x = array_of(dtype, {std::ssize(row)}, row);
        EXPECT_TRUE(gives("argmax($0)", {x}, place(index)));
        EXPECT_TRUE(gives("min(-$0, 0).indices", {x}, place(index)));
      }
    }
  }
}

TEST(Extremes, AreFoundAmongRoundedValues) {
  EXPECT_TRUE(gives("argmax($0 + 2048)", {array_of(DType::kF16, {5}, {0, 0.25, 0.5, 0.75, 0})}, place(0)));
  EXPECT_TRUE(
      gives("any($0 * $0)", {array_of(DType::kF16, {2}, {0x1p-20, 0})}, array_of(DType::kBool, {}, {0})));
}

// Such rows are searched in parts, which may overlap and need not follow the row's order.
TEST(Extremes, AreFoundInRowsBeyondTheCache) {
  const std::tuple<Shape, Shape, Shape> cases[] = {
      {{40'009}, {1}, {0}},       {{211, 199}, {1, 211}, {0, 1}}, {{3, 13'003}, {13'007, 1}, {0, 1}},
      {{13'003, 3}, {3, 1}, {0}}, {{401, 130}, {130, 1}, {0}},    {{37, 1'031}, {1'031, 1}, {0, 1}}};
  Random random(1);
  for (const auto& [shape, strides, dims] : cases) {
    for (const Real winner : {Real{9}, Real{NAN}}) {
      Array x = filled(DType::kF64, shape, 1);
      x.elements.back().value = winner;
      for (auto ties = random.pick({0, 3, 300}); ties > 0; --ties)
        x.elements[random.below(x.elements.size())].value = winner;
      Case c;
      const Case::Id input = c.input(x, {strides});
      c.output(apply_to_rows(c, row_operator("argmax"), input, dims));
      if (dims.size() == 1) c.output(apply_to_rows(c, row_operator("max"), input, dims));
      EXPECT_TRUE(passes(c, instruction_sets()));
    }
  }
}

}  // namespace
}  // namespace shapejit::test
