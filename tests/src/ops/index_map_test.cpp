#include "ops/index_map.hpp"

#include <gmock/gmock.h>

namespace shapejit::ops {
namespace {

TEST(IndexMap, ComposesASliceWithASplit) {
  IndexMap split;  // [6] as [2, 3]
  split.add(0, 0, 3);
  split.add(0, 1);
  const IndexMap map = IndexMap::stepping({14}, 0, 2, 2).then(split);
  EXPECT_THAT(map.strides_along({10}, 2), testing::ElementsAre(60, 20));
  EXPECT_EQ(map.offset_in({10}), 20);
}

TEST(IndexMap, AddsTheStridesOfDimensionsThatShareAnAxis) {
  const IndexMap diagonal = IndexMap::of({4, 4}, [](std::size_t /*dim*/) { return 0; });
  EXPECT_THAT(diagonal.strides_along({4, 1}, 1), testing::ElementsAre(5));
  EXPECT_FALSE(diagonal.is_whole({4, 4}, {4}));
}

TEST(IndexMap, IsWholeIfItOnlyPermutesAndBroadcasts) {
  const Dims shape{3, 1, 5};
  EXPECT_TRUE(IndexMap::shifted(shape, 1).is_whole(shape, {2, 3, 7, 5}));
  EXPECT_FALSE(IndexMap::identity(shape).is_whole(shape, {3, 1, 4}));
  EXPECT_FALSE(IndexMap::stepping(shape, 2, 0, 0).is_whole(shape, {3, 1, 1}));
  EXPECT_FALSE(IndexMap::stepping(shape, 2, 4, -1).is_whole(shape, shape));
}

TEST(IndexMap, HoldsTheMostDimensions) {
  const Dims shape = Dims::filled(kMaxRank, 2);
  const IndexMap reversal = IndexMap::of(shape, [](std::size_t dim) { return kMaxRank - 1 - dim; });
  EXPECT_EQ(reversal.then(reversal), IndexMap::identity(shape));
}

}  // namespace
}  // namespace shapejit::ops
