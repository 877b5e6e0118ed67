#include "src/plan/planned.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "support/schedule_interpreter.hpp"
#include "text/parser.hpp"

namespace shapejit::test {
namespace {

using kernels::sizes_text;

std::string words_for(const kernels::Elementwise& kernel) {
  constexpr std::array kWalks{
      "along", "flat", "flat items", "transposed", "transposed items", "transposed strips"};
  return fmt::format("{}{} {}{}", kernel.dense_bytes != 0 ? "dense " : "",
                     kWalks[static_cast<int>(kernel.walk)], sizes_text(kernel.extents, "x", "n"),
                     kernel.streaming ? " past the caches" : "");
}

std::string words_for(const kernels::Matmul& kernel) {
  const kernels::Tile& tile = kernel.tile;
  if (tile.kind == kernels::Tile::Kind::kLanes) return fmt::format("{} matrices across lanes", tile.items);
  if (tile.kind == kernels::Tile::Kind::kGrid) {
    return fmt::format("grid {}x{}x{}{}{}", tile.items, tile.rows, tile.columns,
                       tile.lane_items > 1 ? " sharing lanes" : "", tile.slides ? " sliding" : "");
  }
  return fmt::format("{} {}x{}{}", tile.kind == kernels::Tile::Kind::kDot ? "dot" : "outer", tile.rows,
                     tile.columns, kernel.step == ir::SumStep::kBf16Pairs ? " of pairs" : "");
}

std::string words_for(const kernels::Reduction& kernel) {
  const auto sweeps =
      std::ranges::count_if(kernel.steps, [](const auto& step) { return step.sweeps && step.is_usual(); });
  return fmt::format("{} sweep(s) {} rows of {}", sweeps,
                     kernel.walk == kernels::Reduction::Walk::kAlong ? "along" : "across",
                     sizes_text(std::span(kernel.extents).subspan(kernels::Reduction::kRows + 1), "x", "n"));
}

std::string words_for(const kernels::OnlineSoftmax& /*kernel*/) { return "softmax"; }

std::string words_for(const kernels::SharedDescription& kernel) {
  return std::visit([](const auto& kind) { return words_for(kind); }, kernel->kind());
}

std::string words_for(const plan::Launch& launch, plan::OneCall /*work*/) {
  return words_for(launch.kernels.back()) + ", in one call";
}

std::string words_for(const plan::Launch& launch, const plan::Strips& strips) {
  const bool packs =
      std::holds_alternative<kernels::Matmul>(launch.kernels.back()->kind()) && launch.kernels.size() > 1;
  return fmt::format("{}{}, in strips of {}", words_for(launch.kernels.back()), packs ? ", packs B" : "",
                     strips.granule);
}

std::string words_for(const plan::Launch& launch, const plan::ProductBlocks& blocks) {
  constexpr std::array kResidences{"whole", "streamed", "blocked"};
  return fmt::format("{}{}{}, B {}, {} pass(es){}", words_for(launch.kernels[blocks.passes.front().multiply]),
                     blocks.tiling.packs_a ? ", packs A" : "", blocks.tiling.packs_b ? ", packs B" : "",
                     kResidences[static_cast<int>(blocks.tiling.residence)], blocks.pass_count,
                     blocks.chunks > 1 ? fmt::format(" in {} chunks", blocks.chunks) : "");
}

std::string words_for(const plan::Launch& launch, const plan::ProductGrid& grid) {
  const auto& [multiply, packs] = grid.kinds.front();
  return fmt::format("{}{}{}, {} cells{}", words_for(launch.kernels[multiply]),
                     packs[0] != plan::ProductGrid::kNoKernel ? ", packs A" : "",
                     packs[1] != plan::ProductGrid::kNoKernel ? ", packs B" : "",
                     launch.bindings.outer_points(), grid.clips.empty() ? "" : " that the runner clips");
}

std::string words_for(const plan::Launch& launch, const plan::AttentionBlocks& work) {
  std::vector<std::string> panels;
  for (const plan::Panel& panel : std::span(work.kernels->panels).first(work.kernels->kinds_in_head())) {
    panels.push_back(fmt::format("{}x{}{}", panels.empty() ? work.kernels->whole_panels : 1, panel.queries,
                                 panel.keys_along_lanes ? " few" : ""));
  }
  return fmt::format("{} heads of {} queries, {} keys a block, {} segment(s)", launch.bindings.outer_points(),
                     fmt::join(panels, " + "), work.blocking.block_keys, work.blocking.segments());
}

}  // namespace

std::vector<Processor> processors() {
  // Not the fitted cores, so that fitting another changes no expected plan.
  const auto kind = [](std::string_view name) {
    return &*std::ranges::find(plan::all_cores(), name, &plan::Core::name);
  };
  const x86::Target avx2{.isa = x86::Isa::kAvx2};
  const x86::Target avx512{.isa = x86::Isa::kAvx512};
  const x86::Target bf16{.isa = x86::Isa::kAvx512, .bf16_dot = x86::PairDot::kNative};
  return {{"Haswell", {avx2, 32 << 10, 256 << 10, 20 << 20, kind("generic")}},
          {"Skylake", {avx512, 32 << 10, 1 << 20, 38 << 20, kind("Skylake server")}},
          {"SapphireRapids", {bf16, 48 << 10, 2 << 20, 105 << 20, kind("Golden Cove")}},
          {"Zen3", {avx2, 32 << 10, 512 << 10, 32 << 20, kind("Zen 4")}},
          {"Zen4", {bf16, 32 << 10, 1 << 20, 32 << 20, kind("Zen 4")}},
          {"Zen5", {bf16, 48 << 10, 1 << 20, 32 << 20, kind("Zen 5")}}};
}

plan::Machine machine_named(std::string_view name) {
  const std::vector<Processor> all = processors();
  return std::ranges::find(all, name, &Processor::name)->machine;
}

graph::Schedule ordered_schedule(const Spelled& call, const plan::Machine& machine) {
  const graph::Graph graph = text::parse(call.function);
  const std::vector<ops::Layout> inputs = dense_layouts(call.inputs);
  const std::vector<ops::Layout> outputs = graph::infer(graph, inputs);
  return plan::schedule_for(graph, {inputs, outputs}, machine);
}

plan::StagePlan planned(const Spelled& call, const plan::Machine& machine) {
  const graph::Stage stage = ordered_schedule(call, machine).stages.back();
  return plan::plan_stage(stage, plan::loops_of(stage), {machine});
}

std::string summary_of(const plan::StagePlan& plan) {
  std::vector<std::string> launches;
  for (const plan::StagePlan::Step& step : plan.steps) {
    if (!is_due(step.when, false)) continue;
    launches.push_back(
        std::visit([&](const auto& work) { return words_for(step.launch, work); }, step.launch.work));
  }
  return fmt::format("{}", fmt::join(launches, "; "));
}

void expect_plans(std::string_view processor, const std::vector<PlanRow>& table) {
  for (const auto& [call, expected] : table) {
    EXPECT_EQ(summary_of(planned(call, machine_named(processor))), expected)
        << fmt::format("{} of {} on {}", call.function, fmt::join(call.inputs, " "), processor);
  }
}

}  // namespace shapejit::test
