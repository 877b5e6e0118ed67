#include <fmt/format.h>
#include <shapejit/options.hpp>

#include <algorithm>
#include <chrono>
#include <vector>

#include "cli/problem.hpp"

namespace shapejit::cli {
namespace {

// Positive, so that log, sqrt and pow are timed on their usual path and not on NaNs.
constexpr Interval kTimedValues{0.125, 1};
constexpr double kBatchSeconds = 0.01;  // dwarfs reading the clock and waking threads
constexpr double kBudgetSeconds = 0.3;  // for one figure
constexpr std::size_t kMinSamples = 5;

template <class Work>
double seconds_for(std::int64_t repeats, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  for (std::int64_t i = 0; i < repeats; ++i) work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

template <class Work>
double seconds_each(const Work& work) {
  std::int64_t repeats = 1;
  while (seconds_for(repeats, work) < kBatchSeconds) repeats *= 2;
  std::vector<double> samples;
  for (double spent = 0; spent < kBudgetSeconds || samples.size() < kMinSamples; spent += samples.back()) {
    samples.push_back(seconds_for(repeats, work));
  }
  return median(samples) / static_cast<double>(repeats);
}

}  // namespace

CallTimes measure(const Problem& problem) {
  std::vector<double> compilations;
  while (compilations.size() < kMinSamples) {
    clear_cache();
    compilations.push_back(seconds_for(1, [&] { problem.specialize(); }));
  }
  const Kernel kernel = problem.specialize();
  const Operands operands(problem, kTimedValues);
  operands.call(problem.function);
  return {.compile = median(compilations),
          .call = seconds_each([&] { operands.call(problem.function); }),
          .run = seconds_each([&] { operands.run(kernel); })};
}

Timings measure_stages(const Problem& problem) {
  constexpr int kMostRuns = 1000;  // which keeps the trace small
  set_option("trace", "on");
  const Kernel kernel = problem.specialize();
  const Operands operands(problem, kTimedValues);
  const auto run_for = [&](double seconds) {
    for (int runs = 0; runs < kMostRuns && seconds > 0; ++runs)
      seconds -= seconds_for(1, [&] { operands.run(kernel); });
    return take_timings();
  };
  run_for(kBatchSeconds);  // to warm the caches and wake the threads
  const Timings timings = run_for(kBudgetSeconds);
  set_option("trace", "off");
  return timings;
}

std::string duration_text(double seconds) {
  double value = seconds * 1e9;
  const char* unit = "ns";
  for (const char* larger : {"us", "ms", "s"}) {
    if (value < 999.5) break;
    value /= 1000;
    unit = larger;
  }
  return fmt::format("{:.3g} {}", value, unit);
}

}  // namespace shapejit::cli
