// Statistics of rows whose sums or squares overflow, underflow or cancel in their own dtype.
#include <gtest/gtest.h>
#include <shapejit/shapejit.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <span>

#include "calls/draft.hpp"
#include "calls/reference/formats.hpp"
#include "calls/reference/reference_rows.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

constexpr DType kFloatDTypes[] = {DType::kF16, DType::kBF16, DType::kF32, DType::kF64};

Real fraction(Random& random) {
  return static_cast<Real>(random.between(-(1LL << 60), 1LL << 60)) * 0x1p-60L;
}

// Any finite magnitude, and often one near the ends of the range or of the range of squares.
Real random_magnitude(Random& random, const FloatFormat& format) {
  const int top = format.max_exponent;
  const int bottom = std::ilogb(format.smallest());
  const auto near =
      random.pick<std::int64_t>({top, top / 2, -top / 2, -top, bottom, random.between(bottom, top)});
  const auto exponent = static_cast<int>(near + random.between(-6, 4));
  return std::clamp(std::ldexp(1.5L + (fraction(random) / 2), exponent), format.smallest(), format.largest());
}

Row hard_row(Random& random, DType dtype, std::int64_t length) {
  const FloatFormat format = float_format(dtype);
  const Real size = random_magnitude(random, format) * (random.percent(50) ? 1 : -1);
  const Real spread = format.epsilon() * random.pick<Real>({1, 4, 100});
  const auto element = random.pick<std::function<Real()>>({
      [&] { return size; },
      [&] { return size * fraction(random); },
      [&] { return random.percent(50) ? size : -size; },
      [&] { return size * (1 - (spread * std::fabs(fraction(random)))); },
      [&] { return fraction(random); },
      [] { return 0.0L; },
  });
  Row row(length);
  std::ranges::generate(row, element);
  if (random.percent(25))
    row.front() = random.pick({size * (1 - format.epsilon()), random_magnitude(random, format)});
  if (random.percent(5)) row[random.between(0, length - 1)] = random.pick<Real>({HUGE_VALL, -HUGE_VALL, NAN});
  return row;
}

Array hard_rows(Random& random, DType dtype, std::int64_t rows, std::int64_t length) {
  Row values;
  for (std::int64_t i = 0; i < rows; ++i)
    std::ranges::copy(hard_row(random, dtype, length), std::back_inserter(values));
  return array_of(dtype, {rows, length}, values);
}

Real average_of(const Row& row) { return std::accumulate(row.begin(), row.end(), 0.0L) / row.size(); }

Real average_square_of(const Row& row) {
  return std::inner_product(row.begin(), row.end(), row.begin(), 0.0L) / row.size();
}

// Each pass takes off what rounding left of the mean.
Row deviations_of(Row row) {
  for (int pass = 0; pass < 3; ++pass) {
    const Real mean = average_of(row);
    for (Real& x : row) x -= mean;
  }
  return row;
}

// Within the documented bound. With a scale of 0, only the sign is free.
Number bounded(Real value, Real scale, DType dtype) {
  const FloatFormat format = float_format(compute_type(dtype));
  if (!std::isfinite(value)) return {value};
  const int epsilons = dtype == DType::kF64 ? 128 : 64;
  return {value, (epsilons * format.epsilon() * scale) + (format.smallest() * (scale == 0 ? 0.25L : 2))};
}

std::vector<Number> normalized(const Row& row, Real eps, Real least_scale, DType dtype) {
  const Real factor = 1 / std::sqrt(average_square_of(row) + eps);
  std::vector<Number> numbers;
  for (const Real x : row) {
    const Real tiny = x != 0 && std::isfinite(least_scale * factor) ? 1e-25L : 0;
    numbers.push_back(bounded(x * factor, ((std::fabs(x) + least_scale) * factor) + tiny, dtype));
  }
  return numbers;
}

struct Statistic {
  std::string spelling;
  bool folds;
  RowRule rule;
};

Statistic variance_statistic(const std::string& argument, Real correction) {
  return {"var($0, [1], " + argument + ")", true, [=](const Row& row, DType dtype) {
            const Real variance =
                average_square_of(deviations_of(row)) * row.size() / (row.size() - correction);
            return std::vector{bounded(variance, variance, dtype)};
          }};
}

Statistic layer_norm_statistic(std::int64_t length, const std::string& eps) {
  return {"layer_norm($0, " + describe(Shape{length}) + ", eps=" + eps + ")", false,
          [=](const Row& row, DType dtype) {
            const Row deviations = deviations_of(row);
            return normalized(deviations, std::stod(eps), std::sqrt(average_square_of(deviations)), dtype);
          }};
}

Statistic rms_norm_statistic(std::int64_t length, const std::string& eps) {
  return {"rms_norm($0, " + describe(Shape{length}) + ", eps=" + eps + ")", false,
          [=](const Row& row, DType dtype) { return normalized(row, std::stod(eps), 0, dtype); }};
}

Statistic mean_statistic() {
  return {"mean($0, [1])", true, [](Row row, DType dtype) {
            const Real mean = average_of(row);
            for (Real& x : row) x = std::fabs(x);
            return std::vector{bounded(mean, average_of(row), dtype)};
          }};
}

Statistic random_statistic(Random& random, std::int64_t length) {
  const std::string eps = random.pick({"0.0", "1e-5", "1e-5", "1e-60", "1e50"});
  return random.pick({mean_statistic(), variance_statistic("unbiased=False", 0),
                      variance_statistic("correction=1", 1), layer_norm_statistic(length, eps),
                      layer_norm_statistic(length, eps), rms_norm_statistic(length, eps)});
}

Case::Id apply_statistic(Case& c, const Statistic& statistic, Case::Id x) {
  const Array& operand = c.array(x);
  Array result = map_rows(operand, {1}, operand.dtype, statistic.folds, statistic.rule);
  if (statistic.folds) result.shape.pop_back();
  return c.define(statistic.spelling, {x}, result);
}

// One or two statistics in any layout, perhaps of a computed operand, and perhaps in place.
Case random_statistics(Random& random, DType dtype, std::int64_t rows, std::int64_t length) {
  Case c;
  const Array array = hard_rows(random, dtype, rows, length);
  const Case::Id input = random.percent(50) ? c.input(array) : add_random_input(random, c, array);
  Case::Id x = input;
  if (random.percent(40)) x = c.define("$0 * $1", {x, c.input(filled(dtype, {length}, 1))}, c.array(x));
  for (std::int64_t left = random.between(1, 2); left > 0; --left) {
    const Case::Id y = apply_statistic(c, random_statistic(random, length), x);
    if (!random.percent(30) || !c.try_output_in_place(y, input)) add_random_output(random, c, y, dtype);
  }
  return c;
}

Case random_short_statistics(Random& random) {
  const DType dtype = random.percent(40) ? DType::kF32 : kFloatDTypes[random.between(0, 3)];
  const std::int64_t length = random.between(1, random.pick({4, 20, 70, 800}));
  return random_statistics(random, dtype, random.between(1, length < 20 ? 40 : 10), length);
}

TEST(Statistics, OfHardRowsMatchTheReference) {
  for (int seed = 0; seed < case_count(250); ++seed) {
    Random random(seed);
    ASSERT_TRUE(passes(random_short_statistics(random))) << "seed " << seed;
  }
}

TEST(Statistics, OfHardRowsHaveTheSameBitsFromGeneralPlans) {
  for (int seed = 0; seed < case_count(60); ++seed) {
    Random random(seed);
    SCOPED_TRACE(seed);
    expect_general_bits_to_be_exact_bits(random_short_statistics(random));
  }
}

TEST(Statistics, OfHardRowsInChunksHaveTheSameBitsOnAnyThreadCount) {
  for (int seed = 0; seed < case_count(8); ++seed) {
    Random random(seed);
    SCOPED_TRACE(seed);
    const DType dtype = random.pick({DType::kF32, DType::kF64});
    expect_same_bits_on_any_thread_count(random_statistics(random, dtype, 3, random.between(20'000, 40'000)));
  }
}

// The worst kind of row: each equal term rounds the same way, at the size of the outlier.
TEST(Statistics, OfEqualTermsAfterAnOutlierKeepTheirBound) {
  constexpr std::int64_t kRows = 8;
  constexpr std::int64_t kLength = 14'000;
  Random random(0);
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    Row values;
    for (std::int64_t row = 0; row < kRows; ++row) {
      const Real size = 1.5L + (fraction(random) / 2);
      values.push_back(1024);
      for (std::int64_t i = 1; i < kLength; ++i) values.push_back(i % 2 == 0 ? size : -size);
    }
    Case c;
    const Case::Id x = c.input(array_of(dtype, {kRows, kLength}, values));
    c.output(apply_statistic(c, variance_statistic("correction=1", 1), x));
    EXPECT_TRUE(passes(c, instruction_sets()));
  }
}

TEST(Statistics, OfAConstantRowAreExact) {
  for (const std::int64_t length : {3, 768, 1025}) {
    for (const auto& [dtype, value] : {std::pair(DType::kF32, 101325.3L),
                                       {DType::kF32, 1e30L},
                                       {DType::kF32, 3e38L},
                                       {DType::kF32, 1e-30L},
                                       {DType::kBF16, 3e38L},
                                       {DType::kF64, 1e308L}}) {
      Case c;
      const Case::Id x = c.input(filled(dtype, {2, length}, value));
      const Case::Id bias = c.input(filled(dtype, {length}, 0.25));
      c.output(c.define("var($0, [1])", {x}, filled(dtype, {2}, 0)));
      c.output(c.define("layer_norm($0, " + describe(Shape{length}) + ", $1, $1)", {x, bias},
                        filled(dtype, {2, length}, 0.25)));
      EXPECT_TRUE(passes(c, instruction_sets()));
    }
  }
}

// In f32, the length itself is rounded.
TEST(Statistics, OfAConstantRowOfManyMillionsAreExact) {
  for (const float value : {101325.3F, std::numeric_limits<float>::max()}) {
    const View row(&value, {(1 << 24) + 1}, {0});
    EXPECT_EQ(var(row, Dims{0}).data<float>()[0], 0);
    EXPECT_NEAR(mean(row, Dims{0}).data<float>()[0] / value, 1, 1e-6);
  }
}

// A few statistics of each other, with sweeps between them. The reference is left out.
Case random_chain(Random random, const Array& array) {
  const std::string row = describe(Shape{array.shape[1]});
  const std::vector<std::string> spellings{
      "layer_norm($0, " + row + ")",   "rms_norm($0, " + row + ") + 1",
      "$0 - mean(abs($1), [1], True)", "$0 * rsqrt(var($1, [1], True, True) + 1)",
      "$0 * softmax(tanh($1), -1)",    "$0 * 0.5 + tanh($1)"};
  Case c;
  std::vector<Case::Id> terms{c.input(array)};
  for (std::int64_t left = random.between(1, 5); left > 0; --left)
    terms.push_back(c.define(random.pick(spellings), {terms.back(), random.pick(terms)}, array));
  if (!random.percent(50) || !c.try_output_in_place(terms.back(), terms.front())) c.output(terms.back());
  const char* const of_rows = random.pick({"mean(abs($0), [1])", "var($0, [1])", "amax($0, [1])"});
  if (random.percent(50))
    c.output(c.define(of_rows, {random.pick(terms)}, filled(array.dtype, {array.shape[0]}, 0)));
  return c;
}

TEST(Statistics, OfOneHugeRowAreAsIfUnfusedAndChangeNoBitOfTheOthers) {
  for (int seed = 0; seed < case_count(60); ++seed) {
    Random random(seed);
    const std::int64_t length = random.pick({7, 12, 37, 700, 12'000});
    const std::int64_t rows = length < 1000 ? 9 : 2;
    Array array = random_array(random, DType::kF32, {rows, length}, Values::kOrdinary);
    std::vector<Array> expected = outputs_of(random_chain(random, array));
    for (Number& number : std::span(array.elements).first(length))
      number.value = std::fabs(number.value) * 0x1p125L;
    const Case c = random_chain(random, array);
    const std::vector<Array> unfused = unfused_outputs_of(c);
    const std::vector<Array> fused = outputs_of(c);
    for (std::size_t i = 0; i < fused.size(); ++i) {
      const auto huge = std::span(unfused[i].elements).first(unfused[i].elements.size() / rows);
      Real size = 0;
      for (const Number& number : huge)
        size = std::isfinite(number.value) ? std::max(size, std::fabs(number.value)) : size;
      std::ranges::transform(huge, expected[i].elements.begin(),
                             [&](const Number& number) { return Number{number.value, 1e-4L * size}; });
      EXPECT_TRUE(matches(fused[i], expected[i])) << "seed " << seed << ": " << c.description();
    }
  }
}

TEST(Statistics, TakeAnyEpsAtRunTime) {
  Random random(1);
  for (const std::string eps : {"0.0", "1e-5", "1e-60"}) {
    for (const Statistic& statistic : {layer_norm_statistic(9, eps), rms_norm_statistic(9, eps)}) {
      const Array x = hard_rows(random, DType::kF32, 100, 9);
      const std::string spelling = statistic.spelling.substr(0, statistic.spelling.find(eps)) + "$1)";
      Case c;
      c.output(c.define(spelling, {c.input(x), c.run_time_scalar(std::stod(eps))},
                        map_rows(x, {1}, x.dtype, false, statistic.rule)));
      EXPECT_TRUE(passes(c));
    }
  }
}

TEST(Statistics, MayUpdateARunningValueInPlace) {
  for (const std::int64_t length : {4, 64, 1024}) {
    Case c;
    const Case::Id x = c.input(filled(DType::kF32, {9, length}, 0x1p127L));
    const Case::Id running = c.input(filled(DType::kF32, {9}, 0x1p126L));
    ASSERT_TRUE(
        c.try_output_in_place(c.define("mean($0, [1]) - $1", {x, running}, c.array(running)), running));
    EXPECT_TRUE(passes(c));
  }
}

TEST(Statistics, OfStatisticsAreInDoubtByThemselves) {
  const Array x = array_of(DType::kF32, {2, 2}, {0x1p100L, -0x1p100L, 1, -1});
  for (const auto& [spelling, value] :
       {std::pair("rms_norm(layer_norm($0, [2], eps=0.0) * 2.0**120, [2])", 1.0L),
        {"layer_norm($0 / mean(abs($0), [1], True) * 2.0**-140, [2], eps=0.0)", 1},
        {"rms_norm($0, [2], eps=0.0) * (var(sign($0) * 2.0**63, [1], True, True) / 2.0**126)", 2}}) {
    Case c;
    Array expected = array_of(DType::kF32, {2, 2}, {value, -value, value, -value});
    for (Number& number : expected.elements) number.error = 1e-6;
    c.output(c.define(spelling, {c.input(x)}, expected));
    EXPECT_TRUE(passes(c));
  }
}

TEST(Statistics, OfExponentialsSpanTheWholeRange) {
  const Row row{3e38L, -3e38L, 3e38L, 0, 2e38L};
  for (const Statistic& statistic :
       {Statistic{"logsumexp($0, [1])", true, logsumexp_of}, {"softmax($0, 1)", false, softmax_of}}) {
    Case c;
    c.output(apply_statistic(c, statistic, c.input(array_of(DType::kF32, {1, 5}, row))));
    EXPECT_TRUE(passes(c));
  }
}

}  // namespace
}  // namespace shapejit::test
