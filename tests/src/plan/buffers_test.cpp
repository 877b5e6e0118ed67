#include "plan/buffers.hpp"

#include <gmock/gmock.h>

#include <random>
#include <vector>

namespace shapejit::plan {
namespace {

TEST(Hazards, FollowTheOrderOfReadsAndWrites) {
  const auto rows = [](int buffer, DType dtype = DType::kF32) {
    return graph::Access{.buffer = buffer, .dtype = dtype, .strides = {4, 1, 0}, .is_pointwise = true};
  };
  const graph::Access columns_of_1{.buffer = 1, .strides = {1, 4, 0}, .is_pointwise = true};
  const graph::Access factor{.buffer = 3, .strides = {4, 0, 1}};
  // Inputs 0 to 4, and outputs 5 and 6.
  const graph::Schedule schedule{.stages = {{.extents = {4, 4, 1},
                                             .reads = {rows(0), rows(1), columns_of_1, rows(2, DType::kF16)},
                                             .writes = {rows(5)}},
                                            {.extents = {4, 4, 4},
                                             .reads = {factor, factor, rows(4)},
                                             .writes = {rows(6)},
                                             .body = graph::Product()}}};
  const std::vector<Hazard> hazards = find_hazards(schedule, 5, 2).kinds;
  const auto of_output = [&](std::size_t output) {
    return std::vector(&hazards[5 * output], &hazards[5 * output] + 5);
  };
  using enum Hazard;
  EXPECT_THAT(of_output(0), testing::ElementsAre(kUnlessInPlace, kAlways, kAlways, kAlways, kAlways));
  EXPECT_THAT(of_output(1), testing::ElementsAre(kNone, kNone, kNone, kAlways, kUnlessInPlace));
}

TEST(Hazards, ASliceOfAnInputMayBeReplacedWhereItLies) {
  const auto slice = [](int buffer, std::int64_t offset) {
    return graph::Access{.buffer = buffer, .strides = {1}, .offset = offset, .is_pointwise = true};
  };
  const graph::Schedule schedule{
      .stages = {
          {.extents = {8}, .reads = {slice(0, 1), slice(1, 1), slice(1, 0)}, .writes = {slice(2, 0)}}}};
  const Hazards hazards = find_hazards(schedule, 2, 1);
  EXPECT_THAT(hazards.kinds, testing::ElementsAre(Hazard::kUnlessInPlace, Hazard::kAlways));
  EXPECT_EQ(hazards.anchors[0] - hazards.anchors[2], 4);
}

TEST(Temporaries, ShareBytesOnceTheirLastReaderHasRun) {
  const auto stage = [](int read, int write) { return graph::Stage{.reads = {{read}}, .writes = {{write}}}; };
  const ops::Layout line{DType::kF32, {16}, {1}};
  // From input 0 through three temporaries to output 1.
  const graph::Schedule chain{{line, line, line}, {stage(0, 2), stage(2, 3), stage(3, 4), stage(4, 1)}};
  EXPECT_THAT(place_temporaries(chain, 2).offsets, testing::ElementsAre(0, 64, 0));
}

TEST(Temporaries, SmallOnesLeaveNoGapsBetweenLargeOnes) {
  const auto stage = [](int read, int write) { return graph::Stage{.reads = {{read}}, .writes = {{write}}}; };
  const ops::Layout small{DType::kF32, {16}, {1}};
  const ops::Layout large{DType::kF32, {1024}, {1}};
  const graph::Schedule chain{{small, large, large}, {stage(0, 2), stage(2, 3), stage(3, 4), stage(4, 1)}};
  EXPECT_EQ(place_temporaries(chain, 2).bytes, 2 * 4096);
}

TEST(Temporaries, ThatAreNeededAtOnceNeverOverlap) {
  constexpr int kStages = 500;
  std::minstd_rand random(1);
  graph::Schedule schedule;
  std::vector<int> last_readers;
  for (int i = 0; i < kStages; ++i) {
    const auto earlier = static_cast<int>(random() % (i + 1));
    schedule.temporaries.push_back({DType::kU8, {static_cast<std::int64_t>(1 + random() % 999)}, {1}});
    schedule.stages.push_back({.reads = {{earlier}}, .writes = {{i}}});
    last_readers.push_back(i);
    last_readers[earlier] = i;
  }
  const TemporaryPlaces places = place_temporaries(schedule, 0);
  const auto end_of = [&](int i) { return places.offsets[i] + schedule.temporaries[i].shape[0]; };
  for (int i = 0; i < kStages; ++i) {
    ASSERT_LE(end_of(i), places.bytes);
    for (int other = i + 1; other <= last_readers[i]; ++other)
      ASSERT_TRUE(end_of(i) <= places.offsets[other] || end_of(other) <= places.offsets[i])
          << i << ", " << other;
  }
}

}  // namespace
}  // namespace shapejit::plan
