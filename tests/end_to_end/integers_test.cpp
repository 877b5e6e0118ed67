// The integer operators that have ways of their own for shared operands or narrow lanes, against 128-bit
// arithmetic.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "calls/reference/formats.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

constexpr std::array kIntegerDTypes{DType::kU8,  DType::kI8,  DType::kI16, DType::kI32,
                                    DType::kI64, DType::kU16, DType::kU32, DType::kU64};

Wide wrap_to(DType dtype, Wide value) {
  const Wide count = Wide{1} << (8 * size_of(dtype));
  const Wide low_bits = value & (count - 1);
  return !is_unsigned_integer(dtype) && low_bits >= count / 2 ? low_bits - count : low_bits;
}

struct IntegerOperator {
  const char* spelling;
  Wide (*exact)(Wide x, Wide y);
};

Wide floor_of_quotient(Wide x, Wide y) {
  return y == 0 ? 0 : (x / y) - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0);
}

Wide low_bits_of_power(Wide x, Wide y) {
  if (y < 0 && x != 1 && x != -1) return 0;
  std::uint64_t power = 1;
  for (int bit = 63; bit >= 0; --bit)
    power *= power * ((y >> bit & 1) != 0 ? static_cast<std::uint64_t>(x) : 1);
  return power;
}

constexpr std::array<IntegerOperator, 4> kDivisions{{
    {"$0 // $1", floor_of_quotient},
    {"$0 % $1", [](Wide x, Wide y) { return y == 0 ? 0 : x - (floor_of_quotient(x, y) * y); }},
    {"div($0, $1, rounding_mode=\"trunc\")", [](Wide x, Wide y) { return y == 0 ? 0 : x / y; }},
    {"fmod($0, $1)", [](Wide x, Wide y) { return y == 0 ? 0 : x % y; }},
}};
constexpr std::array<IntegerOperator, 2> kShifts{{
    {"$0 << $1", [](Wide x, Wide y) { return y < 0 || y > 63 ? 0 : x * (Wide{1} << y); }},
    {"$0 >> $1", [](Wide x, Wide y) { return x >> (y < 0 || y > 64 ? 64 : y); }},
}};

// Every byte. Of wider dtypes, the small numbers, those around each power of two, and some of each length.
std::vector<Wide> telling_integers(DType dtype) {
  std::vector<Wide> values;
  const int small = size_of(dtype) == 1 ? 128 : 12;
  for (int value = -small; value < small; ++value) values.push_back(wrap_to(dtype, value));
  std::mt19937_64 random(1);  // NOLINT(cert-msc*): the same in each run
  for (int bit = 4; bit < 8 * size_of(dtype) && size_of(dtype) > 1; ++bit) {
    for (const Wide magnitude :
         {(Wide{1} << bit) - 1, Wide{1} << bit, (Wide{1} << bit) + 1, Wide{random() >> (63 - bit)}})
      values.insert(values.end(), {wrap_to(dtype, magnitude), wrap_to(dtype, -magnitude)});
  }
  return values;
}

Array integer_array(DType dtype, const Shape& shape, std::span<const Wide> values) {
  return array_of(dtype, shape, std::vector<Real>(values.begin(), values.end()));
}

// Each operator's result on the two terms, which broadcast.
void add_integer_results(Case& c, std::span<const IntegerOperator> operators, Case::Id x, Case::Id y) {
  const Array xs = c.array(x);
  const Array ys = c.array(y);
  const Shape shape = broadcast_shapes(xs.shape, ys.shape);
  const std::vector<std::int64_t> in_x = broadcast_positions(xs.shape, shape);
  const std::vector<std::int64_t> in_y = broadcast_positions(ys.shape, shape);
  for (const IntegerOperator& op : operators) {
    std::vector<Wide> exact(in_x.size());
    for (std::size_t i = 0; i < exact.size(); ++i) {
      exact[i] = wrap_to(xs.dtype, op.exact(static_cast<Wide>(xs.elements[in_x[i]].value),
                                            static_cast<Wide>(ys.elements[in_y[i]].value)));
    }
    c.output(c.define(op.spelling, {x, y}, integer_array(xs.dtype, shape, exact)));
  }
}

// A row for each y. `is_shared` gives each y once, and otherwise once for each x.
Case on_every_pair(std::span<const IntegerOperator> operators, DType dtype, std::span<const Wide> xs,
                   std::span<const Wide> ys, bool is_shared) {
  std::vector<Wide> all_x;
  std::vector<Wide> all_y;
  for (const Wide y : ys) {
    all_x.insert(all_x.end(), xs.begin(), xs.end());
    all_y.insert(all_y.end(), is_shared ? 1 : xs.size(), y);
  }
  Case c;
  const Case::Id x = c.input(integer_array(dtype, {std::ssize(ys), std::ssize(xs)}, all_x));
  const Case::Id y = c.input(integer_array(dtype, {std::ssize(ys), is_shared ? 1 : std::ssize(xs)}, all_y));
  add_integer_results(c, operators, x, y);
  return c;
}

// Long enough for a row to count as sharing its divisor, and with a tail.
std::vector<Wide> long_row_of(DType dtype) {
  std::vector<Wide> values = telling_integers(dtype);
  for (std::size_t i = 0; values.size() < 301; ++i) values.push_back(wrap_to(dtype, values[i] * 7));
  return values;
}

TEST(IntegerDivision, IsExactByASharedDivisor) {
  for (const DType dtype : kIntegerDTypes) {
    const Case c = on_every_pair(kDivisions, dtype, long_row_of(dtype), telling_integers(dtype), true);
    EXPECT_TRUE(passes(c, instruction_sets()));
    const ScopedSetting setting(instruction_sets().back());
    EXPECT_NE(explanation_of(c).find("mul_high"), std::string::npos);
  }
}

// Of i64, those under 2^51 are divided as floats, and the others lane by lane.
TEST(IntegerDivision, IsExactByADivisorForEachElement) {
  for (const DType dtype : {DType::kI32, DType::kI64, DType::kU32, DType::kU64}) {
    const std::vector<Wide> values = telling_integers(dtype);
    EXPECT_TRUE(passes(on_every_pair(kDivisions, dtype, values, values, false), instruction_sets()));
  }
}

// A multiplier errs most where the dividend is largest, and that shows first beside a multiple of the
// divisor.
TEST(IntegerDivision, IsExactForEveryDivisorOfSixteenBits) {
  constexpr std::int64_t kRow = 256;
  constexpr std::int64_t kDivisors = 1 << 16;
  std::vector<std::int16_t> x(kDivisors * kRow);
  std::vector<std::int16_t> y(kDivisors);
  for (std::int64_t row = 0; row < kDivisors; ++row) {
    y[row] = static_cast<std::int16_t>(row);
    const int last_multiple = 32768 - (32768 % std::max(1, std::abs(y[row])));
    const std::array hard{last_multiple - 1,
                          last_multiple,
                          -last_multiple - 1,
                          -last_multiple,
                          1 - last_multiple,
                          32767,
                          -32768,
                          0};
    std::ranges::copy(hard, &x[row * kRow]);
  }
  const Function divide = Function::parse("(x, y) -> x // y");
  for (const Setting& setting : instruction_sets()) {
    if (setting.isa() == x86::Isa::kNone) continue;
    const ScopedSetting scoped(setting);
    const Tensor quotients =
        divide.call({View(x.data(), {kDivisors, kRow}), View(y.data(), {kDivisors, 1})})[0];
    for (std::int64_t row = 0; row < kDivisors; ++row) {
      for (std::int64_t i = row * kRow; i < (row * kRow) + 8; ++i)
        ASSERT_EQ(quotients.data<std::int16_t>()[i],
                  static_cast<std::int16_t>(floor_of_quotient(x[i], y[row])))
            << x[i] << " // " << y[row];
    }
  }
}

TEST(IntegerOperators, TakeLiteralsAndRunTimeScalars) {
  constexpr std::array<IntegerOperator, 2> kOthers{{
      {"clamp($0, max=$1)", [](Wide x, Wide y) { return std::min(x, y); }},
      {"abs($0) + $1", [](Wide x, Wide y) { return (x < 0 ? -x : x) + y; }},
  }};
  for (const DType dtype : kIntegerDTypes) {
    const std::vector<Wide> xs = long_row_of(dtype);
    for (const std::int64_t number : {0, 1, 2, 7, 8, 15, 16, 24, 127, -1, -3, -128}) {
      if (number < 0 && is_unsigned_integer(dtype)) continue;
      for (const auto operators :
           std::array<std::span<const IntegerOperator>, 3>{kDivisions, kShifts, kOthers}) {
        for (const bool at_run_time : {false, true}) {
          Case c;
          const Case::Id x = c.input(integer_array(dtype, {std::ssize(xs)}, xs));
          add_integer_results(c, operators, x, at_run_time ? c.run_time_scalar(number) : c.literal(number));
          ASSERT_TRUE(passes(c, instruction_sets()));
        }
      }
    }
  }
}

// Some literals have a multiplier that fits the lane, and others need one more bit.
TEST(IntegerDivision, IsExactByAnUnsignedLiteral) {
  for (const DType dtype : {DType::kU16, DType::kU32, DType::kU64}) {
    const auto highest = static_cast<std::uint64_t>(highest_of(dtype));
    for (const std::uint64_t divisor : std::array<std::uint64_t, 10>{
             3, 7, 10, 14, 255, 641, highest / 3, highest / 2 + 1, highest / 2 + 2, highest}) {
      std::vector<Wide> xs = long_row_of(dtype);
      xs.insert(xs.end(), {highest - (highest % divisor), highest - (highest % divisor) - 1});
      Case c;
      add_integer_results(c, kDivisions, c.input(integer_array(dtype, {std::ssize(xs)}, xs)),
                          c.literal(divisor));
      ASSERT_TRUE(passes(c, instruction_sets()));
    }
  }
}

TEST(Shifts, TakeAnyCount) {
  for (const DType dtype : {DType::kU8, DType::kI8, DType::kI16, DType::kU16, DType::kU32, DType::kU64}) {
    for (const bool is_shared : {false, true})
      EXPECT_TRUE(
          passes(on_every_pair(kShifts, dtype, long_row_of(dtype), telling_integers(dtype), is_shared),
                 instruction_sets()));
  }
}

TEST(IntegerPowers, WrapForExponentsOfEveryLength) {
  const std::array<IntegerOperator, 1> power{{{"$0 ** $1", low_bits_of_power}}};
  for (const DType dtype : kIntegerDTypes) {
    std::vector<Wide> bases{0, 1, -1, 2, -2, 3, 10, -7, 0x123456789ABCDEF};
    for (Wide& base : bases) base = wrap_to(dtype, base);
    EXPECT_TRUE(
        passes(on_every_pair(power, dtype, bases, telling_integers(dtype), false), instruction_sets()));
  }
}

// One element decides each row, and it takes each place in turn: in a whole pass, an overlapping vector or a
// tail.
TEST(NarrowExtremes, FindALoneElementAnywhere) {
  constexpr std::int64_t kRows = 150;
  for (const DType dtype : {DType::kBool, DType::kU8, DType::kI8, DType::kI16, DType::kU16}) {
    for (const std::int64_t length : {9, 70, 149, 1111, 4500}) {
      for (const bool is_max : {true, false}) {
        const auto value = [&](bool is_high, std::int64_t row) -> Real {
          if (dtype == DType::kBool) return is_high ? 1 : 0;
          const std::int64_t middle = is_unsigned_integer(dtype) ? 1 << (8 * size_of(dtype) - 1) : 0;
          return static_cast<Real>(
              middle + ((is_high ? 1 : -1) * (1 + (row % 100)) * (size_of(dtype) == 2 ? 200 : 1)));
        };
        Array x = filled(dtype, {kRows, length}, value(!is_max, 0));
        Array extremes = filled(dtype, {kRows}, value(!is_max, 0));
        for (std::int64_t row = 1; row < kRows; ++row) {
          const std::int64_t place =
              row % 2 == 0 ? row * (length - 1) / (kRows - 2) : (length - 1) - (row / 2 % length);
          x.elements[(row * length) + place].value = extremes.elements[row].value = value(is_max, row);
        }
        for (const Shape& strides : {Shape{length, 1}, Shape{1, kRows}}) {
          Case c;
          c.output(c.define(is_max ? "amax($0, [1])" : "amin($0, [1])", {c.input(x, {strides})}, extremes));
          ASSERT_TRUE(passes(c, instruction_sets()));
        }
      }
    }
  }
}

}  // namespace
}  // namespace shapejit::test
