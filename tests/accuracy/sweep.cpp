// Every input is run, and every worst case is judged by libm itself. But calling libm 2^32 times would take
// most of the time, so results that are clearly no worse than the worst so far are dismissed first: over a
// run of neighbouring floats, a parabola through three of libm's values stands in for the rest, provided that
// it meets two more of them.
#include <array>
#include <bit>
#include <cmath>
#include <optional>

#include "measurement.hpp"

namespace shapejit::accuracy {
namespace {

constexpr int kBlock = (std::int64_t{1} << 31) / kSweepSteps;  // floats of each sign in a step
constexpr int kRun = 256;
constexpr std::uint32_t kSignBit = 1U << 31U;

using Block = std::array<float, 2 * kBlock>;  // positive inputs, then their negatives

constexpr double kParabolaToleranceUlp = 0.002;
// Covers that tolerance, and evaluating the parabola in f32.
constexpr double kDismissalMarginUlp = 0.05;
// Correct rounding comes this close, so there is nothing to learn below it.
constexpr double kAlwaysDismissedUlp = 0.51;

// Predicts the bits of the result for the i-th float of a run, less `base`. Within a binade, a difference of
// bits is a distance in ULP.
struct Parabola {
  std::uint32_t base;
  float c0, c1, c2;

  float distance(int i, float result) const {
    const auto offset = static_cast<std::int32_t>(std::bit_cast<std::uint32_t>(result) - base);
    const auto t = static_cast<float>(i);
    return std::abs(static_cast<float>(offset) - (c0 + t * (c1 + t * c2)));
  }
};

std::optional<Parabola> fit_parabola(const Function& function, const float* x) {
  constexpr std::array kAt{0, kRun / 2, kRun - 1, kRun / 5, 4 * kRun / 5};  // three to fit, two to check
  std::array<double, kAt.size()> values{};
  values[0] = function.libm(x[0]);
  const auto base = static_cast<float>(values[0]);
  if (std::isnan(base)) return std::nullopt;
  for (std::size_t k = 1; k < kAt.size(); ++k) values[k] = function.libm(x[kAt[k]]);
  const auto base_bits = std::bit_cast<std::uint32_t>(base);
  if (std::ranges::all_of(
          values, [&](double value) { return std::isinf(base) && static_cast<float>(value) == base; })) {
    return Parabola{base_bits, 0, 0, 0};
  }

  const double ulp = ulp_at<float>(std::abs(base));
  for (double& value : values) {
    if (ulp_at<float>(std::abs(value)) != ulp || std::signbit(value) != std::signbit(base))
      return std::nullopt;
    value = (std::abs(value) - std::abs(base)) / ulp;
  }
  const double slope = (values[1] - values[0]) / kAt[1];
  const double c2 = ((values[2] - values[0]) / kAt[2] - slope) / (kAt[2] - kAt[1]);
  const double c1 = slope - c2 * kAt[1];
  for (std::size_t k = 3; k < kAt.size(); ++k) {
    const double predicted = values[0] + kAt[k] * (c1 + kAt[k] * c2);
    if (!(std::abs(predicted - values[k]) <= kParabolaToleranceUlp)) return std::nullopt;
  }
  return Parabola{base_bits, static_cast<float>(values[0]), static_cast<float>(c1), static_cast<float>(c2)};
}

// The references for a run of inputs: a parabola, NaN throughout, or else libm's value for each.
class Run {
 public:
  Run(const Function& function, const float* x)
      : function_(function), x_(x), parabola_(fit_parabola(function, x)) {
    is_undefined_ = !parabola_ && std::isnan(function.libm(x[0])) && std::isnan(function.libm(x[kRun - 1]));
    if (parabola_ || is_undefined_) return;
    for (int i = 0; i < kRun; ++i) {
      references_[i] = function.libm(x[i]);
      inverse_ulps_[i] = 1 / ulp_at<float>(std::abs(references_[i]));
    }
  }

  // Judges the results for this run's inputs or, by the function's symmetry, for their negatives.
  [[gnu::always_inline]] void judge(const float* results, bool mirrored, Worst& worst) const {
    const double sign = mirrored && function_.symmetry == Symmetry::kOdd ? -1 : 1;
    const auto allowed = static_cast<float>(std::max(worst.ulp - kDismissalMarginUlp, kAlwaysDismissedUlp));
    const auto ceiling = static_cast<float>(function_.ceiling);
    const auto judge_suspects = [&](const auto& is_suspect) {
      int suspects = 0;  // counting vectorizes, and searching does not
      for (int i = 0; i < kRun; ++i) suspects += is_suspect(i);
      for (int i = 0; suspects > 0 && i < kRun; ++i) {
        if (!is_suspect(i)) continue;
        const double x = mirrored ? -x_[i] : x_[i];
        worst.consider({error_in_ulp(function_, x, 0, results[i], function_.libm(x)), x});
      }
    };
    const auto is_far = [=](int i, float distance) {
      return !(distance <= allowed) | !(std::abs(results[i]) <= ceiling);
    };

    if (parabola_) {
      Parabola parabola = *parabola_;
      if (sign < 0) parabola.base ^= kSignBit;
      judge_suspects([=](int i) { return is_far(i, parabola.distance(i, results[i])); });
    } else if (is_undefined_) {
      judge_suspects([=](int i) { return !std::isnan(results[i]); });
    } else {
      judge_suspects([=, this](int i) {
        return is_far(i, static_cast<float>(std::abs(results[i] - sign * references_[i]) * inverse_ulps_[i]));
      });
    }
  }

 private:
  const Function& function_;
  const float* x_;
  std::optional<Parabola> parabola_;
  bool is_undefined_ = false;
  std::array<double, kRun> references_;
  std::array<double, kRun> inverse_ulps_;
};

// Clang 19 does not emit a constructor that only cloned functions call, so the Run comes from outside.
[[gnu::target_clones("avx2", "default")]]
void judge_run(const Run& run, const float* results, bool mirrored, Worst& worst) {
  run.judge(results, mirrored, worst);
}

void judge_block(const Function& function, const Block& x, std::span<const Block> results,
                 std::span<Worst> worst) {
  const bool is_symmetric = function.symmetry != Symmetry::kNone;
  for (int i = 0; i < (is_symmetric ? kBlock : 2 * kBlock); i += kRun) {
    const Run run(function, &x[i]);
    for (std::size_t e = 0; e < results.size(); ++e) {
      judge_run(run, &results[e][i], false, worst[e]);
      if (is_symmetric) judge_run(run, &results[e][kBlock + i], true, worst[e]);
    }
  }
}

}  // namespace

void sweep(const Function& function, std::int64_t step, Evaluators evaluators, std::span<Worst> worst) {
  constexpr std::int64_t kStride = 162013;  // odd, and near kSweepSteps over the golden ratio
  const auto first = static_cast<std::uint32_t>(step * kStride % kSweepSteps * kBlock);
  static Block x;
  static std::vector<Block> results;
  for (std::uint32_t i = 0; i < kBlock; ++i) {
    x[i] = std::bit_cast<float>(first + i);
    x[kBlock + i] = std::bit_cast<float>((first + i) | kSignBit);
  }
  results.resize(evaluators.size());
  for (std::size_t e = 0; e < evaluators.size(); ++e)
    evaluators[e].run(x.data(), x.data(), results[e].data(), x.size());

  judge_block(function, x, results, worst);
}

}  // namespace shapejit::accuracy
