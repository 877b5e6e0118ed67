#include "tuning/contest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <utility>

#include "plan/contraction/planner.hpp"
#include "plan/contraction/tile_cost.hpp"
#include "plan/estimates.hpp"
#include "plan/stages.hpp"
#include "text/parser.hpp"
#include "tuning/standings.hpp"

namespace shapejit::tuning {
namespace {

// Long enough to hide the clock, and short enough for most samples to meet no interrupt.
constexpr double kSampleSeconds = 40e-6;
// A call this long warms the caches and the branch predictor for itself.
constexpr double kSelfWarmingSeconds = 1e-3;
// Entries take turns. Each round is for those within so many times the best.
constexpr std::array kRoundMargins{1e9, 3.0, 1.6, 1.3, 1.3, 1.2, 1.15, 1.15, 1.1};

std::string entry_name(const plan::TiledGemm& tiled) {
  constexpr std::array kKinds{"outer", "dot", "lanes"};
  constexpr std::array kResidences{"", ",streamed", ",blocked"};
  const plan::Tiling& tiling = tiled.tiling;
  const kernels::Tile& tile = tiling.tile;
  const bool across_lanes = tile.kind == kernels::Tile::Kind::kLanes;
  std::string name =
      fmt::format("{}{}:{}x{}/{}", tiled.transposed ? "transposed," : "", kKinds[static_cast<int>(tile.kind)],
                  across_lanes ? tile.items : tile.rows, tile.columns, tile.lanes);
  name += fmt::format(",unroll={}", tile.unroll);
  if (tile.ways > 1) name += fmt::format(",ways={}", tile.ways);
  if (tile.tail_rows > 1) name += ",shared-tail";
  if (tiling.packs_a) name += ",packs-a";
  if (tiling.packs_b) name += ",packs-b";
  name += kResidences[static_cast<int>(tiling.residence)];
  if (tiling.block_length < tiled.gemm.extent(kernels::kK)) name += fmt::format(",k={}", tiling.block_length);
  return name + fmt::format(",items={}", tiled.gemm.items());
}

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// From a chain of multiplications, each of which takes three cycles on any core with AVX2.
double measure_hertz() {
  constexpr int kMultiplications = 10'000;
  double best = 0;
  for (int attempt = 0; attempt < 5; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    std::uint64_t value = 3;
    for (int i = 0; i < kMultiplications; ++i) asm volatile("imul %0, %0" : "+r"(value));
    best = std::max(best, 3 * kMultiplications / seconds_since(start));
  }
  return best;
}

double seconds_for_each(const runtime::Pipeline& pipeline, const Operands& operands, int calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call) pipeline.run(operands.addresses());
  return seconds_since(start) / calls;
}

double sample_seconds(const runtime::Pipeline& pipeline, const Operands& operands) {
  const double first = seconds_for_each(pipeline, operands, 1);
  if (first > kSelfWarmingSeconds) return first;
  const int calls = static_cast<int>(std::ceil(kSampleSeconds / first));
  return std::min(seconds_for_each(pipeline, operands, calls), seconds_for_each(pipeline, operands, calls));
}

}  // namespace

Contest::Contest(const Layouts& layouts, const plan::Machine& machine)
    : layouts_(layouts), machine_(machine) {
  const std::span operands(layouts);
  schedule_ =
      plan::schedule_for(text::parse("(a, b) -> a @ b"), {operands.first(2), operands.last(1)}, machine);
  if (schedule_.stages.size() != 1 || !std::holds_alternative<graph::Product>(stage().body))
    throw std::invalid_argument("these operands are not scheduled as one product");
  for (plan::TiledGemm& tiled : plan::list_tiled(stage(), plan::loops_of(stage()), machine))
    enter(std::move(tiled), *machine.core);
}

int Contest::enter_choice_of(const plan::Core& core) {
  return enter(plan::tile_in_order(stage(), plan::loops_of(stage()), machine_with(core)), core);
}

std::vector<std::string> Contest::names() const {
  std::vector<std::string> all;
  for (const Entry& entry : entries_) all.push_back(entry.name);
  return all;
}

std::vector<double> Contest::predict(const plan::Core& core) const {
  const plan::Machine machine = machine_with(core);
  std::vector<double> cycles;
  for (const Entry& entry : entries_) {
    const plan::Gemm& gemm = entry.tiled.gemm;
    cycles.push_back(plan::TileCost(gemm, machine)(entry.tiled.tiling) * plan::real(gemm.items()));
  }
  return cycles;
}

std::vector<double> Contest::measure() const {
  const Operands operands(layouts_);
  std::vector<runtime::Pipeline> pipelines;
  for (const Entry& entry : entries_) {
    operands.poison();
    pipelines.emplace_back(compile(entry)).run(operands.addresses());
    operands.check();
  }
  const double hertz = measure_hertz();
  Standings standings(entries_.size());
  for (const double margin : kRoundMargins) {
    standings.add_round(margin,
                        [&](std::size_t entry) { return sample_seconds(pipelines[entry], operands); });
  }
  std::vector<double> cycles = standings.seconds();
  for (double& each : cycles) each *= hertz;
  return cycles;
}

plan::Machine Contest::machine_with(const plan::Core& core) const {
  plan::Machine machine = machine_;
  machine.core = &core;
  return machine;
}

int Contest::enter(plan::TiledGemm tiled, const plan::Core& core) {
  std::string name = entry_name(tiled);
  const auto index = std::ranges::find(entries_, name, &Entry::name) - entries_.begin();
  if (index == std::ssize(entries_)) entries_.push_back({std::move(tiled), &core, std::move(name)});
  return static_cast<int>(index);
}

runtime::Pipeline Contest::compile(const Entry& entry) const {
  std::vector stages{plan::plan_tiled(stage(), entry.tiled, {machine_with(*entry.core)})};
  std::vector<std::shared_ptr<const runtime::Routine>> routines;
  for (const plan::StagePlan::Step& step : stages.front().steps) {
    for (const kernels::SharedDescription& kernel : step.launch.kernels)
      routines.push_back(runtime::find_routine(kernel).routine);
  }
  return {schedule_, layouts_.size(), std::move(stages), std::move(routines)};
}

}  // namespace shapejit::tuning
