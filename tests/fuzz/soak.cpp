// Eight threads call random functions under a tiny cache budget, and check every result.
//   shapejit_soak SECONDS [SEED]
// For 0 seconds it runs one brief round.
#include <shapejit/options.hpp>
#include <shapejit/statistics.hpp>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "fuzz/oracle.hpp"
#include "support/usage.hpp"

namespace shapejit::fuzz {
namespace {

constexpr int kThreads = 8;

// A round has new functions and new threads. Its plans come to several times the budget.
struct Round {
  std::size_t trials;
  int calls_of_a_thread;
  int budget_mb;
};
constexpr Round kFullRound{100, 250, 1};
constexpr Round kBriefRound{20, 30, 0};

// Few enough that threads meet on the same plans.
constexpr int kLayoutsOfATrial = 3;

std::vector<Oracle> new_oracles(std::size_t count, Choices& choices, x86::Target target) {
  std::vector<Oracle> oracles;
  while (oracles.size() < count) {
    Oracle oracle(random_trial(choices), target, oracles.size());
    if (oracle.judges_every_result()) oracles.push_back(std::move(oracle));
  }
  return oracles;
}

void run_round(const Round& round, std::uint64_t seed) {
  Choices choices({}, seed);
  const runtime::Overrides overrides = random_overrides(choices);
  const std::vector<Oracle> oracles = new_oracles(round.trials, choices, overrides.machine->target);
  runtime::set_overrides(overrides);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      Choices order({}, (seed * kThreads) + thread);
      for (int call = 0; call < round.calls_of_a_thread; ++call) {
        const std::size_t trial = order.below(order.one_in(2) ? oracles.size() : 4);
        Choices layouts({},
                        (((seed * round.trials) + trial) * kLayoutsOfATrial) + order.below(kLayoutsOfATrial));
        oracles[trial].check(layouts);
        if (thread == 0 && order.one_in(100)) clear_cache();
      }
    });
  }
}

}  // namespace
}  // namespace shapejit::fuzz

int main(int argc, char** argv) {
  namespace fuzz = shapejit::fuzz;
  using Clock = std::chrono::steady_clock;
  char* rest = nullptr;
  const long seconds = argc >= 2 ? std::strtol(argv[1], &rest, 10) : 0;
  if (argc < 2 || argc > 3 || rest == argv[1] || *rest != '\0') {
    std::fputs("usage: shapejit_soak SECONDS [SEED]\n", stderr);
    return 2;
  }
  const std::uint64_t first_seed = argc == 3 ? std::strtoull(argv[2], nullptr, 10) : 1;
  const fuzz::Round round = seconds > 0 ? fuzz::kFullRound : fuzz::kBriefRound;
  shapejit::set_option("cache_mb", round.budget_mb);

  const Clock::time_point start = Clock::now();
  long next_report = 0;
  for (std::uint64_t rounds = 1;; ++rounds) {
    fuzz::run_round(round, first_seed + rounds - 1);
    const long elapsed = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start).count();
    if (elapsed < std::min(next_report, seconds)) continue;
    next_report = elapsed + 60;
    const shapejit::Statistics totals = shapejit::statistics();
    const shapejit::test::Usage usage = shapejit::test::usage();
    std::printf("%ld s: %lu calls checked, %ld compilations, %ld evictions; %.0f MB resident, %ld mappings\n",
                elapsed, rounds * fuzz::kThreads * round.calls_of_a_thread, totals.compilations,
                totals.evictions, usage.resident_mb, usage.mappings);
    std::fflush(stdout);
    if (elapsed >= seconds) return 0;
  }
}
