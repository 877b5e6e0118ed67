#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "plan/reduction/order.hpp"
#include "src/plan/planned.hpp"

namespace shapejit::plan {
namespace {

using ::testing::ElementsAre;

constexpr x86::Target kAvx512{.isa = x86::Isa::kAvx512};

graph::Schedule ordered(std::string_view text, const std::vector<std::string_view>& operands) {
  return test::ordered_schedule({text, operands}, {kAvx512});
}

std::vector<std::string> stages_of(std::string_view text, const std::vector<std::string_view>& operands) {
  std::vector<std::string> labels;
  for (const graph::Stage& stage : ordered(text, operands).stages) labels.push_back(stage.label);
  return labels;
}

TEST(SumOrder, SumsOfOneLayoutShareAStageWhateverTheirWork) {
  EXPECT_THAT(stages_of("(x, w) -> sum(x, -1), sum(tanh(x) * w, -1)", {"f32[50,12]", "f32[12]"}),
              ElementsAre("sum+tanh+mul+sum"));
}

TEST(SumOrder, ABroadcastAmongTheTermsCostsNoTemporary) {
  EXPECT_THAT(stages_of("(a, b) -> sum(exp(a - b))", {"f32[900,1]", "f32[800]"}), ElementsAre("sub+exp+sum"));
  EXPECT_THAT(stages_of("(a, b) -> sum((a - b)[1:])", {"f32[900,1]", "f32[800]"}), ElementsAre("sub+sum"));
}

TEST(SumOrder, ARowIsOneRunThroughSlicesReshapesAndCatsThatKeepItDense) {
  const auto runs_of = [](std::string_view text) {
    const graph::Schedule schedule = ordered(text, {"f32[50,100,3]", "f32[50,100,3]"});
    EXPECT_THAT(schedule.temporaries, testing::IsEmpty()) << text;
    const graph::Stage& stage = schedule.stages.front();
    const RowOrder order =
        row_order_of(stage, std::get<graph::Reduction>(stage.body), loops_of(stage), kAvx512);
    return std::ranges::count(order.route, false, &Leg::merges);
  };
  EXPECT_EQ(runs_of("(x, y) -> sum((x * y)[1:])"), 1);
  EXPECT_EQ(runs_of("(x, y) -> var(reshape(x + y, [50, 10, 10, 3]), [1, 2, 3])"), 1);
  EXPECT_EQ(runs_of("(x, y) -> sum(cat([x, y * 2]), [1, 2])"), 1);
  EXPECT_EQ(runs_of("(x, y) -> sum((x * y[0, 0])[1:])"), 2);
}

TEST(SumOrder, ASumSharesTheStageOfTheSoftmaxThatItReads) {
  for (const std::string_view x : {"f32[2,50257]", "f32[1,128000]", "f32[5000,12]"})
    EXPECT_THAT(stages_of("(x, y) -> sum(log_softmax(x, -1) * y, -1)", {x, x}), testing::SizeIs(1)) << x;
}

TEST(SumOrder, SamplingIsOneStage) {
  for (const std::string_view x : {"f32[2,50257]", "f32[1,128000]", "f32[64,1000]", "f32[5000,7]"})
    EXPECT_THAT(stages_of("(x, u) -> sum(cumsum(softmax(x, -1), -1) < u, -1)", {x, "f32[1]"}),
                ElementsAre("softmax+cumsum+lt+sum"))
        << x;
}

TEST(SumOrder, AUserThatWouldKeepARowsDimensionsApartGetsAStageOfItsOwn) {
  constexpr std::string_view kText = "(x, w) -> (x - mean(x, [1, 2], keepdim=True)) * w";
  EXPECT_THAT(stages_of(kText, {"f32[4,6,50]", "f32[6,50]"}), ElementsAre("mean+sub+mul"));
  EXPECT_THAT(stages_of(kText, {"f32[4,6,50]", "f32[6,1]"}), ElementsAre("mean", "sub+mul"));
}

TEST(SumOrder, AnEpilogueThatWouldKeepQueriesApartGetsAStageOfItsOwn) {
  constexpr std::string_view kText = "(q, k, y) -> scaled_dot_product_attention(q, k, k) + y";
  EXPECT_THAT(stages_of(kText, {"f32[5,6,32]", "f32[40,32]", "f32[5,6,32]"}), testing::SizeIs(1));
  EXPECT_THAT(stages_of(kText, {"f32[5,6,32]", "f32[40,32]", "f32[6,32]"}),
              ElementsAre("scaled_dot_product_attention", "add"));
}

TEST(SumOrder, AProductKeepsItsOrderWhereAnEpilogueChangesItsLoops) {
  const Machine machine{kAvx512, 48 << 10, 2 << 20, 105 << 20};
  const auto kernel_of = [&](std::string_view text, std::string_view x) {
    const StagePlan plan = test::planned({text, {x, "f32[500,16]", "f32[2,16]"}}, machine);
    return std::get<kernels::Matmul>(plan.steps.front().launch.kernels.back()->kind());
  };
  // Two rows by themselves hide the latency with several sums each, and 4 times 2 rows need only one.
  EXPECT_GT(kernel_of("(x, w, y) -> x @ w + y", "f32[2,500]").tile.ways, 1);
  const kernels::Matmul alone = kernel_of("(x, w, y) -> x @ w", "f32[4,2,500]");
  const kernels::Matmul fused = kernel_of("(x, w, y) -> x @ w + y", "f32[4,2,500]");
  EXPECT_EQ(alone.extent(kernels::kBatch), 1);
  EXPECT_GT(fused.extent(kernels::kBatch), 1);
  EXPECT_EQ(fused.tile.k_round(), alone.tile.k_round());
  EXPECT_EQ(fused.loops[kernels::kK], alone.loops[kernels::kK]);
}

}  // namespace
}  // namespace shapejit::plan
