#include "plan/loops.hpp"

#include <gmock/gmock.h>

#include <vector>

namespace shapejit::plan {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// The operands are f32, their strides count elements, and the last of them leads.
Loops collapsed(const std::vector<std::int64_t>& extents,
                const std::vector<std::vector<std::int64_t>>& strides) {
  graph::Stage stage{.extents = extents};
  for (const auto& each : strides) stage.reads.push_back({.strides = each});
  return collapse(loops_of(stage), static_cast<int>(strides.size()) - 1);
}

TEST(Collapse, UnitDimensionsGoWhereverTheyStandAndWhateverTheirStrides) {
  const Loops loops = collapsed({1, 4, 1, 8}, {{-7, 8, std::int64_t{1} << 62, 1}, {32, 8, 8, 1}});
  EXPECT_THAT(loops.extents, ElementsAre(32));
  EXPECT_THAT(loops.operands[0].strides, ElementsAre(4));
}

TEST(Collapse, OneElementNeedsNoLoop) { EXPECT_THAT(collapsed({1, 1}, {{1, 1}}).extents, IsEmpty()); }

TEST(Collapse, DimensionsMergeOnlyWhereEveryOperandRunsOn) {
  const Loops loops = collapsed({2, 3, 4, 5}, {{0, 0, 5, 1}, {60, 20, 5, 1}});
  EXPECT_THAT(loops.extents, ElementsAre(6, 20));
  EXPECT_THAT(loops.operands[0].strides, ElementsAre(0, 4));
  EXPECT_THAT(collapsed({4, 5}, {{6, 1}, {5, 1}}).extents, ElementsAre(4, 5));
}

TEST(Collapse, OperandsThatArePermutedAlikeGiveOneFlatLoop) {
  EXPECT_THAT(collapsed({2, 3, 4}, {{1, 8, 2}, {1, 8, 2}}).extents, ElementsAre(24));
}

TEST(Collapse, ALoopChangesIfADimensionInItDoes) {
  const Loops loops = collapse({{2, {3, true}, 5}, {{.strides = {100, 20, 4}}}}, 0);
  EXPECT_THAT(loops.extents, ElementsAre(2, 15));
  EXPECT_FALSE(loops.extents[0].changes);
  EXPECT_TRUE(loops.extents[1].changes);
}

TEST(Collapse, TheLeaderOrdersTheLoops) {
  const Loops loops = collapsed({3, 5}, {{5, 1}, {1, 3}});
  EXPECT_THAT(loops.extents, ElementsAre(5, 3));
  EXPECT_THAT(loops.operands[0].strides, ElementsAre(4, 20));
}

TEST(Collapse, AReversedLeaderIsWalkedForwardFromItsLastElement) {
  const Loops loops = collapsed({10}, {{1}, {-1}});
  EXPECT_THAT(loops.operands[0].strides, ElementsAre(-4));
  EXPECT_EQ(loops.operands[0].offset, 36);
  EXPECT_THAT(loops.operands[1].strides, ElementsAre(4));
  EXPECT_EQ(loops.operands[1].offset, -36);
}

}  // namespace
}  // namespace shapejit::plan
