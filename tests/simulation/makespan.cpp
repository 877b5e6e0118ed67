#include "simulation/makespan.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "plan/attention/division.hpp"
#include "plan/contraction/division.hpp"
#include "plan/estimates.hpp"
#include "runtime/threads/parallel.hpp"
#include "runtime/threads/slices.hpp"

namespace shapejit::test {
namespace {

using kernels::round_up;
using plan::Range;
using plan::real;

// Multiply-adds that take as long as adding one chunk's sum to the others'.
constexpr double kJoinCost = 16;

// Attention's costs count one vector of queries meeting one key.
constexpr double kNarrowPanelCost = 1.25;
constexpr double kKeysLikeStartingASegment = 12;
constexpr double kKeysLikeJoiningASegment = 8;
constexpr double kCopiedKeyCost = 1;

using CostOfUnits = std::function<double(int phase, Range units)>;

// Whichever thread is free first takes the next share.
double makespan_of_phase(int threads, std::int64_t units, const std::function<double(Range)>& cost_of) {
  const runtime::Slices slices(units, threads);
  std::vector<std::int64_t> next(threads);
  using FreeThread = std::pair<double, int>;
  std::priority_queue<FreeThread, std::vector<FreeThread>, std::greater<>> free_threads;
  for (int worker = 0; worker < threads; ++worker) {
    next[worker] = slices.start_of(worker);
    free_threads.emplace(0, worker);
  }
  double now = 0;
  while (!free_threads.empty()) {
    const int worker = free_threads.top().second;
    now = free_threads.top().first;
    free_threads.pop();
    for (int i = 0; i < threads; ++i) {
      const int slice = (worker + i) % threads;
      if (next[slice] == slices.start_of(slice + 1)) continue;
      const std::int64_t end = slices.end_of_share(next[slice], slices.start_of(slice + 1));
      const std::int64_t begin = std::exchange(next[slice], end);
      free_threads.emplace(now + cost_of({begin, end - begin}), worker);
      break;
    }
  }
  return now;
}

class Simulator {
 public:
  Simulator(const plan::Launch& launch, int threads, const plan::Machine& machine, const ThreadCosts& costs)
      : launch_(launch), threads_(threads), machine_(machine), costs_(costs) {}

  Simulated operator()(plan::OneCall /*work*/) const { return {launch_.nanoseconds}; }

  Simulated operator()(const plan::Strips& strips) const {
    const std::int64_t points = launch_.bindings.outer_points();
    const double each_index = launch_.nanoseconds / real(points) / real(strips.extent);
    return {makespan_of_job(threads_, {points * strips.granules()}, [&](int /*phase*/, Range units) {
      // Whole outer points need no walk.
      const std::int64_t whole = std::max<std::int64_t>(0, units.length / strips.granules() - 1);
      double indices = real(whole * strips.extent);
      for (units.length -= whole * strips.granules(); units.length > 0;)
        indices += real(strips.take_strip(units).second.length);
      return indices * each_index;
    })};
  }

  // The estimate for one thread is that of its packing, its joining and its multiplying.
  Simulated operator()(const plan::ProductBlocks& blocks) const {
    constexpr double kVectorsPerNanosecond = 6;
    const double at_peak =
        size_of(blocks.carry_dtype) / kVectorsPerNanosecond / machine_.target.vector_bytes();
    const auto alone = [&](double each_multiply_add, double each_other) {
      return simulate_product(blocks, 1, each_multiply_add, each_other).nanoseconds;
    };
    const double multiplying = std::max(launch_.nanoseconds - alone(0, at_peak), launch_.nanoseconds / 2);
    return simulate_product(blocks, threads_, multiplying / alone(1, 0), at_peak);
  }

  // All cells count as equal, and so does what is packed for them.
  Simulated operator()(const plan::ProductGrid& /*grid*/) const {
    const std::int64_t cells = launch_.bindings.outer_points();
    return {makespan_of_job(threads_, {cells}, [&](int /*phase*/, Range units) {
      return real(units.length) * launch_.nanoseconds / real(cells);
    })};
  }

  Simulated operator()(const plan::AttentionBlocks& work) const {
    return simulate_attention(work, threads_,
                              launch_.nanoseconds / simulate_attention(work, 1, 1).nanoseconds);
  }

 private:
  double makespan_of_job(int threads, const runtime::Phases& phases, const CostOfUnits& cost_of) const {
    threads = static_cast<int>(std::min<std::int64_t>(threads, std::ranges::max(phases)));
    double nanoseconds = threads > 1 ? costs_.job - costs_.phase : 0;
    for (int phase = 0; phase < std::ssize(phases); ++phase) {
      if (phases[phase] == 0) continue;
      const auto cost_of_share = [&](Range units) { return costs_.share + cost_of(phase, units); };
      nanoseconds += threads == 1 ? cost_of(phase, {0, phases[phase]})
                                  : costs_.phase + makespan_of_phase(threads, phases[phase], cost_of_share);
    }
    return nanoseconds;
  }

  Simulated simulate_product(const plan::ProductBlocks& blocks, int threads, double each_multiply_add,
                             double each_other) const {
    using Division = plan::ProductDivision;
    const Division division(blocks, threads);
    Simulated result;
    const auto pack = [&](int factor, const Division::Block& block, std::int64_t length) {
      const double elements =
          real((factor == plan::Gemm::kA ? block.rows : block.columns).length) * real(length);
      result.packed_elements += elements;
      return elements * blocks.packings[factor].cost * each_other;
    };
    const auto multiply = [&](const Division::Block& block, Range passes) {
      if (passes.length == 0) return 0.0;
      const std::int64_t length = blocks.length_before(passes.end()) - blocks.length_before(passes.first);
      const std::int64_t columns = round_up(
          block.columns.length, std::min<std::int64_t>(blocks.tiling.tile.lanes, blocks.tile_columns));
      double cost = real(block.rows.length) * real(columns) * real(length) * each_multiply_add;
      for (const int factor : {plan::Gemm::kA, plan::Gemm::kB}) {
        if (blocks.packings[factor].packs() && !division.shares(factor)) cost += pack(factor, block, length);
      }
      return cost;
    };
    for (std::int64_t round = 0; round < division.rounds(); ++round) {
      result.nanoseconds += makespan_of_job(threads, division.units(round), [&](int phase, Range units) {
        double cost = 0;
        if (phase == Division::kPack) {
          while (const auto patch = division.take_patch(units, round))
            cost += pack(patch->factor, patch->block, patch->k.length);
        } else if (phase == Division::kMultiply) {
          Division::Route route = division.route_of(units);
          while (const auto block = division.take_block(route))
            cost += multiply(*block, division.passes(block->chunk, round));
        } else {
          while (const auto block = division.take_join(units))
            cost += real(block->rows.length * round_up(block->columns.length, blocks.tiling.tile.lanes) *
                         blocks.chunks) *
                    kJoinCost * each_other;
        }
        return cost;
      });
    }
    return result;
  }

  Simulated simulate_attention(const plan::AttentionBlocks& work, int threads, double each_vector) const {
    using Division = plan::AttentionDivision;
    const plan::AttentionKernels& kernels = *work.kernels;
    const Division division(work, launch_.bindings.outer_points(), threads);
    const auto vectors_of = [&](const Division::PanelAt& at) {
      if (at.kind == kernels.kinds_in_head()) return kNarrowPanelCost;
      return real(kernels::divide_up(kernels.panels[at.kind].queries, kernels.lanes));
    };
    Simulated result;
    const auto attend = [&](Division::Group group) {
      double cost = 0;
      double keys = 0;
      for (Range& pieces = group.pieces; pieces.length > 0;) {
        const Division::PanelAt at = division.panel_at(pieces);
        keys = real(work.end_key(group.segment, at.first_query + kernels.panels[at.kind].queries) -
                    group.segment * work.blocking.segment_keys);
        if (keys > 0) cost += vectors_of(at) * (keys + kKeysLikeStartingASegment);
        pieces = {pieces.first + at.pieces, pieces.length - at.pieces};
      }
      if (kernels.copy_bytes == 0 || keys <= 0) return cost;
      result.packed_elements += keys;
      return cost + keys * kCopiedKeyCost;
    };
    result.nanoseconds = makespan_of_job(threads, division.units(), [&](int phase, Range units) {
      double cost = 0;
      if (phase == Division::kJoin) {
        for (std::int64_t piece = units.first; piece < units.end(); ++piece) {
          const Division::PanelAt at = division.panel_at({piece, 1});
          const std::int64_t keys =
              work.end_key(work.blocking.segments(), at.first_query + kernels.panels[at.kind].queries);
          cost += vectors_of(at) * real((keys - 1) / work.blocking.segment_keys) * kKeysLikeJoiningASegment;
        }
      }
      while (phase == Division::kAttend && units.length > 0) {
        for (Range pieces = division.take_pieces(units); pieces.length > 0;)
          cost += attend(division.take_group(pieces));
      }
      return cost * each_vector;
    });
    return result;
  }

  const plan::Launch& launch_;
  int threads_;
  const plan::Machine& machine_;
  const ThreadCosts& costs_;
};

}  // namespace

Simulated simulate(std::span<const plan::Launch> launches, int threads, const plan::Machine& machine,
                   const ThreadCosts& costs) {
  Simulated total;
  for (const plan::Launch& launch : launches) {
    const Simulator simulator(launch, runtime::threads_worth_using(launch.nanoseconds, threads), machine,
                              costs);
    const Simulated each = std::visit(simulator, launch.work);
    total.nanoseconds += each.nanoseconds;
    total.packed_elements += each.packed_elements;
  }
  return total;
}

}  // namespace shapejit::test
