#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <numeric>
#include <vector>

#include "runtime/parallel.hpp"
#include "runtime/scratch.hpp"
#include "runtime/stages/pointers.hpp"
#include "runtime/stages/runners.hpp"

namespace shapejit::runtime {
namespace {

using graph::Attention;
using plan::AttentionPlan;
using plan::Heads;

class AttentionRunner final : public StageRunner {
 public:
  AttentionRunner(const AttentionPlan& plan, RoutineSource& routines) : plan_(plan) {
    const auto get = [&](const auto& kernel) { return kernel ? &routines.get(*kernel) : nullptr; };
    for (const kernels::Elementwise& copy : plan.copies) copies_.push_back(&routines.get(copy));
    for (const plan::AttentionPanel& panel : plan.panels) {
      Panel& ready = panels_.emplace_back(Panel{get(panel.pack), get(panel.hide_future)});
      for (const plan::AttentionTile& tile : panel.tiles) {
        ready.tiles.push_back({tile.keys, get(tile.multiply), get(tile.score), &routines.get(tile.softmax),
                               &routines.get(tile.mix)});
      }
      ready.finish = &routines.get(panel.finish);
    }
    plan_.copies.clear();
    plan_.panels.clear();
    std::iota(counting_.begin(), counting_.end(), 0);
  }

  void run(void* const* buffers) const override {
    const int threads = choose_threads(plan_.nanoseconds);
    const Scratch scratch(threads * plan_.scratch_bytes());
    const auto worker_for = [&](Share share) {
      return Worker(*this, buffers, scratch.data() + share.worker * plan_.scratch_bytes());
    };
    const std::int64_t heads = heads_.outer.points();
    if (plan_.interleaves_heads) {
      const std::int64_t group = std::min(plan_.group_panels, kernels::divide_up(heads, threads));
      return parallel_for(threads, kernels::divide_up(heads, group), [&](Share share) {
        for (std::int64_t i = share.begin; i < share.end; ++i)
          worker_for(share).attend_heads(i * group, std::min(heads, (i + 1) * group));
      });
    }
    const std::int64_t panels = plan_.panels_in_head();
    parallel_for(threads, heads * panels, [&](Share share) {
      Worker worker = worker_for(share);
      for_each_run(share.begin, share.end, panels,
                   [&](std::int64_t head, std::int64_t first, std::int64_t count) {
                     worker.attend(head, first, first + count);
                   });
    });
  }

  std::optional<DirectCall> direct_call() const override { return std::nullopt; }
  double nanoseconds() const override { return plan_.nanoseconds; }

 private:
  struct Tile {
    std::int64_t keys;
    const Routine* multiply;
    const Routine* score;
    const Routine* softmax;
    const Routine* mix;
  };

  struct Panel {
    const Routine* pack;
    const Routine* hide_future;
    std::vector<Tile> tiles;
    const Routine* finish;
  };

  // One thread's pointers and scratch.
  class Worker {
   public:
    Worker(const AttentionRunner& runner, void* const* buffers, std::byte* scratch)
        : runner_(runner), buffers_(buffers), scratch_(scratch) {
      slot(AttentionPlan::kShared) = scratch;
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it is only read
      slot(AttentionPlan::kCounting) = const_cast<std::int32_t*>(runner.counting_.data());
    }

    // Panels `first` up to `end` of a head.
    void attend(std::int64_t head, std::int64_t first, std::int64_t end) {
      const plan::Loops& outer = plan_.heads.outer;
      head_.locate(outer, buffers_, head);
      next_head_.locate(outer, buffers_, std::min(head + 1, outer.points() - 1));
      while (first < end) {
        const std::int64_t count =
            kernels::divide_up(end - first, kernels::divide_up(end - first, plan_.group_panels));
        attend_group(first, first + count);
        first += count;
      }
    }

    // Heads of one panel each.
    void attend_heads(std::int64_t first, std::int64_t end) {
      for (std::int64_t key = 0; key < plan_.keys_seen_by(0); key += plan_.block_keys) {
        for (std::int64_t head = first; head < end; ++head) {
          head_.locate(plan_.heads.outer, buffers_, head);
          meet_block(0, head - first, key);
        }
      }
    }

   private:
    void*& slot(AttentionPlan::Slot extra) { return data_[plan_.slot(extra)]; }
    void call(const Routine* routine, std::int64_t count = 0) {
      if (routine != nullptr) (*routine)(data_.data(), count);
    }

    void* locate(Pointers& head, std::size_t operand, std::int64_t panel, std::int64_t key) const {
      const std::vector<std::int64_t>& strides = operands_[operand].strides;
      return offset_by(head[operand],
                       panel * plan_.panel_queries * strides[Heads::kQueries] + key * strides[Heads::kKeys]);
    }

    // Points the kernels at a panel, which has this place in its group, and at a key.
    const Panel& aim(std::int64_t panel, std::int64_t place, std::int64_t key) {
      for (std::size_t i = 0; i < operands_.size(); ++i) data_[i] = locate(head_, i, panel, key);
      slot(AttentionPlan::kPanel) = scratch_ + plan_.shared_bytes + place * plan_.panel_bytes;
      return panel + 1 < panels_ ? runner_.panels_.front() : runner_.panels_.back();
    }

    void attend_group(std::int64_t first, std::int64_t end) {
      Pointers& next = end < panels_ ? head_ : next_head_;
      const std::int64_t keys = plan_.keys_seen_by(end - 1);
      for (std::int64_t key = 0; key < keys; key += plan_.block_keys) {
        const bool more = key + plan_.block_keys < keys;
        slot(AttentionPlan::kNextKey) =
            locate(more ? head_ : next, Attention::kKey, 0, more ? key + plan_.block_keys : 0);
        slot(AttentionPlan::kNextValue) =
            locate(more ? head_ : next, Attention::kValue, 0, more ? key + plan_.block_keys : 0);
        aim(first, 0, key);
        for (const Routine* copy : runner_.copies_) call(copy, std::min(plan_.block_keys, keys - key));
        for (std::int64_t panel = first; panel < end; ++panel) {
          slot(AttentionPlan::kNextQuery) =
              locate(next, Attention::kQuery, (end % panels_ + panel - first) % panels_, 0);
          meet_block(panel, panel - first, key);
        }
      }
    }

    void meet_block(std::int64_t panel, std::int64_t place, std::int64_t key) {
      const std::int64_t keys_left = plan_.keys_seen_by(panel) - key;
      if (keys_left <= 0) return;
      const Panel& kernels = aim(panel, place, key);
      if (key == 0) start(kernels, panel);
      run_tile(kernels, std::min(plan_.block_keys, keys_left), panel * plan_.panel_queries - key);
      if (keys_left <= plan_.block_keys) call(kernels.finish);
    }

    void start(const Panel& kernels, std::int64_t panel) {
      // Lanes past the last query are computed too, and stale bits there could be slow subnormal numbers.
      void* state = slot(AttentionPlan::kPanel);
      std::memset(state, 0, panel + 1 < panels_ ? plan_.cleared_bytes : plan_.panel_bytes);
      fill_low(state, plan_.field_bytes, true);
      call(kernels.pack);
    }

    // `diagonal` is the panel's first query, counted from the block's first key.
    void run_tile(const Panel& kernels, std::int64_t keys, std::int64_t diagonal) {
      const Tile& tile = *std::ranges::find(kernels.tiles, keys, &Tile::keys);
      const std::int64_t key_stride = plan_.scores.strides[Heads::kKeys];
      if (tile.multiply == nullptr) std::memset(scratch_, 0, plan_.score_bytes);
      call(tile.multiply);
      call(tile.score);
      if (plan_.causal && diagonal < keys) {
        slot(AttentionPlan::kDiagonal) = scratch_ + diagonal * key_stride;
        call(kernels.hide_future, keys - diagonal);
      }
      for (std::int64_t query = 0; plan_.keys_along_lanes && query < plan_.panel_queries; ++query) {
        fill_low(scratch_ + query * plan_.scores.strides[Heads::kQueries] + keys * key_stride,
                 (-keys & (plan_.lanes - 1)) * key_stride, false);
      }
      call(tile.softmax);
      call(tile.mix);
    }

    // With the lowest finite number, or with -inf.
    void fill_low(void* first, std::int64_t bytes, bool finite) const {
      const auto fill = [&]<class Real>(Real* numbers) {
        using Limits = std::numeric_limits<Real>;
        std::fill_n(numbers, bytes / sizeof(Real), finite ? Limits::lowest() : -Limits::infinity());
      };
      plan_.scores.dtype == DType::kF32 ? fill(static_cast<float*>(first))
                                        : fill(static_cast<double*>(first));
    }

    const AttentionRunner& runner_;
    void* const* buffers_;
    std::byte* scratch_;
    const AttentionPlan& plan_ = runner_.plan_;
    const std::vector<kernels::Operand>& operands_ = plan_.heads.loops.operands;
    std::int64_t panels_ = plan_.panels_in_head();
    Pointers head_{operands_.size()};
    Pointers next_head_{operands_.size()};
    Pointers data_{operands_.size() + AttentionPlan::kExtraSlots};
  };

  AttentionPlan plan_;  // without its descriptions
  const Heads& heads_ = plan_.heads;
  std::vector<const Routine*> copies_;
  std::vector<Panel> panels_;
  std::array<std::int32_t, AttentionPlan::kMostPanelQueries> counting_{};
};

}  // namespace

std::unique_ptr<StageRunner> make_runner(const AttentionPlan& plan, RoutineSource& routines) {
  return std::make_unique<AttentionRunner>(plan, routines);
}

}  // namespace shapejit::runtime
