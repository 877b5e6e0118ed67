#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "planned.hpp"
#include "text/parser.hpp"

namespace shapejit::plan {
namespace {

// Of linear(x, w) with a square weight.
StagePlan plan_layer(std::string_view processor, std::int64_t m, std::string_view name, bool takes_i8,
                     std::int64_t side) {
  const auto format = formats::Format::quantized(
      *std::ranges::find(formats::gguf_types(), name, &formats::Quantization::name), takes_i8);
  const ops::Layout rows{DType::kF32, {m, side}, {side, 1}};
  const std::array inputs{
      rows, ops::Layout{DType::kF32, {side, side}, format.unpacked_strides({side, side}, true)}};
  const std::array packed{graph::PackedInput{1, format}};
  const Machine machine = test::machine_named(processor);
  const graph::Stage stage =
      schedule_for(text::parse("(x, w) -> linear(x, w)"),
                   {.inputs = inputs, .outputs = {&rows, 1}, .packed = packed}, machine)
          .stages.back();
  return plan_stage(stage, loops_of(stage), {machine});
}

std::string plan_of(std::string_view processor, std::int64_t m, std::string_view name, bool takes_i8) {
  const StagePlan plan = plan_layer(processor, m, name, takes_i8, 4096);
  const bool keeps = std::get<ProductBlocks>(plan.steps.front().launch.work).tiling.kept_bytes != 0;
  return test::summary_of(plan) + (keeps ? ", kept" : "");
}

TEST(QuantizedPlan, CodesAreKeptUnpackedForManyRowsUnlessTheyAreBytes) {
  EXPECT_EQ(plan_of("Zen5", 1, "q4_0", true), "outer 1x16, B streamed, 1 pass(es)");
  EXPECT_EQ(plan_of("Skylake", 1, "q4_0", true), "outer 1x64, B streamed, 1 pass(es)");
  EXPECT_EQ(plan_of("Zen3", 8, "q6_K", true), "outer 4x16, B streamed, 1 pass(es)");
  EXPECT_EQ(plan_of("Zen3", 128, "q6_K", true), "outer 4x16, B streamed, 1 pass(es), kept");
  EXPECT_EQ(plan_of("Zen3", 128, "q8_0", true), "outer 4x16, B streamed, 1 pass(es)");
}

TEST(QuantizedPlan, ValuesAreKeptInShortPassesForASecondTile) {
  EXPECT_EQ(plan_of("Zen5", 4, "q4_0", false), "outer 4x32, B streamed, 1 pass(es)");
  EXPECT_EQ(plan_of("Zen5", 12, "q4_0", false), "outer 12x16, B streamed, 1 pass(es)");
  EXPECT_EQ(plan_of("Skylake", 12, "q4_0", false), "outer 6x32, B streamed, 16 pass(es), kept");
  EXPECT_EQ(plan_of("Zen3", 128, "q8_0", false), "outer 6x16, B streamed, 16 pass(es), kept");
}

TEST(QuantizedPlan, IdleThreadsFetchAWeightThatFewRowsRead) {
  const auto fetched = [](std::int64_t m) {
    const StagePlan plan = plan_layer("Zen3", m, "q4_0", true, 1024);
    return std::get<ProductBlocks>(plan.steps.front().launch.work).weight_bytes;
  };
  EXPECT_EQ(fetched(1), 1024 * 1024 / 32 * 18);
  EXPECT_EQ(fetched(100), 0);
}

}  // namespace
}  // namespace shapejit::plan
