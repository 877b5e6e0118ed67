#include <gmock/gmock.h>

#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "ops/cast.hpp"
#include "support/schedule_interpreter.hpp"

namespace shapejit::ops {
namespace {

using test::DenseArray;
using Numbers = std::vector<long double>;

constexpr long double kInf = INFINITY;
constexpr long double kNan = NAN;

// Tells -0 from +0, and takes any NaN for another.
void expect_values(const std::string& text, const std::vector<DenseArray>& inputs, const Numbers& expected) {
  const Numbers actual = test::interpret_schedule(text, inputs).front().values();
  ASSERT_EQ(actual.size(), expected.size()) << text;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const bool same = actual[i] == expected[i] && std::signbit(actual[i]) == std::signbit(expected[i]);
    ASSERT_TRUE(same || (std::isnan(actual[i]) && std::isnan(expected[i])))
        << text << " gives " << actual[i] << " at " << i << ", not " << expected[i];
  }
}

DenseArray vector_of(const std::string& dtype, const Numbers& values) {
  return {dtype + "[" + std::to_string(values.size()) + "]", values};
}

void expect_unary(const std::string& body, const std::string& dtype, const Numbers& x,
                  const Numbers& expected) {
  expect_values("(x) -> " + body, {vector_of(dtype, x)}, expected);
}

void expect_binary(const std::string& body, const std::string& dtype, const Numbers& x, const Numbers& y,
                   const Numbers& expected) {
  expect_values("(x, y) -> " + body, {vector_of(dtype, x), vector_of(dtype, y)}, expected);
}

TEST(Values, IntegersWrapAtEveryOperator) {
  expect_unary("square(x)", "u8", {200}, {64});
  expect_unary("(x + 100) // 2", "i8", {100, 27}, {-28, 63});
  expect_unary("x * 2 > 0", "i16", {20000, 3}, {0, 1});
  expect_unary("to(-x, i32)", "u8", {1}, {255});
  expect_unary("abs(x) + 0.0", "i8", {-128}, {-128});
  expect_unary("~x >> 4", "u8", {1}, {15});
  expect_unary("x + 9007199254740993", "i64", {0}, {9007199254740993.0L});
  expect_binary("x << y", "i8", {1, 1, 1, 3}, {7, 8, -1, 2}, {-128, 0, 0, 12});
  expect_binary("x + y", "bool", {0, 1, 1}, {0, 0, 1}, {0, 1, 1});
}

TEST(Values, DivisionFollowsPythonAndNeverTraps) {
  const Numbers x{7, -7, 7, -7, 1, INT32_MIN};
  const Numbers y{2, 2, -2, -2, 0, -1};
  expect_binary("x // y", "i32", x, y, {3, -4, -4, 3, 0, INT32_MIN});
  expect_binary("x % y", "i32", x, y, {1, 1, -1, -1, 0, 0});
  expect_binary("fmod(x, y)", "i32", x, y, {1, -1, 1, -1, 0, 0});
  expect_binary("div(x, y, rounding_mode='trunc')", "i32", x, y, {3, -3, -3, 3, 0, INT32_MIN});
  expect_binary("x // y", "f64", {1, -7, 1, -0.0, -1, kInf}, {0.1, 2, 0, 3, kInf, 2},
                {9, -4, kInf, -0.0, -1, kNan});
  expect_binary("x % y", "f32", {-7, 7, -1, 1}, {2, -2, kInf, 0}, {1, -1, kInf, kNan});
}

TEST(Values, IntegerPowers) {
  expect_binary("x ** y", "i32", {3, 0, 2, -1, -1, 1, 3}, {4, 0, -1, -3, -2, -5, 21},
                {81, 1, 0, -1, 1, 1, 1870418611});
  expect_binary("x ** y", "u8", {3}, {255}, {171});
  expect_unary("x ** 3", "i64", {-2000001}, {-8000012000006000001.0L});
}

TEST(Values, ARunTimeExponentGivesTheBitsOfALiteral) {
  const DenseArray x = vector_of("f32", {0.3F, 1.7F, 123.456F, -0.0, -kInf, 9.87e-9F});
  for (const double exponent : {2.0, 3.0, 0.5, -0.5, -1.0, 1.25}) {
    const auto literal = test::interpret_schedule("(x) -> x ** " + std::to_string(exponent), {x});
    expect_values("(x, s: Scalar) -> x ** s", {x, {"f64[]", {exponent}}}, literal.front().values());
  }
}

TEST(Values, NanPassesAndZerosAreOrdered) {
  const Numbers x{0.0, -0.0, -0.0, kNan, 1, -3};
  const Numbers y{-0.0, 0.0, -0.0, 1, kNan, 2};
  expect_binary("minimum(x, y)", "f32", x, y, {-0.0, -0.0, -0.0, kNan, kNan, -3});
  expect_binary("maximum(x, y)", "f64", x, y, {0.0, 0.0, -0.0, kNan, kNan, 2});
  expect_binary("fmax(x, y)", "f32", x, y, {0.0, 0.0, -0.0, 1, 1, 2});
  expect_binary("clamp_min(x, y)", "f32", x, y, {0.0, -0.0, -0.0, kNan, kNan, 2});
  for (const char* body :
       {"relu(x)", "clamp(x, 0, 6)", "relu6(x)", "minimum(x, 1)", "hardswish(x)", "softshrink(x)"}) {
    expect_unary(body, "f32", {kNan}, {kNan});
  }
  expect_unary("logit_backward(1, x)", "f32", {-0.0, 1, 2}, {kInf, kInf, kNan});
  expect_unary("x + 0", "f32", {-0.0}, {0.0});
  expect_unary("hardswish(x)", "f32", {-kInf, kInf, 0x1p127}, {-0.0, kInf, 0x1p127});
  expect_unary("nan_to_num(x)", "f16", {kNan, kInf, -kInf}, {0, 65504, -65504});
}

TEST(Values, FloatsSaturateIntoIntegers) {
  for (const char* from : {"f32", "f64"}) {
    for (const DType to : {DType::kU8, DType::kI8, DType::kI16, DType::kI32, DType::kI64}) {
      const long double lowest = range_of(to).lowest;
      const long double highest = range_of(to).highest;
      expect_unary("to(x, " + std::string(name_of(to)) + ")", from,
                   {kNan, kInf, -kInf, highest + 1, 2.75, -0.5, lowest},
                   {0, highest, lowest, highest, 2, 0, lowest});
    }
  }
  expect_values("(x, s: Scalar) -> clamp(x, max=s)", {{"u8[1]", {200}}, {"i64[]", {300}}}, {200});
}

long double rounded_to_digits(long double x, int digits, int lowest_exponent, long double largest) {
  const long double unit = std::ldexp(1.0L, std::max(std::ilogb(x), lowest_exponent) - digits + 1);
  const long double rounded = std::nearbyint(x / unit) * unit;
  return std::abs(rounded) > largest ? std::copysign(kInf, x) : rounded;
}

// The inputs lie just beside ties, where rounding to f32 first would land on the tie.
TEST(Values, CastsToHalvesRoundOnce) {
  std::mt19937_64 random(1);
  for (const auto& [from, digits] : {std::pair{"f64", 53}, {"i64", 63}, {"i32", 31}}) {
    for (const DType to : {DType::kF16, DType::kBF16}) {
      const int kept = to == DType::kF16 ? 11 : 8;
      const int lowest_exponent = to == DType::kF16 ? -14 : -126;
      Numbers x;
      Numbers expected;
      for (int i = 0; i < 500; ++i) {
        const int spare = 1 + static_cast<int>(random() % (digits - kept - 1));
        long double value = std::ldexp(static_cast<long double>(random() % (2U << kept) | 1U), spare);
        value = (value + static_cast<int>(random() % 3) - 1) * (random() % 2 == 0 ? 1 : -1);
        if (from[0] == 'f')
          value = std::ldexp(value, lowest_exponent - digits + static_cast<int>(random() % 80));
        x.push_back(value);
        expected.push_back(rounded_to_digits(value, kept, lowest_exponent, largest_finite(to)));
      }
      expect_unary("to(x, " + std::string(name_of(to)) + ")", from, x, expected);
    }
  }
}

TEST(Values, HalvesRoundOnlyAtAStoreOrACast) {
  expect_unary("to(to(x, f16), f32)", "f32", {1.0F / 7}, {0.142822265625});
  expect_unary("x + 1 - x", "f16", {4096}, {1});
  expect_unary("to(x + 1, f16) - x", "f16", {4096}, {0});
  expect_unary("x == 0.1", "f16", {0x1.998p-4}, {1});
  expect_unary("x == 0.1", "f32", {0.1F}, {1});
}

TEST(Values, NextafterStepsThroughEveryHalf) {
  for (const auto& [dtype, infinity] : {std::pair{"f16", 0x7C00}, {"bf16", 0x7F80}}) {
    DenseArray all(test::dense_layout(std::string(dtype) + "[" + std::to_string(infinity + 1) + "]"));
    for (int bits = 0; bits <= infinity; ++bits) {
      all.bytes[2 * bits] = static_cast<std::byte>(bits);
      all.bytes[(2 * bits) + 1] = static_cast<std::byte>(bits >> 8);
    }
    const Numbers ascending = all.values();
    const Numbers lower(ascending.begin(), ascending.end() - 1);
    const Numbers upper(ascending.begin() + 1, ascending.end());
    expect_unary("nextafter(x, inf)", dtype, lower, upper);
    expect_unary("-nextafter(-x, 1)", dtype, upper, lower);
  }
}

TEST(Values, ArithmeticAmongScalarsIsInDouble) {
  expect_values("(x, s: Scalar) -> x * (s + 1 - s)", {{"f32[1]", {3}}, {"f64[]", {1e10}}}, {3});
  expect_values("(x, w) -> prelu(x, w)", {{"f32[1,2,2]", {-1, 1, -1, -2}}, {"f32[2]", {2, 3}}},
                {-2, 1, -3, -6});
}

TEST(Values, ATermScaledByZeroHidesItsNan) {
  const DenseArray one("f32[1,1]", {1});
  const DenseArray not_a_number("f32[1,1]", {kNan});
  const DenseArray zero("f64[]", {0});
  for (const std::string scale : {"0", "s", "s * 2"}) {
    expect_values("(c, a, s: Scalar) -> addmm(c, a, a, beta=" + scale + ")", {not_a_number, one, zero}, {1});
    expect_values("(c, a, s: Scalar) -> addmm(c, a, a, alpha=" + scale + ")", {one, not_a_number, zero}, {1});
  }
  const DenseArray empty("f32[2,0]", {});
  expect_values("(a) -> a @ a.mT", {empty}, {0, 0, 0, 0});
  expect_values("(c, a) -> addmm(c, a, a.mT, beta=2)", {{"f32[]", {3}}, empty}, {6, 6, 6, 6});
}

TEST(Values, TheMatmulFamily) {
  const DenseArray a("i32[2,2]", {1, 2, 3, 4});
  const DenseArray v("i32[2]", {5, 6});
  const DenseArray batch("i32[2,2,2]", {1, 2, 3, 4, 0, 1, 1, 0});
  expect_values("(a) -> mm(a, a)", {a}, {7, 10, 15, 22});
  expect_values("(a, v) -> v @ a", {a, v}, {23, 34});
  expect_values("(a, v) -> addmv(v, a, v, beta=2, alpha=-1)", {a, v}, {-7, -27});
  expect_values("(v) -> dot(v, v)", {v}, {61});
  expect_values("(a, v) -> linear(a, a, v)", {a, v}, {10, 17, 16, 31});
  expect_values("(b, v) -> baddbmm(v, b, b)", {batch, v}, {12, 16, 20, 28, 6, 6, 5, 7});
  expect_values("(b, v) -> addbmm(v, b, b)", {batch, v}, {13, 16, 20, 29});
  expect_values("(v) -> dot(v, v) // 2", {{"i8[2]", {10, 10}}}, {-28});
}

}  // namespace
}  // namespace shapejit::ops
