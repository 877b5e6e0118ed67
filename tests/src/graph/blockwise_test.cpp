#include "graph/blockwise/blockwise.hpp"

#include "stages.hpp"

namespace shapejit::graph {
namespace {

Schedule in_blocks(std::string_view text, const Spellings& inputs) {
  Schedule schedule = schedule_of(text, inputs);
  run_in_blocks(schedule, static_cast<int>(inputs.size() + text::parse(text).outputs().size()), {});
  return schedule;
}

std::int64_t temporary_bytes(const Schedule& schedule) {
  std::int64_t bytes = 0;
  for (const ops::Layout& each : schedule.temporaries)
    bytes += ops::element_count(each.shape) * size_of(each.dtype);
  return bytes;
}

TEST(Blockwise, PairsOfPointsAreNeverAllStored) {
  for (const char* body : {"amin(x @ c.mT, -1)", "amin(x @ c.mT, 0)", "sum(exp(x @ c.mT))",
                           "mean(amin(x @ c.mT, -1))", "d = x @ c.mT; amin(d, -1), sum(d, -1)",
                           "amin(unsqueeze(sum(x * x, -1), 1) - 2 * (x @ c.mT) + sum(c * c, -1), -1)",
                           "n = sum(x * x, -1); amin(unsqueeze(n, 1) - 2 * (x @ x.mT) + n, -1)",
                           "sum(exp(-sum(square(unsqueeze(x, 1) - c), -1)), -1)",
                           "sum(rsqrt(sum(square(unsqueeze(x, 1) - c), -1)))"}) {
    const Schedule schedule =
        in_blocks(fmt::format("(x, c) -> {}", body), {"f32[100000,16]", "f32[10000,16]"});
    EXPECT_LT(temporary_bytes(schedule), 80 << 20) << body;
  }
}

TEST(Blockwise, AChainOfTinyProductsStaysInTheCache) {
  const Schedule schedule =
      in_blocks("(f, p) -> a = f @ p @ f.mT; a - a @ p", {"f64[6,6]", "f64[100000,6,6]"});
  ASSERT_THAT(schedule.runs, testing::SizeIs(1));
  EXPECT_EQ(schedule.runs[0].stages, 3);
  EXPECT_EQ(schedule.runs[0].locals.size(), schedule.temporaries.size());
  EXPECT_LT(temporary_bytes(schedule), Costs().l2_bytes);
}

TEST(Blockwise, WorkThatAllBlocksShareRunsFirst) {
  const Schedule schedule =
      in_blocks("(x, c) -> amin(x @ c.mT + sum(c * c, -1), -1)", {"f32[20000,16]", "f32[4000,16]"});
  ASSERT_THAT(schedule.runs, testing::SizeIs(1));
  EXPECT_EQ(schedule.stages[0].label, "mul+sum");
  EXPECT_EQ(schedule.runs[0].first, 1);
}

TEST(Blockwise, IsLeftAloneWhereItCannotPay) {
  const std::pair<const char*, Spellings> cases[] = {
      {"(x, c) -> amin(x @ c.mT, -1)", {"f32[50,16]", "f32[40,16]"}},
      {"(x, a, b) -> relu(x @ a) @ b", {"f32[128,768]", "f32[768,3072]", "f32[3072,768]"}},
      {"(x) -> y = x @ x; y + y.mT", {"f32[2000,2000]"}},
      {"(x) -> y = log1p(exp(x)); y[1:] - y[:-1]", {"f32[10000000]"}},
  };
  for (const auto& [text, inputs] : cases)
    EXPECT_THAT(in_blocks(text, inputs).runs, testing::IsEmpty()) << text;
}

}  // namespace
}  // namespace shapejit::graph
