#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>

#include "kernels/matmul/alike_parts.hpp"
#include "plan/contraction/grid/footprint.hpp"
#include "src/plan/planned.hpp"

namespace shapejit::plan {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

// clang-format off
TEST(GridPlan, EachKindOfWindowHasItsTileOnZen5) {
  test::expect_plans("Zen5", {
      {{"(x, w) -> conv2d(x, w, padding=1)", {"f32[1,256,14,14]", "f32[256,256,3,3]"}},
       "grid 1x14x32, packs B, 112 cells that the runner clips"},
      {{"(x, w) -> conv2d(x, w, padding=1, groups=96)", {"f32[1,96,56,56]", "f32[96,1,3,3]"}},
       "grid 5x1x56 sliding, 48 cells"},
      {{"(x, w) -> conv2d(permute(x, [0, 3, 1, 2]), w, padding=1, groups=32)", {"f32[1,28,28,128]", "f32[128,4,3,3]"}},
       "grid 4x14x4 sharing lanes sliding, packs B, 28 cells that the runner clips"},
      {{"(x, w) -> conv1d(x, w, padding=512)", {"f32[1,1,100000]", "f32[1,1,1025]"}},
       "grid 1x1x128, 194 cells; grid 1x1x1, 512 cells that the runner clips; grid 1x1x1, 512 cells that the runner clips"},
      {{"(x) -> max_pool2d(permute(x, [0, 3, 1, 2]), 3, 2, 1)", {"f32[1,112,112,64]"}},
       "grid 3x2x64 sliding, 35 cells"},
  });
}

TEST(GridPlan, TakesOnlyWhatIsNoBatchOfMatrixProducts) {
  test::expect_plans("Zen5", {
      {{"(x, w) -> conv2d(x, w)", {"f32[1,256,14,14]", "f32[512,256,1,1]"}},
       "outer 5x80, packs B, B whole, 1 pass(es)"},
      {{R"((a, b) -> einsum("dcea,be->dcba", [a, b]))", {"f64[56,56,64,64]", "f64[56,64]"}},
       "outer 6x32, in strips of 1"},
      {{R"((a, b) -> einsum("ijkl,nkl->nij", [a, b]))", {"f64[3,3,3,3]", "f64[100000,3,3]"}},
       "outer 9x16, B whole, 1 pass(es)"},
      {{R"((a, b) -> einsum("dabfe,fc->edcba", [a, b]))", {"f32[24,32,24,24,32]", "f32[24,24]"}},
       "grid 1x12x32, packs A, packs B, 4608 cells"},
      {{R"((a, b) -> einsum("fbea,cedf->dcba", [a, b]))", {"f64[32,28,28,32]", "f64[28,28,28,32]"}},
       "grid 1x6x32, 2352 cells"},
      {{R"((a, b) -> einsum("acd,bdc->ab", [a, b]))", {"f64[104,168,224]", "f64[128,224,168]"}},
       "grid 1x13x16, packs B, 1344 cells; grid 1x3x64, 18 cells"},
  });
}
// clang-format on

TEST(GridPlan, OnlyPartsAtTheEdgesNeedCodeOfTheirOwn) {
  const ir::Window window{.axis = 0, .tap = 1, .first = 1, .end = 1'000'000'001};
  const std::array<kernels::Parts, 1> parts{{{100'000'000, 10}}};
  EXPECT_THAT(kernels::find_alike_parts(parts, &window, 3),
              ElementsAre(FieldsAre(0, 1, 10), FieldsAre(10, 99'999'998, 10), FieldsAre(999'999'990, 1, 10)));
}

TEST(GridPlan, PartsThatMissTheSameDilatedTapAreAlike) {
  const ir::Window window{.axis = 0, .tap = 1, .dilation = 50, .first = 50, .end = 250};
  const std::array<kernels::Parts, 1> parts{{{20, 10}}};
  EXPECT_THAT(kernels::find_alike_parts(parts, &window, 3),
              ElementsAre(FieldsAre(0, 5, 10), FieldsAre(50, 10, 10), FieldsAre(150, 5, 10)));
}

TEST(GridFootprint, CountsWhatAWindowOverlapsOnce) {
  // Rows of 1,024 floats: their index, the columns, and three taps down the rows.
  const Summation work{.loops = {{64, 1024, 3}, {{0, DType::kF32, {4096, 4, 4096}}}}, .kept = 2};
  const Footprints footprints(work);
  Box box = box_of_one_result(work);
  box[0] = 8;
  box[1] = 32;
  EXPECT_THAT(footprints.of(0, box), FieldsAre(20, 10, 4096));
  EXPECT_EQ(footprints.sets_of(0, box, 4096), 2);
}

}  // namespace
}  // namespace shapejit::plan
