// What an error bound does not say: exact results, limits and lanes. tests/accuracy checks the bounds.
#include "math/math.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

#include "support/math_evaluator.hpp"

namespace shapejit::math {
namespace {

using ir::Builder;
using ir::Value;
using Build = test::MathEvaluator::Build;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kPi = std::numbers::pi;

Build unary(Value (*function)(Builder&, Value)) {
  return [function](Builder& b, Value x, Value) { return function(b, x); };
}

struct Case {
  double x;
  double y;
  double expected;
};

template <typename T>
std::vector<T> evaluate(const Build& build, const test::MathVariant& variant, const std::vector<T>& x,
                        const std::vector<T>& y) {
  std::vector<T> results(x.size());
  test::MathEvaluator(build, sizeof(T) == 4 ? DType::kF32 : DType::kF64, variant)
      .run(x.data(), y.data(), results.data(), std::ssize(x));
  return results;
}

template <typename T>
bool is_identical(T a, T b) {
  return (std::isnan(a) && std::isnan(b)) || (a == b && std::signbit(a) == std::signbit(b));
}

// On every instruction set. The tolerance is relative, and the sign of a zero counts.
template <typename T>
void expect_in(const char* name, const Build& build, const std::vector<Case>& cases, double tolerance = 0) {
  std::vector<T> x;
  std::vector<T> y;
  for (const Case& c : cases) {
    x.push_back(c.x);
    y.push_back(c.y);
  }
  for (const test::MathVariant& variant : test::math_variants()) {
    const std::vector<T> results = evaluate(build, variant, x, y);
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const T expected = cases[i].expected;
      const bool is_near = std::abs(results[i] - expected) < tolerance * std::abs(expected);
      EXPECT_TRUE(is_identical(results[i], expected) || is_near)
          << std::hexfloat << name << " of " << x[i] << ", " << y[i] << " is " << results[i] << ", not "
          << expected << ", in f" << 8 * sizeof(T) << " on " << variant.name;
    }
  }
}

void expect(const char* name, const Build& build, const std::vector<Case>& cases) {
  expect_in<float>(name, build, cases);
  expect_in<double>(name, build, cases);
}

// Pairs of an argument and its result.
std::vector<Case> pairs(std::initializer_list<std::pair<double, double>> list) {
  std::vector<Case> cases;
  for (const auto& [x, expected] : list) cases.push_back({x, 0, expected});
  return cases;
}

TEST(Math, FamiliarValuesAreExact) {
  expect("exp", unary(exp), pairs({{0, 1}}));
  expect("exp2", unary(exp2), pairs({{0, 1}, {10, 1024}, {-149, 0x1p-149}, {127, 0x1p127}}));
  expect("log2", unary(log2), pairs({{1, 0}, {8, 3}, {0x1p-149, -149}, {0x1p127, 127}}));
  expect("log10", unary(log10),
         pairs({{10, 1}, {100, 2}, {1e3, 3}, {1e4, 4}, {1e5, 5}, {1e6, 6}, {1e10, 10}}));
  expect("rsqrt", unary(rsqrt), pairs({{1, 1}, {4, 0.5}, {0x1p-148, 0x1p74}}));
  expect("sin", unary(sin), pairs({{kPi / 2, 1}, {-kPi / 2, -1}, {1e-20, 1e-20}}));
  expect("cos", unary(cos), pairs({{0, 1}, {1e-10, 1}, {kPi, -1}}));
  expect("acos", unary(acos), pairs({{1, 0}, {0, kPi / 2}, {-1, kPi}}));
  expect("atan", unary(atan), pairs({{1, kPi / 4}, {kInf, kPi / 2}}));
  expect("cosh", unary(cosh), pairs({{0, 1}}));
  expect("tanh", unary(tanh), pairs({{1e-18, 1e-18}, {-0.0, -0.0}, {100, 1}, {-kInf, -1}}));
  expect("erf", unary(erf), pairs({{10, 1}, {-kInf, -1}}));
  expect("erfc", unary(erfc), pairs({{0, 1}, {-kInf, 2}}));
  expect("expm1", unary(expm1), pairs({{-kInf, -1}}));
  expect("sigmoid", unary(sigmoid), pairs({{0, 0.5}}));
  expect("hypot", hypot, {{3, 4, 5}, {0x3p120, 0x4p120, 0x5p120}, {0x3p-149, 0x4p-149, 0x5p-149}});
  expect(
      "atan2", atan2,
      {{0, -1, kPi}, {-0.0, -0.0, -kPi}, {1, 0, kPi / 2}, {kInf, kInf, kPi / 4}, {kInf, -kInf, 3 * kPi / 4}});
}

TEST(Math, ActivationsReachTheirLimits) {
  const auto gated = pairs({{kInf, kInf}, {-kInf, -0.0}, {3e38, 3e38}, {-3e38, -0.0}, {0, 0}, {-0.0, -0.0}});
  expect("silu", unary(silu), gated);
  expect("mish", unary(mish), gated);
  expect("gelu", unary(gelu), gated);
  expect("gelu_tanh", unary(gelu_tanh), gated);
  expect("sigmoid", unary(sigmoid), pairs({{kInf, 1}, {-kInf, 0}}));
  expect("softplus", unary(softplus), pairs({{kInf, kInf}, {-kInf, 0}}));
  expect("log_sigmoid", unary(log_sigmoid), pairs({{kInf, -0.0}, {-kInf, -kInf}}));
  const auto slopes = pairs({{kInf, 1}, {-kInf, -0.0}, {0, 0.5}});
  expect("silu_derivative", unary(silu_derivative), slopes);
  expect("gelu_derivative", unary(gelu_derivative), slopes);
  expect("gelu_tanh_derivative", unary(gelu_tanh_derivative), slopes);
}

TEST(Math, InputsThatBrokeOtherLibraries) {
  expect_in<float>("exp", unary(exp),
                   pairs({{88.7, 3.3259769e38}, {88.73, kInf}, {-100, 3.8e-44}, {kNaN, kNaN}}), 2e-7);
  expect_in<float>("gelu", unary(gelu), pairs({{-5.533906936645508, -8.66541e-8}}), 1e-6);
  expect_in<float>("tanh", unary(tanh), pairs({{1e-8, 1e-8}}));
}

TEST(Math, PowersThatAreFloatsAreExact) {
  std::vector<Case> cases{{2.5, 3, 15.625}, {4, -2, 0.0625}, {2, -149, 0x1p-149}};
  for (int base = 2; base <= 300; ++base) {
    double power = base;
    for (int n = 1; power < 0x1p24; ++n, power *= base) {
      cases.push_back({-1.0 * base, 1.0 * n, n % 2 == 0 ? power : -power});
    }
    cases.push_back({1.0 * base * base, 0.5, 1.0 * base});
  }
  expect("pow", pow, cases);
}

// In each binade, the subnormal ones too.
template <typename T>
void expect_cheap_powers_within_bound() {
  using Limits = std::numeric_limits<T>;
  constexpr long double kBound = 3.5;
  constexpr int kSamples = 200'000;
  constexpr int kLeastExponent = Limits::min_exponent - Limits::digits;
  std::mt19937_64 random(1);
  std::vector<T> x(kSamples);
  for (int i = 0; i < kSamples; ++i)
    x[i] = std::ldexp(std::uniform_real_distribution<T>(1, 2)(random),
                      kLeastExponent + (i % (Limits::max_exponent - kLeastExponent)));
  for (const double y : kCheapExponents) {
    const std::vector<T> exponents(kSamples, static_cast<T>(y));
    std::vector<long double> exact(kSamples);
    std::ranges::transform(x, exact.begin(),
                           [&](long double base) { return std::pow(base, static_cast<long double>(y)); });
    for (const test::MathVariant& variant : test::math_variants()) {
      const Build by_constant = [y](Builder& b, Value base, Value) {
        return pow(b, base, b.constant(base.type(), y));
      };
      const std::vector<T> powers = evaluate(by_constant, variant, x, exponents);
      ASSERT_TRUE(powers == evaluate(pow_as_if_constant, variant, x, exponents))
          << y << " on " << variant.name;
      for (int i = 0; i < kSamples; ++i) {
        const long double unit =
            std::ldexp(1.0L, std::max(std::ilogb(exact[i]) + 1 - Limits::digits, kLeastExponent));
        const auto capped = [](long double value) { return std::min<long double>(value, Limits::max()); };
        ASSERT_LE(std::abs(capped(powers[i]) - capped(exact[i])), kBound * unit)
            << x[i] << " ** " << y << " on " << variant.name;
      }
    }
  }
}

TEST(Math, CheapExponentsHoldTheBoundOfPowAndGiveTheSameBitsAtRunTime) {
  expect_cheap_powers_within_bound<float>();
  expect_cheap_powers_within_bound<double>();
}

TEST(Math, ConstantExponentsKeepTheSpecialValuesOfPow) {
  for (const double y :
       {0.0, 1.0, 2.0, 3.0, -1.0, 0.5, -0.5, 4.0, 5.0, -3.0, 2.5, 1.5, -1.5, -2.0, kInf, kNaN}) {
    std::vector<Case> cases;
    for (const double x : {0.0, -0.0, 1.0, -1.0, 4.0, -4.0, kInf, -kInf, kNaN})
      cases.push_back({x, y, std::pow(x, y)});
    expect("pow", [y](Builder& b, Value x, Value) { return pow(b, x, b.constant(x.type(), y)); }, cases);
  }
}

template <typename T>
void expect_exact_functions_match_libm() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values;
  for (const T x : {T{0}, Limits::denorm_min(), 3 * Limits::denorm_min(), Limits::min(), T{0.1}, T{1},
                    T{1e20}, Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
    values.insert(values.end(), {x, -x});
  }
  std::vector<Case> neighbours;
  std::vector<Case> scalings;
  for (const T x : values) {
    for (const T y : values) neighbours.push_back({x, y, std::nextafter(x, y)});
    for (int n = -2200; n <= 2200; n += 3) scalings.push_back({x, 1.0 * n, std::ldexp(x, n)});
  }
  expect_in<T>("nextafter", nextafter, neighbours);
  expect_in<T>("ldexp", ldexp, scalings);
}

TEST(Math, NextafterAndLdexpMatchLibm) {
  expect_exact_functions_match_libm<float>();
  expect_exact_functions_match_libm<double>();
}

TEST(Math, RareLanesLeaveTheirNeighboursAlone) {
  std::vector<float> usual(64);
  for (std::size_t i = 0; i < usual.size(); ++i) usual[i] = 0.37F * (i + 1);
  for (const Build& build : {unary(sin), unary(cos), unary(tan), unary(log), Build(pow), Build(fmod)}) {
    for (const test::MathVariant& variant : test::math_variants()) {
      const std::vector<float> y(usual.size(), 3);
      const std::vector<float> alone = evaluate(build, variant, usual, y);
      std::vector<float> mixed = usual;
      for (std::size_t i = 0; i < mixed.size(); i += 4) mixed[i] = -3e30F;
      const std::vector<float> beside = evaluate(build, variant, mixed, y);
      for (std::size_t i = 1; i < mixed.size(); i += 2) EXPECT_EQ(alone[i], beside[i]) << i;
    }
  }
}

TEST(Math, F32FunctionsKeepAllTheirLanes) {
  for (const x86::Isa isa : {x86::Isa::kAvx2, x86::Isa::kAvx512}) {
    Builder b(x86::Target{.isa = isa}.features());
    const Value x = b.input(DType::kF32);
    for (const Value result :
         {sin(b, x), tan(b, x), log(b, x), pow(b, x, x), fmod(b, x, x + 1), gelu(b, x)}) {
      b.output(result, DType::kF32);
    }
    EXPECT_FALSE(b.finish().is_wide());
  }
}

}  // namespace
}  // namespace shapejit::math
