#include "simulation/makespan.hpp"

#include <gtest/gtest.h>

#include <array>

#include "simulation/calls.hpp"
#include "src/plan/planned.hpp"

namespace shapejit::test {
namespace {

TEST(Simulation, AnOddUnitTakesARoundOfItsOwn) {
  const std::array launches{plan::Launch{.work = plan::Strips{.extent = 33}, .nanoseconds = 33e6}};
  EXPECT_DOUBLE_EQ(simulate(launches, 1, {}).nanoseconds, 33e6);
  EXPECT_DOUBLE_EQ(simulate(launches, 32, {}, {.job = 500, .phase = 0, .share = 10}).nanoseconds, 2e6 + 520);
}

class SimulationOn : public testing::TestWithParam<const char*> {};

INSTANTIATE_TEST_SUITE_P(, SimulationOn, testing::Values("Zen5", "Haswell", "SapphireRapids"),
                         [](const auto& each) { return each.param; });

TEST_P(SimulationOn, ThirtyTwoThreadsStayBusy) {
  const plan::Machine machine = machine_named(GetParam());
  for (const std::string_view kind : kinds_of_call()) {
    // Short attention with few heads has too few queries to share, a few rows too few chunks, and a small
    // image too few cells.
    const bool is_attention = kind.ends_with("attention");
    const double least = is_attention                     ? 0.45
                         : kind.ends_with("down columns") ? 0.6
                         : kind == "convolutions"         ? 0.75
                         : kind.ends_with("few rows")     ? 0.8
                                                          : 0.84;
    double total = 0;
    for (const PlannedCall& call : random_planned_calls(kind, 20, 1, machine)) {
      const double efficiency =
          efficiency_of(simulate(call.launches, 1, machine), simulate(call.launches, 32, machine), 32);
      total += efficiency;
      EXPECT_GE(efficiency, least) << call.spelling();
    }
    EXPECT_GE(total / 20, is_attention ? 0.75 : 0.9) << kind;
  }
}

}  // namespace
}  // namespace shapejit::test
