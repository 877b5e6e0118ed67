#include <gtest/gtest.h>
#include <shapejit/shapejit.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "calls/families/rows.hpp"
#include "calls/random_call.hpp"
#include "calls/reference/formats.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

Case scan_of(std::string_view name, const Array& x, std::int64_t dim) {
  Case c;
  c.output(apply_to_rows(c, row_operator(name), c.input(x), {dim}));
  return c;
}

TEST(Scans, DoNotStallInF16OrWrapInI8) {
  std::vector<Real> counts;
  for (int i = 1; i <= 3000; ++i) counts.push_back(i);
  EXPECT_TRUE(
      gives("cumsum($0, 0)", {filled(DType::kF16, {3000}, 1)}, array_of(DType::kF16, {3000}, counts)));
  const Array hundreds = filled(DType::kI8, {2}, 100);
  EXPECT_TRUE(gives("cumsum($0, 0)", {hundreds}, array_of(DType::kI64, {2}, {100, 200})));
  EXPECT_TRUE(gives("cumprod($0, 0)", {hundreds}, array_of(DType::kI64, {2}, {100, 10'000})));
}

TEST(Scans, CastEachElementToTheDTypeFirst) {
  EXPECT_TRUE(gives("cumsum($0, 0, dtype=i8)", {array_of(DType::kF32, {3}, {1.75, 100.75, 100})},
                    array_of(DType::kI8, {3}, {1, 101, -55})));
  EXPECT_TRUE(gives("cumprod($0, 0, dtype=f64)", {filled(DType::kF32, {2}, 0x1p100)},
                    array_of(DType::kF64, {2}, {0x1p100, 0x1p200})));
  EXPECT_THROW(cumsum(ones({3}), 0, {.dtype = DType::kBool}), Error);
}

TEST(Scans, OfTwentyMillionOnesCountThem) {
  constexpr std::int64_t kLength = 20'000'000;
  const float one = 1;
  const Tensor counts = cumsum(View(&one, {kLength}, {0}), 0);
  for (std::int64_t i = kLength - 1; i >= 0; i -= 99'991)
    ASSERT_EQ(counts.data<float>()[i], static_cast<float>(i + 1));
}

TEST(Scans, OfEveryTailAndAnyNumberOfRowsMatchTheReference) {
  Random random(1);
  for (std::int64_t extent = 1; extent <= 40; ++extent) {
    const Array x =
        random_array(random, random_dtype(random), {random.between(2, 25), extent}, Values::kOrdinary);
    for (const std::int64_t dim : {0, 1})
      ASSERT_TRUE(passes(scan_of(random.pick({"cumsum", "cumprod"}), x, dim), instruction_sets()));
  }
}

TEST(Scans, OfARepeatedOrConstantValueStillRun) {
  const Array counts = array_of(DType::kF32, {1, 4}, {1, 2, 3, 4});
  EXPECT_TRUE(gives("cumsum($0 ** 0, 1)", {filled(DType::kF32, {1, 4}, 7)}, counts));
  EXPECT_TRUE(gives("cumsum(expand($0, [1, 4]), 1)", {filled(DType::kF32, {1, 1}, 1)}, counts));
}

// Shapes whose first dimension is scanned whole or in chunks, by vectors along it or across it.
const std::vector<Shape>& long_columns() {
  static const std::vector<Shape> shapes{{5003}, {110'003}, {51'000, 2}, {7001, 43}};
  return shapes;
}

TEST(Scans, OfValuesThatAreNotNegativeNeverDecrease) {
  Random random(1);
  for (const Shape& shape : long_columns()) {
    Array x = random_array(random, DType::kF64, shape, Values::kOrdinary);
    for (Number& number : x.elements) number.value = random.percent(70) ? 0 : std::fabs(number.value);
    const Case c = scan_of("cumsum", x, 0);
    const std::size_t step = x.elements.size() / shape[0];
    for (const Setting& setting : instruction_sets()) {
      const ScopedSetting scope(setting);
      const std::vector<Number> sums = outputs_of(c).front().elements;
      for (std::size_t i = step; i < sums.size(); ++i) {
        const Real growth = sums[i].value - sums[i - step].value;
        ASSERT_TRUE(x.elements[i].value == 0 ? growth == 0 : growth >= 0) << setting.name << " at " << i;
      }
    }
  }
}

TEST(Scans, HaveTheSameBitsOnAnyThreadCountAndInPlace) {
  Random random(1);
  for (const Shape& shape : {Shape{110'003}, Shape{7001, 43}, Shape{70, 2000}}) {
    Case c;
    const Case::Id x = c.input(random_array(random, DType::kF64, shape, Values::kOrdinary));
    ASSERT_TRUE(c.try_output_in_place(apply_to_rows(c, row_operator("cumsum"), x, {0}), x));
    const std::int64_t jobs_before = statistics().parallel_jobs;
    expect_same_bits_on_any_thread_count(c);
    EXPECT_GT(statistics().parallel_jobs, jobs_before) << c.description();
  }
}

TEST(Scans, GiveTheSameBitsFusedAsAlone) {
  Random random(1);
  for (const Shape& shape : long_columns()) {
    const Array x = random_array(random, DType::kF64, shape, Values::kOrdinary);
    const Shape totals(shape.begin() + 1, shape.end());
    Case c;
    const Case::Id weights = c.define_open("softmax($0, 0)", {c.input(x)}, DType::kF64, shape);
    const Case::Id sums = c.define_open("cumsum($0, 0)", {weights}, DType::kF64, shape);
    const Case::Id sums_of_sums = c.define_open("cumsum($0, 0)", {sums}, DType::kF64, shape);
    c.output(c.define_open("sum($0 < 0.5, 0)", {sums}, DType::kI64, totals));
    c.output(c.define_open("var($0, 0)", {sums_of_sums}, DType::kF64, totals));
    c.output(c.define_open("cumprod(1 - $0, 0)", {weights}, DType::kF64, shape));
    const std::vector<Array> alone = unfused_outputs_of(c);
    const std::vector<Array> fused = outputs_of(c);
    for (std::size_t i = 0; i < alone.size(); ++i)
      EXPECT_TRUE(matches(fused[i], alone[i])) << describe(shape);
  }
}

// Neighbours' own products would be infinite or 0 here.
TEST(Scans, MultiplyHugeAndTinyFactorsInTurn) {
  for (const Row& start :
       {Row{0x1p-1000, 1, 0x1p1000, 0x1p1000, 0x1p-1000}, Row{0x1p1000, 3, 0x1p-1000, 0x1p-1000, 0x1p1000},
        Row{0, 1, 0x1p1000, 0x1p1000}, Row{2, 0, HUGE_VALL, 1}}) {
    for (const std::int64_t before : {0, 16, 34}) {
      Row factors(before, 1);
      factors.insert(factors.end(), start.begin(), start.end());
      factors.resize(39, 2);
      EXPECT_TRUE(passes(scan_of("cumprod", array_of(DType::kF64, {39}, factors), 0)));
    }
  }
}

TEST(Scans, KeepAProductOfZeroHoweverLargeTheFactorsAfterIt) {
  std::vector<float> factors(200'000, 3e38F);
  factors[0] = 0;
  const Tensor products = cumprod(View(factors, {factors.size()}), 0);
  EXPECT_EQ(std::count(products.data<float>(), products.data<float>() + factors.size(), 0), factors.size());
}

}  // namespace
}  // namespace shapejit::test
