#include <gtest/gtest.h>

#include "src/plan/planned.hpp"

namespace shapejit::plan {
namespace {

// clang-format off
TEST(ElementwisePlan, VectorsFollowTheLayout) {
  test::expect_plans("Zen5", {
      {{"(x, y) -> x + y", {"f32[1,1,4,8]", "f32[4,8]"}},
       "along 32, in one call"},
      {{"(x, y) -> x + y", {"f32[16,100]", "f32[100]"}},
       "along 16x100, in one call"},
      {{"(x, y) -> x + y", {"f32[500,3]", "f32[3]"}},
       "flat 500x3, in one call"},
      {{"(x, y) -> x + y", {"f32[300,2,3]", "f32[300,1,3]"}},
       "flat items 300x2x3, in one call"},
      {{"(x, y) -> x + y.mT", {"f32[64,48]", "f32[48,64]"}},
       "transposed 64x48, in one call"},
      {{"(x, y) -> x + y", {"u8[1000]", "u8[1000]"}},
       "dense along 1000, in one call"},
  });
}

TEST(ElementwisePlan, LargeWorkGoesInStripsOfWholeLines) {
  test::expect_plans("Zen5", {
      {{"(x, y) -> x + y", {"f32[1000,1000]", "f32[1000,1000]"}},
       "along n, in strips of 64"},
      {{"(x, y) -> x + y", {"f32[1000,1000]", "f32[1000]"}},
       "along nx1000, in strips of 1"},
      {{"(x, y) -> x + y", {"f32[4,100000]", "f32[100000]"}},
       "along n, in strips of 64"},
      {{"(x, y) -> x + y", {"f32[1000000,3]", "f32[3]"}},
       "flat nx3, in strips of 16"},
      {{"(x, y) -> x + y", {"f32[20000000]", "f32[20000000]"}},
       "along n past the caches, in strips of 64"},
  });
}

TEST(ElementwisePlan, SkylakeNeverBypassesItsCaches) {
  test::expect_plans("Skylake", {
      {{"(x, y) -> x + y", {"f32[20000000]", "f32[20000000]"}},
       "along n, in strips of 64"},
  });
}
// clang-format on

bool asks_for_threads(const test::Spelled& call, std::string_view processor) {
  const StagePlan plan = test::planned(call, test::machine_named(processor));
  return plan.steps.front().launch.nanoseconds >= kMinParallelNanoseconds;
}

TEST(ElementwisePlan, WorkOnNumbersAloneAsksForNoThreads) {
  EXPECT_FALSE(asks_for_threads({"(x, s) -> floor_divide(x, s)", {"u16[80000]", "u16[]"}}, "Skylake"));
  EXPECT_FALSE(asks_for_threads({"(x, s) -> x * erf(s)", {"f32[50000]", "f32[]"}}, "Skylake"));
  EXPECT_TRUE(asks_for_threads({"(x, s) -> erf(x) * s", {"f32[50000]", "f32[]"}}, "Skylake"));
}

TEST(ElementwisePlan, AFastCoreTakesMoreLightWorkAlone) {
  const test::Spelled sum{"(x, y) -> x + y", {"f32[60000]", "f32[60000]"}};
  EXPECT_TRUE(asks_for_threads(sum, "Skylake"));
  EXPECT_FALSE(asks_for_threads(sum, "Zen5"));
  EXPECT_TRUE(asks_for_threads({"(x, y) -> x / y", sum.inputs}, "Zen5"));
  EXPECT_TRUE(asks_for_threads({"(x, y) -> x + y.mT", {"f32[300,200]", "f32[200,300]"}}, "Zen5"));
}

}  // namespace
}  // namespace shapejit::plan
