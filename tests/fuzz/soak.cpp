// Eight threads call random functions under a tiny cache budget, and check every result.
//   shapejit_soak SECONDS [SEED]
// For 0 seconds it runs one brief round.
#include <shapejit/options.hpp>
#include <shapejit/statistics.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "calls/interpreted.hpp"
#include "calls/random_call.hpp"
#include "fuzz/verdict.hpp"
#include "support/usage.hpp"

namespace shapejit::test {
namespace {

constexpr int kThreads = 8;

// A round has new functions and new threads. Its plans come to several times the budget.
struct Round {
  std::size_t cases;
  int calls_of_a_thread;
  int budget_mb;
};
constexpr Round kFullRound{100, 250, 1};
constexpr Round kBriefRound{20, 30, 0};

// Few enough that threads meet on the same plans.
constexpr int kLayoutsOfACase = 3;

bool expects_values(const Case& c) {
  const auto is_unknown = [](const Number& x) { return std::isinf(x.error); };
  return c.refusal().empty() && std::ranges::none_of(c.results(), [&](const Case::Result& result) {
           return std::ranges::any_of(result.stored.elements, is_unknown);
         });
}

std::vector<Case> new_cases(std::size_t count, Random& random, x86::Target target) {
  std::vector<Case> cases;
  while (cases.size() < count) {
    Case c = interpreted(random_call(random), target, random);
    if (expects_values(c)) cases.push_back(std::move(c));
  }
  return cases;
}

// In the case's own layouts, or in one of a few others.
void check_in_some_layout(const Case& c, Random& random) {
  const std::size_t variant = random.below(kLayoutsOfACase);
  if (variant == 0) return check_or_abort(c, random);
  Random layouts(std::hash<std::string>()(c.text()) + variant);
  check_or_abort(
      c.laid_out([&](const Array& x) { return random_layout(layouts, x.dtype, x.shape, Role::kOutput); }),
      random);
}

void run_round(const Round& round, std::uint64_t seed) {
  Random random(seed);
  const runtime::Overrides overrides = random_overrides(random);
  const std::vector<Case> cases = new_cases(round.cases, random, overrides.machine->target);
  runtime::set_overrides(overrides);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread, order = Random(random.bits())]() mutable {
      for (int call = 0; call < round.calls_of_a_thread; ++call) {
        check_in_some_layout(cases[order.below(order.percent(50) ? cases.size() : 4)], order);
        if (thread == 0 && order.percent(1)) clear_cache();
      }
    });
  }
}

}  // namespace
}  // namespace shapejit::test

int main(int argc, char** argv) {
  namespace test = shapejit::test;
  using Clock = std::chrono::steady_clock;
  char* rest = nullptr;
  const long seconds = argc >= 2 ? std::strtol(argv[1], &rest, 10) : 0;
  if (argc < 2 || argc > 3 || rest == argv[1] || *rest != '\0') {
    std::fputs("usage: shapejit_soak SECONDS [SEED]\n", stderr);
    return 2;
  }
  const std::uint64_t first_seed = argc == 3 ? std::strtoull(argv[2], nullptr, 10) : 1;
  const test::Round round = seconds > 0 ? test::kFullRound : test::kBriefRound;
  shapejit::set_option("cache_mb", round.budget_mb);

  const Clock::time_point start = Clock::now();
  long next_report = 0;
  for (std::uint64_t rounds = 1;; ++rounds) {
    test::run_round(round, first_seed + rounds - 1);
    const long elapsed = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start).count();
    if (elapsed < std::min(next_report, seconds)) continue;
    next_report = elapsed + 60;
    const shapejit::Statistics totals = shapejit::statistics();
    const test::Usage usage = test::usage();
    std::printf("%ld s: %lu calls checked, %ld compilations, %ld evictions; %.0f MB resident, %ld mappings\n",
                elapsed, rounds * test::kThreads * round.calls_of_a_thread, totals.compilations,
                totals.evictions, usage.resident_mb, usage.mappings);
    std::fflush(stdout);
    if (elapsed >= seconds) return 0;
  }
}
