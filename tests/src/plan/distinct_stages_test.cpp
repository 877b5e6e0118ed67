#include "plan/distinct_stages.hpp"

#include <gmock/gmock.h>

#include <vector>

#include "src/plan/planned.hpp"

namespace shapejit::plan {
namespace {

using ::testing::ElementsAre;

// The number of each stage's distinct one.
std::vector<std::size_t> kinds_of(std::string_view body) {
  const std::string function = "(x, a, b, c) -> " + std::string(body);
  const graph::Schedule schedule = test::ordered_schedule(
      {function, {"f32[16,16]", "f32[16,16]", "f32[16,16]", "f32[16,16]"}}, test::machine_named("Zen3"));
  std::vector<std::size_t> kinds;
  for (const DistinctStages::Instance& each : DistinctStages(schedule).instances)
    kinds.push_back(each.distinct);
  return kinds;
}

TEST(DistinctStages, LayersThatDifferOnlyInTheirBuffersAreOne) {
  EXPECT_THAT(kinds_of("relu(relu(relu(x @ a) @ b) @ c)"), ElementsAre(0, 0, 0));
}

TEST(DistinctStages, AnyOtherDifferenceKeepsThemApart) {
  EXPECT_THAT(kinds_of("((x @ a + 1) @ b + 2) @ c + 1"), ElementsAre(0, 1, 0));
  EXPECT_THAT(kinds_of("x @ a @ b.mT @ c"), ElementsAre(0, 1, 0));
  EXPECT_THAT(kinds_of("((x @ a + c[0]) @ b + c[1]) @ a + c[0]"), ElementsAre(0, 1, 0));
}

TEST(DistinctStages, OneBufferThatIsReadTwiceDiffersFromTwo) {
  EXPECT_THAT(kinds_of("x @ x @ b @ c"), ElementsAre(0, 1, 1));
}

}  // namespace
}  // namespace shapejit::plan
