// Simulates random calls on more threads than the machine has. See docs/threads.md.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <exception>
#include <map>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "simulation/calls.hpp"
#include "simulation/makespan.hpp"
#include "src/plan/planned.hpp"

namespace shapejit::test {
namespace {

constexpr std::array kThreadCounts{8, 16, 32, 64};
constexpr int kJudgedThreads = 32;
constexpr double kTarget = 0.85;

using Arguments = std::map<std::string, std::string>;

struct Outcome {
  double efficiency;
  double packing;  // over that of one thread
  double milliseconds;
  const PlannedCall* call;
};

Arguments parse_arguments(std::span<char*> words) {
  Arguments arguments{
      {"--processor", "Zen5"}, {"--count", "300"}, {"--seed", "1"}, {"--overheads", "1"}, {"--worst", "1"}};
  for (std::size_t i = 0; i < words.size(); i += 2) {
    if (!arguments.contains(words[i]) || i + 1 == words.size()) {
      throw std::invalid_argument(
          "usage: ./dev simulate [--processor NAME] [--count CALLS_OF_EACH_KIND] [--seed SEED]\n"
          "                      [--overheads FACTOR] [--worst CALLS_TO_LIST_OF_EACH_KIND]");
    }
    arguments[words[i]] = words[i + 1];
  }
  return arguments;
}

plan::Machine find_machine(const std::string& name) {
  std::string names;
  for (const Processor& each : processors()) {
    if (each.name == name) return each.machine;
    names += " " + each.name;
  }
  throw std::invalid_argument("the processors are" + names);
}

// The worst first.
std::vector<Outcome> simulate_all(std::span<const PlannedCall> calls, int threads,
                                  const plan::Machine& machine, const ThreadCosts& costs) {
  std::vector<Outcome> outcomes;
  for (const PlannedCall& call : calls) {
    const Simulated alone = simulate(call.launches, 1, machine, costs);
    const Simulated shared = simulate(call.launches, threads, machine, costs);
    outcomes.push_back({efficiency_of(alone, shared, threads),
                        alone.packed_elements > 0 ? shared.packed_elements / alone.packed_elements : 0,
                        alone.nanoseconds / 1e6, &call});
  }
  std::ranges::sort(outcomes, {}, &Outcome::efficiency);
  return outcomes;
}

std::string efficiency_cell(std::span<const Outcome> outcomes) {
  double total = 0;
  for (const Outcome& outcome : outcomes) total += outcome.efficiency;
  return fmt::format("{:.2f} ({:.2f})", total / static_cast<double>(outcomes.size()),
                     outcomes.front().efficiency);
}

// Of the calls that pack anything.
std::string packing_cell(std::span<const Outcome> outcomes) {
  std::vector<double> ratios;
  for (const Outcome& outcome : outcomes) {
    if (outcome.packing > 0) ratios.push_back(outcome.packing);
  }
  if (ratios.empty()) return "";
  return fmt::format("{:.2f} ({:.2f})",
                     std::reduce(ratios.begin(), ratios.end()) / static_cast<double>(ratios.size()),
                     std::ranges::max(ratios));
}

void report(const Arguments& arguments) {
  const plan::Machine machine = find_machine(arguments.at("--processor"));
  const int count = std::max(1, std::stoi(arguments.at("--count")));
  const double factor = std::stod(arguments.at("--overheads"));
  const ThreadCosts usual;
  const ThreadCosts costs{usual.job * factor, usual.phase * factor, usual.share * factor};

  std::string efficiencies =
      "| Efficiency: mean (worst) | 8 threads | 16 | 32 | 64 | Under 0.85 on 32 "
      "|\n|---|---|---|---|---|--:|\n";
  std::string packings =
      "| Packing over one thread's: mean (worst) | 8 threads | 16 | 32 | 64 |\n|---|---|---|---|---|\n";
  std::string worst = "The worst on 32 threads, with their time on one:\n";
  for (const std::string_view kind : kinds_of_call()) {
    const std::vector<PlannedCall> calls =
        random_planned_calls(kind, count, std::stoull(arguments.at("--seed")), machine);
    std::string efficiency_row;
    std::string packing_row;
    std::ptrdiff_t misses = 0;
    for (const int threads : kThreadCounts) {
      const std::vector<Outcome> outcomes = simulate_all(calls, threads, machine, costs);
      efficiency_row += fmt::format(" {} |", efficiency_cell(outcomes));
      if (const std::string cell = packing_cell(outcomes); !cell.empty())
        packing_row += fmt::format(" {} |", cell);
      if (threads != kJudgedThreads) continue;
      misses = std::ranges::count_if(outcomes, [](const Outcome& each) { return each.efficiency < kTarget; });
      for (const Outcome& each :
           std::span(outcomes).first(std::clamp(std::stoi(arguments.at("--worst")), 0, count)))
        worst +=
            fmt::format("{:.2f} {:7.1f} ms  {}\n", each.efficiency, each.milliseconds, each.call->spelling());
    }
    efficiencies += fmt::format("| {} |{} {} |\n", kind, efficiency_row, misses);
    if (!packing_row.empty()) packings += fmt::format("| {} |{}\n", kind, packing_row);
  }
  fmt::print("A simulation, of {} calls of each kind as planned for {}. Nothing was timed.\n\n{}\n{}\n{}",
             count, arguments.at("--processor"), efficiencies, packings, worst);
}

}  // namespace
}  // namespace shapejit::test

int main(int count, char** words) {
  try {
    shapejit::test::report(shapejit::test::parse_arguments(std::span(words, count).subspan(1)));
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
