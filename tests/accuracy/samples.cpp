#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <random>
#include <utility>

#include "measurement.hpp"

namespace shapejit::accuracy {
namespace {

using Arguments = std::pair<double, double>;

template <typename T>
std::vector<Arguments> special_arguments(const Function& function) {
  using Limits = std::numeric_limits<T>;
  constexpr double kOneOverEpsilon = 1 / Limits::epsilon();
  std::vector<double> values;
  for (const double magnitude : std::initializer_list<double>{
           0, Limits::denorm_min(), Limits::min() - Limits::denorm_min(), Limits::min(), 0.5,
           1 - Limits::epsilon() / 2, 1, 1 + Limits::epsilon(), 2, 2.5, 3, 1000, kOneOverEpsilon - 0.5,
           kOneOverEpsilon + 1, 2 * kOneOverEpsilon,
           // The f32 and the f64 that come closest to a multiple of pi / 2.
           sizeof(T) == 4 ? 0x1.f37c8ap95 : 0x1.6ac5b262ca1ffp849, Limits::max(), Limits::infinity(),
           Limits::quiet_NaN()}) {
    values.insert(values.end(), {magnitude, -magnitude});
  }
  std::vector<Arguments> arguments;
  for (const double x : values) {
    for (const double y : std::span(values).first(function.is_unary() ? 1 : values.size()))
      arguments.emplace_back(x, y);
  }
  return arguments;
}

// Draws from a mixture of distributions, each aimed at a place where functions go wrong.
template <typename T>
class Sampler {
 public:
  explicit Sampler(std::int64_t seed) : random_(seed) {}

  Arguments draw(const Function& function) {
    const double x = static_cast<T>(number());
    if (function.is_unary()) return {x, 0};
    switch (below(4)) {
      case 0:
        return {x, sign() * close_to(x)};
      case 1:
        return {x, std::round(uniform() * std::ldexp(1, below(12)))};
      case 2:
        return {x, uniform() * kLogOfSmallest / std::log(std::abs(x))};  // x^y is anywhere in range
      default:
        return {x, number()};
    }
  }

 private:
  using Limits = std::numeric_limits<T>;
  static constexpr double kLn2 = std::numbers::ln2;
  static constexpr double kLogOfLargest = Limits::max_exponent * kLn2;
  static constexpr double kLogOfSmallest = (Limits::min_exponent - Limits::digits) * kLn2;

  int below(int limit) { return static_cast<int>(random_() % limit); }
  double sign() { return below(2) == 0 ? 1 : -1; }
  double uniform() {
    return static_cast<double>(static_cast<std::int64_t>(random_())) * 0x1p-63;
  }  // in [-1, 1]
  double within(int exponent) { return std::ldexp(uniform(), exponent); }
  double close_to(double x) { return x * (1 + within(-below(Limits::digits))); }

  double number() {
    constexpr std::array kLandmarks{1.0,
                                    1.0,
                                    0.5,
                                    2.0,
                                    kLn2 / 2,
                                    kLn2 / 4,
                                    kLogOfLargest,
                                    kLogOfLargest + kLn2,
                                    kLogOfSmallest,
                                    double{Limits::max_exponent},
                                    double{Limits::min()}};
    switch (below(8)) {
      case 0:
        return sign() * std::ldexp(1.5 + uniform() / 2, Limits::max_exponent - 1 - below(exponents()));
      case 1:
        return within(below(128) - 64);
      case 2:
        return sign() * close_to(kLandmarks[below(kLandmarks.size())]);
      case 3:
        return std::round(within(below(44))) * (std::numbers::pi / 2);
      case 4:
        return 1 + within(-below(8));
      case 5:
        return within(below(11));
      default:
        return within(below(6) - 1);
    }
  }

  static int exponents() { return Limits::max_exponent - Limits::min_exponent + Limits::digits; }

  std::mt19937_64 random_;
};

}  // namespace

template <typename T>
void sample(const Function& function, std::int64_t step, Evaluators evaluators, std::span<Worst> worst) {
  std::vector<Arguments> arguments = step == 0 ? special_arguments<T>(function) : std::vector<Arguments>();
  Sampler<T> sampler(step);
  while (step > 0 && arguments.size() < kSamplesInStep) arguments.push_back(sampler.draw(function));

  std::vector<T> xs;
  std::vector<T> ys;
  std::vector<long double> references;
  for (const auto& [x, y] : arguments) {
    xs.push_back(static_cast<T>(x));
    ys.push_back(static_cast<T>(y));
    references.push_back(function.exact(xs.back(), ys.back()).to_long_double());
  }
  std::vector<T> results(xs.size());
  for (std::size_t e = 0; e < evaluators.size(); ++e) {
    evaluators[e].run(xs.data(), ys.data(), results.data(), std::ssize(xs));
    for (std::size_t i = 0; i < xs.size(); ++i) {
      worst[e].consider({error_in_ulp(function, xs[i], ys[i], results[i], references[i]), xs[i], ys[i]});
    }
  }
}

template void sample<float>(const Function&, std::int64_t, Evaluators, std::span<Worst>);
template void sample<double>(const Function&, std::int64_t, Evaluators, std::span<Worst>);

}  // namespace shapejit::accuracy
