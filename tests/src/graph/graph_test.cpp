#include "graph/graph.hpp"

#include <gmock/gmock.h>

#include "stages.hpp"

namespace shapejit::graph {
namespace {

TEST(Graph, ListsTheScalarsThatDirectlyScaleAMatmul) {
  const Graph graph =
      text::parse("(a, r: Scalar, s: Scalar, t: Scalar) -> addmm(a, a, a, beta=t, alpha=s + 1) * r");
  EXPECT_THAT(graph.matmul_scales(), ::testing::ElementsAre(3));
}

TEST(Graph, TheResultsOfOneOperatorShareAStageAndTheirWork) {
  const Schedule schedule = schedule_of("(x) -> min(x, 1)", {"f32[3,5]"});
  ASSERT_EQ(schedule.stages.size(), 1U);
  EXPECT_EQ(schedule.stages[0].writes.size(), 2U);
  EXPECT_EQ(std::get<Reduction>(schedule.stages[0].body).folds.size(), 2U);
}

TEST(Graph, ALongSearchPassesOverItsRowInOneStage) {
  for (const char* text : {"(x) -> argmax(x)", "(x) -> argmax(x * x)"}) {
    const auto is_long = [](const Stage& stage) { return ops::element_count(stage.extents) > 10'000; };
    EXPECT_EQ(std::ranges::count_if(schedule_of(text, {"f32[1000003]"}).stages, is_long), 1) << text;
  }
}

}  // namespace
}  // namespace shapejit::graph
