// The other tests are only as good as the reference and the check, so these two are tested first.
#include <gmock/gmock.h>

#include <cmath>

#include "calls/families/elementwise.hpp"
#include "calls/families/matmul.hpp"
#include "calls/reference/formats.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

using testing::HasSubstr;

TEST(Reference, RoundsAndSaturatesAsTheFormatsAreDefined) {
  EXPECT_EQ(convert(1.0L / 7, DType::kF64, DType::kF16), 0.142822265625L);
  EXPECT_EQ(convert(65519, DType::kF64, DType::kF16), 65504);
  EXPECT_EQ(convert(65520, DType::kF64, DType::kF16), HUGE_VALL);
  EXPECT_EQ(convert(0x1.8p-24L, DType::kF64, DType::kF16), 0x1p-23L);
  EXPECT_EQ(convert(257, DType::kI32, DType::kBF16), 256);
  EXPECT_EQ(convert(259, DType::kI32, DType::kBF16), 260);
  EXPECT_EQ(convert(-300.5, DType::kF32, DType::kI8), -128);
  EXPECT_EQ(convert(-300, DType::kI32, DType::kI8), -44);
  EXPECT_EQ(convert(NAN, DType::kF32, DType::kI64), 0);
}

TEST(Reference, MultipliesMatrices) {
  const Array a = array_of(DType::kF32, {2, 2}, {1, 2, 3, 4});
  EXPECT_TRUE(matches(array_of(DType::kF32, {2, 2}, {7, 10, 15, 22}), matrix_product(a, a)));
  EXPECT_FALSE(matches(array_of(DType::kF32, {2, 2}, {7, 10, 15, 22.000002}), matrix_product(a, a)));
}

TEST(Reference, BoundsNearlyEveryElementOfRandomCasesTightly) {
  std::int64_t all = 0;
  std::int64_t loose = 0;
  for (int seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const Case c = seed % 2 == 0 ? random_elementwise(random, DType::kF32, {10, 10})
                                 : random_matmul(random, DType::kF32, {2, 7, 7, 20});
    for (const Number& x : c.results().front().stored.elements) {
      ++all;
      loose += x.error > 1e-3L * (1 + std::fabs(x.value)) ? 1 : 0;
    }
  }
  EXPECT_LT(loose, all / 20);
}

TEST(Check, NoticesOneWrongBitAndPrintsTheCase) {
  for (const Real wrong : {-0.0L, 0x1p-149L, Real{NAN}}) {
    Case c;
    const Case::Id x = c.input(filled(DType::kF32, {2}, 0), {{-3}});
    c.output(c.define("abs($0)", {x}, array_of(DType::kF32, {2}, {0, wrong})));
    const testing::AssertionResult result = passes(c);
    EXPECT_FALSE(result);
    EXPECT_THAT(result.message(), HasSubstr("x0: f32[2] strides [-3]"));
  }
}

TEST(Check, NoticesAWriteBetweenElements) {
  const Buffer buffer(DType::kF32, {2}, {{2}});
  buffer.view().data<float>()[2] = 1;
  EXPECT_TRUE(buffer.gaps_unchanged());
  buffer.view().data<float>()[1] = 1;
  EXPECT_FALSE(buffer.gaps_unchanged());
}

TEST(CheckDeathTest, AReadPastEitherEndFaults) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto read = [](GuardedMemory::Edge edge, int index) {
    const Buffer buffer(DType::kU8, {3}, {{1}}, edge);
    return static_cast<volatile std::uint8_t*>(buffer.view().data())[index];
  };
  EXPECT_DEATH(read(GuardedMemory::Edge::kEnd, 3), "");
  EXPECT_DEATH(read(GuardedMemory::Edge::kStart, -1), "");
}

}  // namespace
}  // namespace shapejit::test
