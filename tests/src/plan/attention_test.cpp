#include <gtest/gtest.h>

#include "src/plan/planned.hpp"

namespace shapejit::plan {
namespace {

// clang-format off
TEST(AttentionPlan, QueriesGoInPanelsAndKeysInBlocks) {
  test::expect_plans("Zen5", {
      {{"(q, k) -> scaled_dot_product_attention(q, k, k)", {"f32[12,1,64]", "f32[12,300,64]"}},
       "12 heads of 1x1 few queries, 512 keys a block, 1 segment(s)"},
      {{"(q, k) -> scaled_dot_product_attention(q, k, k)", {"f32[12,1,64]", "f32[12,4096,64]"}},
       "12 heads of 1x1 few queries, 512 keys a block, 16 segment(s)"},
      {{"(q, k) -> scaled_dot_product_attention(q, k, k)", {"f32[12,128,64]", "f32[12,128,64]"}},
       "12 heads of 2x48 + 1x32 queries, 128 keys a block, 1 segment(s)"},
      {{"(q, k) -> scaled_dot_product_attention(q, k, k)", {"f32[12,197,64]", "f32[12,197,64]"}},
       "12 heads of 4x48 + 1x5 few queries, 112 keys a block, 1 segment(s)"},
      {{"(q, k) -> scaled_dot_product_attention(q, k, k)", {"f32[40,4,1,64]", "f32[40,1,300,64]"}},
       "40 heads of 1x4 few queries, 512 keys a block, 1 segment(s)"},
      {{"(q, k) -> scaled_dot_product_attention(q, k, k, is_causal=True)", {"f32[12,512,64]", "f32[12,512,64]"}},
       "12 heads of 16x32 queries, 96 keys a block, 1 segment(s)"},
  });
}
// clang-format on

TEST(AttentionPlan, TakesTheKernelsOfAnEarlierOneIfOnlyItsKeysDiffer) {
  const Machine machine = test::machine_named("Zen5");
  constexpr std::string_view kFunction = "(q, k) -> scaled_dot_product_attention(q, k, k)";
  const StagePlan earlier = test::planned({kFunction, {"f32[12,1,64]", "f32[12,300,64]"}}, machine);
  const auto kernels_for = [&](std::string_view queries, std::string_view keys) {
    const graph::Stage stage = test::ordered_schedule({kFunction, {queries, keys}}, machine).stages.back();
    return plan_stage(stage, loops_of(stage), {machine, &earlier}).steps.front().launch.kernels;
  };
  EXPECT_EQ(kernels_for("f32[12,1,64]", "f32[12,301,64]"), earlier.steps.front().launch.kernels);
  EXPECT_NE(kernels_for("f32[12,2,64]", "f32[12,301,64]"), earlier.steps.front().launch.kernels);
}

}  // namespace
}  // namespace shapejit::plan
