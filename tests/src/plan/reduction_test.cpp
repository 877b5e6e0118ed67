#include <gtest/gtest.h>

#include "src/plan/planned.hpp"

namespace shapejit::plan {
namespace {

// clang-format off
TEST(ReductionPlan, VectorsRunAlongLongRowsAndAcrossShortOnes) {
  test::expect_plans("Zen5", {
      {{"(x) -> sum(x, -1)", {"f32[8,256]"}},
       "1 sweep(s) along rows of 256, in one call"},
      {{"(x) -> sum(x, -1)", {"f32[5000,6]"}},
       "1 sweep(s) across rows of 6, in strips of 304"},
      {{"(x) -> sum(x, 0)", {"f32[500,4096]"}},
       "1 sweep(s) across rows of n, in strips of 256"},
      {{"(x) -> softmax(x, -1)", {"f32[1000,768]"}},
       "3 sweep(s) along rows of n, in strips of 4"},
      {{"(x) -> layer_norm(x, [200])", {"f32[1000,200]"}},
       "3 sweep(s) along rows of 200, in strips of 16"},
      {{"(x) -> sum(x, [0, 2])", {"f32[3,5,100]"}},
       "1 sweep(s) along rows of 3x100, in one call"},
  });
}

TEST(ReductionPlan, AFewVeryLongRowsAreCutIntoChunks) {
  test::expect_plans("Zen5", {
      {{"(x) -> sum(x)", {"f32[1048576]"}},
       "1 sweep(s) along rows of n, in strips of 8; 1 sweep(s) along rows of 128, in strips of 64; along n, in strips of 64"},
      {{"(x) -> amax(x, -1)", {"f32[2,1048576]"}},
       "1 sweep(s) along rows of n, in strips of 16; 1 sweep(s) along rows of 128, in strips of 64; along n, in strips of 64"},
  });
}
// clang-format on

}  // namespace
}  // namespace shapejit::plan
