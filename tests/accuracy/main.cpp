#include <getopt.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "measurement.hpp"
#include "page.hpp"
#include "progress.hpp"

namespace shapejit::accuracy {
namespace {

constexpr const char* kUsage =
    R"(usage: shapejit_accuracy [--quick | --publish] [--seconds N] [--state FILE] [FUNCTION...]

Measures the math functions' worst errors on AVX2 and AVX-512, and prints them as the table
of docs/accuracy.md. Unary f32 functions get all 2^32 inputs; the rest get seeded samples.

  --quick       a few samples of everything, on the interpreter too, with no state
  --publish     put the table in docs/accuracy.md, once every function is finished and within bounds
  --seconds N   stop after about N seconds; the next run goes on from there
  --state FILE  where progress is kept (default: accuracy.state beside this program)

Exit status: 0 within bounds, 1 past a bound, 2 bad usage, 3 not finished.
)";

enum Status { kWithinBounds, kPastBound, kBadUsage, kUnfinished };

constexpr std::int64_t kSampleSteps = 1 + 500'000 / kSamplesInStep;
constexpr std::int64_t kQuickSampleSteps = 1 + 2'000 / kSamplesInStep;
constexpr std::int64_t kQuickSweepSteps = 4;
// Each measurement in turn gets this share of its steps, so that a fault anywhere shows early.
constexpr std::int64_t kRounds = 2000;
constexpr std::chrono::seconds kSaveInterval{10};

struct Options {
  bool quick = false;
  bool publish = false;
  bool help = false;
  double seconds = INFINITY;
  std::string state;
  std::vector<Function> functions;
};

Options parse_options(int argc, char** argv) {
  const std::array<option, 6> known{{{"quick", 0, nullptr, 'q'},
                                     {"publish", 0, nullptr, 'p'},
                                     {"seconds", 1, nullptr, 's'},
                                     {"state", 1, nullptr, 'f'},
                                     {"help", 0, nullptr, 'h'},
                                     {}}};
  const std::string program = argv[0];
  Options options{.state = program.substr(0, program.rfind('/') + 1) + "accuracy.state"};
  for (int flag = 0; (flag = getopt_long(argc, argv, "h", known.data(), nullptr)) != -1;) {
    char* end = nullptr;
    switch (flag) {
      case 'q':
        options.quick = true;
        break;
      case 'p':
        options.publish = true;
        break;
      case 'h':
        options.help = true;
        break;
      case 'f':
        options.state = optarg;
        break;
      case 's':
        options.seconds = std::strtod(optarg, &end);
        if (*end != 0 || !(options.seconds > 0))
          throw std::runtime_error("--seconds takes a positive number");
        break;
      default:
        throw std::runtime_error("see --help");
    }
  }
  for (const std::string name : std::span(argv + optind, argv + argc)) {
    const auto found = std::ranges::find(all_functions(), name, &Function::name);
    if (found == all_functions().end())
      throw std::runtime_error("no function is named " + name + "; see docs/accuracy.md");
    options.functions.push_back(*found);
  }
  if (options.publish && (options.quick || !options.functions.empty()))
    throw std::runtime_error("--publish takes the whole measurement of every function");
  if (options.functions.empty()) options.functions.assign(all_functions().begin(), all_functions().end());
  return options;
}

// One function in one dtype, on each instruction set.
class Measurement {
 public:
  Measurement(const Function& function, DType dtype, Variants variants, bool quick, ProgressByName& all)
      : function_(function), dtype_(dtype), progress_(all[name()]) {
    for (const test::MathVariant& variant : variants) {
      const test::MathEvaluator evaluator(function.build, dtype, variant);
      if (evaluators_.empty() || !evaluator.repeats(evaluators_.back())) evaluators_.push_back(evaluator);
    }
    const bool is_swept = dtype == DType::kF32 && function.is_unary();
    sample_steps_ = quick || is_swept ? kQuickSampleSteps : kSampleSteps;
    steps_ = sample_steps_ + (is_swept ? (quick ? kQuickSweepSteps : kSweepSteps) : 0);
    const std::uint64_t now = quick ? 0 : fingerprint();
    if (progress_.fingerprint != now || progress_.worst.size() != evaluators_.size()) {
      progress_ = {.fingerprint = now, .worst = std::vector<Worst>(evaluators_.size())};
    }
  }

  std::string name() const { return std::string(function_.name) + "." + std::string(name_of(dtype_)); }
  const Function& function() const { return function_; }
  const std::vector<Worst>& worst() const { return progress_.worst; }
  std::string_view variant_name(std::size_t index) const { return evaluators_[index].variant().name; }
  double share_done() const { return static_cast<double>(progress_.steps) / static_cast<double>(steps_); }

  void step() {
    const auto measure =
        progress_.steps >= sample_steps_ ? sweep : (dtype_ == DType::kF32 ? sample<float> : sample<double>);
    measure(function_, progress_.steps - (measure == sweep ? sample_steps_ : 0), evaluators_,
            progress_.worst);
    ++progress_.steps;
  }

 private:
  std::uint64_t fingerprint() const {
    return dtype_ == DType::kF32 ? fingerprint<float>() : fingerprint<double>();
  }

  // Hashes the results for magnitudes from 2^-32 to 2^32, of both signs. NaN payloads may vary.
  template <typename T>
  std::uint64_t fingerprint() const {
    constexpr int kCount = 1 << 14;
    std::vector<T> x(kCount);
    std::vector<T> y(kCount);
    std::vector<T> results(kCount);
    for (int i = 0; i < kCount; ++i) {
      x[i] = static_cast<T>(std::exp2(64.0 * i / kCount - 32) * (i % 2 == 0 ? 1 : -1));
      y[i] = static_cast<T>(8 * std::sin(i));
    }
    std::uint64_t hash = 0;
    for (const test::MathEvaluator& evaluator : evaluators_) {
      evaluator.run(x.data(), y.data(), results.data(), kCount);
      for (const double result : results)
        hash = hash * 31 + (std::isnan(result) ? 0 : std::hash<double>{}(result));
    }
    return hash;
  }

  const Function& function_;
  DType dtype_;
  Progress& progress_;
  std::vector<test::MathEvaluator> evaluators_;
  std::int64_t sample_steps_;
  std::int64_t steps_;
};

// The measurements come in pairs, f32 and f64. A cell has the worst of the instruction sets.
std::string table_of(std::span<const Measurement> measurements, Variants variants) {
  const auto worst = [&](std::size_t i) {
    return std::ranges::max(measurements[i].worst(), {}, &Worst::ulp);
  };
  std::vector<Row> rows;
  for (std::size_t i = 0; i < measurements.size(); i += 2)
    rows.push_back({&measurements[i].function(), worst(i), worst(i + 1)});
  return table_text(rows, variants);
}

Status judge(std::span<const Measurement> measurements) {
  const double done = std::ranges::min_element(measurements, {}, &Measurement::share_done)->share_done();
  if (done < 1)
    std::fprintf(stderr, "not finished: at least %.1f%% of each measurement is done\n", 100 * done);
  Status status = done < 1 ? kUnfinished : kWithinBounds;
  for (const Measurement& measurement : measurements) {
    for (std::size_t i = 0; i < measurement.worst().size(); ++i) {
      const Worst& worst = measurement.worst()[i];
      if (worst.ulp <= measurement.function().bound) continue;
      std::fprintf(stderr, "%s on %s is off by %g ULP at %s\n", measurement.name().c_str(),
                   std::string(measurement.variant_name(i)).c_str(), worst.ulp,
                   input_text(measurement.function(), worst).c_str());
      status = kPastBound;
    }
  }
  return status;
}

Status measure(const Options& options) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  const auto has_time = [&] {
    return std::chrono::duration<double>(Clock::now() - start).count() < options.seconds;
  };

  std::vector<test::MathVariant> variants = test::math_variants();
  // The interpreter would take days over the sweep, and it runs the same programs as AVX2.
  if (!options.quick && variants.size() > 1) variants.erase(variants.begin());
  ProgressByName all = options.quick ? ProgressByName() : load_progress(options.state);
  std::vector<Measurement> measurements;
  for (const Function& function : options.functions) {
    for (const DType dtype : {DType::kF32, DType::kF64})
      measurements.emplace_back(function, dtype, variants, options.quick, all);
  }

  Clock::time_point saved = start;
  for (std::int64_t round = 1; round <= kRounds && has_time(); ++round) {
    for (Measurement& measurement : measurements) {
      while (measurement.share_done() < static_cast<double>(round) / kRounds && has_time())
        measurement.step();
    }
    if (!options.quick && Clock::now() - saved > kSaveInterval) {
      save_progress(all, options.state);
      saved = Clock::now();
    }
  }
  if (!options.quick) save_progress(all, options.state);
  const std::string table = table_of(measurements, variants);
  std::fputs(table.c_str(), stdout);
  const Status status = judge(measurements);
  if (options.publish && status == kWithinBounds) publish(table, SHAPEJIT_SOURCE_DIR "/docs/accuracy.md");
  return status;
}

}  // namespace
}  // namespace shapejit::accuracy

int main(int argc, char** argv) {
  namespace accuracy = shapejit::accuracy;
  try {
    const accuracy::Options options = accuracy::parse_options(argc, argv);
    if (!options.help) return accuracy::measure(options);
    std::fputs(accuracy::kUsage, stdout);
    return 0;
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr, "shapejit_accuracy: %s\n", error.what());
    return accuracy::kBadUsage;
  }
}
