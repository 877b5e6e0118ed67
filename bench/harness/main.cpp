// Runs one library's methods under Google Benchmark, in any of three ways:
//
//   bench_shapejit [--benchmark_...]                           times the rows that the program has registered
//   bench_mkl [--benchmark_...] matmul f32 16 64 64 64 nn 0    checks and times one job, as for a profiler
//   bench_mkl --serve DESCRIPTOR                               obeys the commands in driver/worker.py

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/program.hpp"
#include "harness/running.hpp"

namespace shapejit::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

void time_one_by_one(benchmark::State& state, const Method& method, Seconds serial_work) {
  while (state.KeepRunning()) {
    if (method.advance) method.advance();
    const auto resume = Clock::now() + serial_work;
    auto start = Clock::now();
    while (start < resume) start = Clock::now();
    method.repeat(1);
    state.SetIterationTime(Seconds(Clock::now() - start).count());
    if (method.advance) method.verify();
  }
}

auto* register_benchmark(const Method& method, Seconds serial_work) {
  const char* name = method.name.c_str();
  if (method.advance || serial_work > Seconds::zero()) {
    return benchmark::RegisterBenchmark(name, time_one_by_one, method, serial_work)->UseManualTime();
  }
  return benchmark::RegisterBenchmark(name, time_back_to_back, method)->UseRealTime();
}

/// Collects the seconds that a call took in each repetition, as fields of a reply.
class SampleReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration) continue;
      fields_ << '\t' << run.real_accumulated_time / static_cast<double>(run.iterations);
    }
  }

  std::string fields() const { return fields_.str(); }

 private:
  std::ostringstream fields_;
};

class Server {
 public:
  explicit Server(int descriptor) : arena_(descriptor) {}

  /// The fields that follow "ok" in the reply to `command`.
  std::string obey(const std::vector<std::string>& command) {
    const std::string& verb = command.at(0);
    if (verb == "describe") return '\t' + describe_library();
    if (verb == "prepare") return start_job(Job(command.begin() + 1, command.end()));
    if (verb == "check") {
      check(find(command.at(1)), arena_);
      return "";
    }
    if (verb == "time") {
      benchmark::ClearRegisteredBenchmarks();
      register_benchmark(find(command.at(1)), Seconds(std::stod(command.at(4))))
          ->Iterations(std::stoll(command.at(2)))
          ->Repetitions(std::stoi(command.at(3)));
      SampleReporter reporter;
      benchmark::RunSpecifiedBenchmarks(&reporter);
      return reporter.fields();
    }
    throw std::invalid_argument("unknown command " + verb);
  }

 private:
  std::string start_job(const Job& job) {
    methods_.clear();
    arena_.reset();
    methods_ = prepare(job, arena_);
    std::string names;
    for (const Method& method : methods_) names += '\t' + method.name;
    return names;
  }

  const Method& find(const std::string& name) const {
    const auto found = std::ranges::find(methods_, name, &Method::name);
    if (found == methods_.end()) throw std::invalid_argument("unknown method " + name);
    return *found;
  }

  Arena arena_;
  Methods methods_;
};

void serve(int descriptor) {
  Server server(descriptor);
  for (std::string line; std::getline(std::cin, line);) {
    std::string reply;
    try {
      reply = "ok" + server.obey(split(line, '\t'));
    } catch (const std::exception& error) {
      reply = std::string("error\t") + error.what();
      std::ranges::replace(reply, '\n', ' ');
    }
    std::cout << reply << '\n' << std::flush;
  }
}

void run_alone(const Job& job) {
  Arena arena(-1);
  const Methods methods = prepare(job, arena);
  if (methods.empty()) throw std::invalid_argument("this library cannot do that job");
  benchmark::ClearRegisteredBenchmarks();
  for (const Method& method : methods) {
    check(method, arena);
    register_benchmark(method, Seconds::zero());
  }
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace shapejit::bench

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() == 2 && arguments[0] == "--serve") {
    shapejit::bench::serve(std::stoi(arguments[1]));
    return 0;
  }
  benchmark::AddCustomContext("library", shapejit::bench::describe_library());
  if (!arguments.empty() && !arguments[0].starts_with('-')) {
    shapejit::bench::run_alone(arguments);
    return 0;
  }
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << argv[0] << ": " << error.what() << '\n';
  return 1;
}
