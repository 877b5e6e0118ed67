#include <gtest/gtest.h>

#include "src/plan/planned.hpp"

namespace shapejit::plan {
namespace {

// clang-format off
TEST(ContractionPlan, EachRegimeHasItsStrategyOnZen5) {
  test::expect_plans("Zen5", {
      {{"(a, b) -> a @ b", {"f32[4096,2,2]", "f32[4096,2,2]"}},
       "4 matrices across lanes, in one call"},
      {{"(a, b) -> a @ b", {"f32[13,9]", "f32[9,16]"}},
       "outer 13x16, in one call"},
      {{"(a, b) -> a @ b", {"f32[2560,16,16]", "f32[2560,16,16]"}},
       "outer 16x16, in strips of 1"},
      {{"(a, b) -> a @ b.mT", {"f32[1,768]", "f32[3072,768]"}},
       "dot 1x8, B whole, 1 pass(es)"},
      {{"(a, b) -> a @ b", {"f32[1,768]", "f32[768,3072]"}},
       "outer 1x256, B whole, 3 pass(es) in 3 chunks"},
      {{"(a, b) -> a @ b", {"f32[1,4096]", "f32[4096,4096]"}},
       "outer 1x256, B streamed, 512 pass(es) in 25 chunks"},
      {{"(a, b) -> a @ b", {"f32[8,768]", "f32[768,3072]"}},
       "outer 4x96, B streamed, 6 pass(es)"},
      {{"(a, b) -> a @ b.mT", {"f32[12,128,64]", "f32[12,128,64]"}},
       "outer 6x64, packs B, in strips of 1"},
      {{"(a, b) -> a @ b", {"f32[2000,2000]", "f32[2000,2000]"}},
       "outer 5x80, packs B, B blocked, 2 pass(es)"},
      {{"(a, b) -> a @ b", {"bf16[512,768]", "bf16[768,768]"}},
       "outer 4x96 of pairs, packs B, B blocked, 1 pass(es)"},
  });
}

TEST(ContractionPlan, EachRegimeHasItsStrategyOnHaswell) {
  test::expect_plans("Haswell", {
      {{"(a, b) -> a @ b", {"f32[4096,2,2]", "f32[4096,2,2]"}},
       "2 matrices across lanes, in one call"},
      {{"(a, b) -> a @ b", {"f32[13,9]", "f32[9,16]"}},
       "outer 5x16, in one call"},
      {{"(a, b) -> a @ b", {"f32[2560,16,16]", "f32[2560,16,16]"}},
       "outer 6x16, in strips of 1"},
      {{"(a, b) -> a @ b.mT", {"f32[1,768]", "f32[3072,768]"}},
       "dot 1x4, B whole, 1 pass(es)"},
      {{"(a, b) -> a @ b", {"f32[1,768]", "f32[768,3072]"}},
       "outer 1x64, B streamed, 48 pass(es)"},
      {{"(a, b) -> a @ b", {"f32[8,768]", "f32[768,3072]"}},
       "outer 4x24, B streamed, 48 pass(es) in 2 chunks"},
      {{"(a, b) -> a @ b.mT", {"f32[12,128,64]", "f32[12,128,64]"}},
       "outer 6x16, packs B, in strips of 1"},
      {{"(a, b) -> a @ b", {"f32[2000,2000]", "f32[2000,2000]"}},
       "outer 4x24, packs B, B blocked, 2 pass(es)"},
      {{"(a, b) -> a @ b", {"bf16[512,768]", "bf16[768,768]"}},
       "outer 4x24, packs A, packs B, B blocked, 3 pass(es)"},
  });
}
// clang-format on

class ContractionPlanOn : public testing::TestWithParam<test::Processor> {
 protected:
  static const Machine& machine() { return GetParam().machine; }

  static Launch launch_for(std::int64_t batch, std::int64_t m, std::int64_t n, std::int64_t k,
                           bool b_transposed = false) {
    const std::string a = fmt::format("f32[{},{},{}]", batch, m, k);
    const std::string b = fmt::format("f32[{},{},{}]", batch, b_transposed ? n : k, b_transposed ? k : n);
    return test::planned({b_transposed ? "(a, b) -> a @ b.mT" : "(a, b) -> a @ b", {a, b}}, machine())
        .steps.front()
        .launch;
  }
};

INSTANTIATE_TEST_SUITE_P(, ContractionPlanOn, testing::ValuesIn(test::processors()),
                         testing::PrintToStringParamName());

TEST_P(ContractionPlanOn, ASmallProductIsOneCall) {
  EXPECT_TRUE(std::holds_alternative<OneCall>(launch_for(1, 13, 16, 9).work));
}

TEST_P(ContractionPlanOn, ALargeTileKeepsBothFmaUnitsBusyWithoutSpilling) {
  const kernels::Tile tile = std::get<ProductBlocks>(launch_for(1, 3000, 3000, 3000).work).tiling.tile;
  const int width = tile.columns / tile.lanes;
  EXPECT_GE(tile.rows * width, 8);
  EXPECT_LE((tile.rows * width) + width + 1, machine().target.vector_registers());
}

TEST_P(ContractionPlanOn, ScratchFollowsTheCachesAndNotTheProblem) {
  for (const std::int64_t m : {8, 300, 5000, 400'000}) {
    for (const std::int64_t n : {8, 300, 5000, 400'000}) {
      for (const std::int64_t k : {8, 300, 5000, 400'000}) {
        const Launch launch = launch_for(3, m, n, k, (m + n + k) % 3 == 0);
        EXPECT_LE(launch.scratch_bytes, 4 * machine().l2_bytes) << m << " " << n << " " << k;
        if (!std::holds_alternative<ProductBlocks>(launch.work)) continue;
        const std::int64_t packed_b_bytes =
            std::get<ProductBlocks>(launch.work).packings[Gemm::kA].scratch_offset;
        EXPECT_LE(packed_b_bytes, machine().l2_bytes * 3 / 4) << m << " " << n << " " << k;
      }
    }
  }
}

}  // namespace
}  // namespace shapejit::plan
