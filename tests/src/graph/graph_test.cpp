#include "graph/graph.hpp"

#include <gmock/gmock.h>

#include "ops/operator.hpp"
#include "ops/reduction.hpp"
#include "stages.hpp"

namespace shapejit::graph {
namespace {

TEST(Graph, ListsTheScalarsThatDirectlyScaleAMatmul) {
  const Graph graph =
      text::parse("(a, r: Scalar, s: Scalar, t: Scalar) -> addmm(a, a, a, beta=t, alpha=s + 1) * r");
  EXPECT_THAT(graph.matmul_scales(), ::testing::ElementsAre(3));
}

// Its results are the sum of a row, and the sum of its distances from its mean.
constexpr ops::ReductionRow kTwoSums{
    .form = ops::ReductionRow::Form::kFolds,
    .type = [](const ops::Call& call, const ops::Reduction& /*reduction*/) { return call.dtype(0); },
    .lower =
        [](ir::Builder& /*b*/, const ops::RowArgs& x) {
          return x.sum(x.result == 0 ? x.element() : x.element() - x.mean(x.element()));
        }};

TEST(Graph, TheResultsOfOneOperatorShareAStageAndTheirWork) {
  const ops::Operator op{.schema = ops::overloads_of("amax").front().schema, .row = &kTwoSums};
  GraphBuilder builder;
  const std::vector<ops::Argument> arguments{builder.input("x"), ops::IntList{1}, Scalar(false)};
  const std::vector<ops::Argument> results{builder.add({&op, arguments, 0}),
                                           builder.add({&op, arguments, 1})};
  const Schedule schedule =
      schedule_of(std::move(builder).finish(results), test::dense_layouts({"f32[3,5]"}));
  ASSERT_EQ(schedule.stages.size(), 1U);
  EXPECT_EQ(accesses_of(schedule.stages[0]), "[3, 5]: 0[5, 1] -> 2[1, 0] 1[1, 0]");
  EXPECT_EQ(std::get<Reduction>(schedule.stages[0].body).folds.size(), 2U);
}

}  // namespace
}  // namespace shapejit::graph
