#include "plan/buffers.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

#include "kernels/operand.hpp"
#include "ops/shapes.hpp"

namespace shapejit::plan {
namespace {

// In stages. A temporary that no stage touches has an empty one.
struct Lifetime {
  std::size_t first = SIZE_MAX;
  std::size_t last = 0;
  bool is_local = false;

  void extend(std::size_t from, std::size_t to) {
    first = std::min(first, from);
    last = std::max(last, to);
  }
};

// Calls visit(index, run) for each stage but those of a shorter last block, which only repeat the others. The
// run is null outside any.
void for_each_stage(const graph::Schedule& schedule, const auto& visit) {
  std::size_t index = 0;
  for (const graph::BlockRun& run : schedule.runs) {
    for (; index < run.first + run.stages; ++index) visit(index, index >= run.first ? &run : nullptr);
    index = run.end();
  }
  for (; index < schedule.stages.size(); ++index) visit(index, nullptr);
}

std::vector<Lifetime> lifetimes_of(const graph::Schedule& schedule, std::size_t operands) {
  std::vector<Lifetime> lives(operands + schedule.temporaries.size());
  for (const graph::BlockRun& run : schedule.runs) {
    for (const int local : run.locals) lives[local].is_local = true;
  }
  for_each_stage(schedule, [&](std::size_t index, const graph::BlockRun* run) {
    schedule.stages[index].for_each_access_to_memory([&](const graph::Access& access) {
      Lifetime& life = lives[access.buffer];
      if (run != nullptr && !life.is_local) {
        life.extend(run->first, run->end() - 1);
      } else {
        life.extend(index, index);
      }
    });
  });
  for (const graph::IndexCheck& check : schedule.index_checks) {
    if (check.is_computed) lives[check.buffer].last = lives[check.buffer + 1].last = schedule.stages.size();
  }
  lives.erase(lives.begin(), lives.begin() + static_cast<std::ptrdiff_t>(operands));
  return lives;
}

// A piece of scratch, and what lies where in it at which times.
class Arena {
 public:
  std::size_t bytes() const { return bytes_; }

  // Nothing that is placed from now on starts before this stage.
  void move_on_to(std::size_t stage) {
    if (std::exchange(stage_, stage) == stage) return;
    std::erase_if(tenants_, [&](const Tenant& each) { return each.life.last < stage; });
  }

  std::size_t place(std::size_t size, const Lifetime& life) {
    std::size_t offset = 0;
    for (const Tenant& each : tenants_) {
      if (each.offset >= offset + size) break;
      if (each.life.first <= life.last && life.first <= each.life.last) offset = std::max(offset, each.end);
    }
    tenants_.insert(std::ranges::upper_bound(tenants_, offset, {}, &Tenant::offset),
                    {offset, offset + size, life});
    bytes_ = std::max(bytes_, offset + size);
    return offset;
  }

 private:
  struct Tenant {
    std::size_t offset;
    std::size_t end;
    Lifetime life;
  };

  std::vector<Tenant> tenants_;  // by offset
  std::size_t stage_ = 0;
  std::size_t bytes_ = 0;
};

// One of a stage's reads or writes.
struct Touch {
  const graph::Stage& stage;
  const graph::Access& access;

  // Whether each block of a run keeps to its own piece of the buffer, counted from the first element.
  bool keeps_to_its_block() const {
    std::int64_t last = access.offset;
    for (std::size_t i = 0; i < stage.extents.size(); ++i) {
      if (stage.extents[i] > 1 && access.strides[i] < 0) return false;
      last += (stage.extents[i] - 1) * access.strides[i];
    }
    return !access.is_displaced() && access.offset >= 0 && last < access.block_step;
  }
};

bool may_replace(const Touch& read, const graph::Access& write) {
  for (std::size_t i = 0; i < read.stage.extents.size(); ++i) {
    if (read.stage.extents[i] != 1 && read.access.strides[i] != write.strides[i]) return false;
  }
  return read.access.is_pointwise && !write.is_displaced() && read.access.block_step == write.block_step &&
         size_of(read.access.dtype) == size_of(write.dtype);
}

class HazardSearch {
 public:
  HazardSearch(std::size_t inputs, std::size_t outputs)
      : inputs_(inputs),
        hazards_{std::vector(inputs * outputs, Hazard::kNone), std::vector(inputs + outputs, kNoAnchor)} {}

  Hazards run(const graph::Schedule& schedule) && {
    std::vector<Touch> written;  // outputs of the call, by earlier stages
    for_each_stage(schedule, [&](std::size_t index, const graph::BlockRun* run) {
      const graph::Stage& stage = schedule.stages[index];
      for (const Touch& write : written) {
        // A copy in place changes nothing.
        const int spared =
            write.stage.only_copies() ? write.stage.reads[0].buffer : graph::Access::kPositions;
        for (const graph::Access& read : stage.reads) {
          if (read.buffer != spared) forbid(read, write.access);
        }
      }
      for (const graph::Access& write : stage.writes) {
        if (std::cmp_greater_equal(write.buffer, hazards_.anchors.size())) continue;
        written.push_back({stage, write});
        meet_in_own_stage({stage, write});
        for (std::size_t earlier = run != nullptr ? run->first : index; earlier < index; ++earlier)
          meet_in_other_blocks(schedule.stages[earlier], {stage, write});
      }
    });
    return std::move(hazards_);
  }

 private:
  static constexpr std::int64_t kNoAnchor = INT64_MIN;

  void meet_in_own_stage(const Touch& write) {
    for (const graph::Access& read : write.stage.reads) {
      if (may_replace({write.stage, read}, write.access)) {
        allow(read, read.offset, write.access, write.access.offset);
      } else {
        forbid(read, write.access);
      }
    }
  }

  // An earlier stage of a run reads its next block after the write.
  void meet_in_other_blocks(const graph::Stage& earlier, const Touch& write) {
    for (const graph::Access& read : earlier.reads) {
      const bool are_apart = Window::of(read).step_bytes == Window::of(write.access).step_bytes &&
                             Touch{earlier, read}.keeps_to_its_block() && write.keeps_to_its_block();
      if (are_apart) {
        allow(read, 0, write.access, 0);
      } else {
        forbid(read, write.access);
      }
    }
  }

  bool is_input(const graph::Access& read) const {
    return !read.is_positions() && std::cmp_less(read.buffer, inputs_);
  }

  void raise(const graph::Access& read, const graph::Access& write, Hazard hazard) {
    if (!is_input(read)) return;
    Hazard& entry = hazards_.kinds[((write.buffer - inputs_) * inputs_) + read.buffer];
    entry = std::max(entry, hazard);
  }

  void forbid(const graph::Access& read, const graph::Access& write) { raise(read, write, Hazard::kAlways); }

  // The two may share memory if the elements at these offsets are one.
  void allow(const graph::Access& read, std::int64_t read_offset, const graph::Access& write,
             std::int64_t write_offset) {
    if (!is_input(read)) return;
    const bool fits = anchor(read, read_offset) == anchor(write, write_offset);
    raise(read, write, fits ? Hazard::kUnlessInPlace : Hazard::kAlways);
  }

  // The bytes from a buffer's anchor to an element. The first that is asked for becomes the anchor.
  std::int64_t anchor(const graph::Access& access, std::int64_t offset) {
    std::int64_t& bytes = hazards_.anchors[access.buffer];
    if (bytes == kNoAnchor) bytes = offset * size_of(access.dtype);
    return offset * size_of(access.dtype) - bytes;
  }

  std::size_t inputs_;
  Hazards hazards_;
};

}  // namespace

Hazards find_hazards(const graph::Schedule& schedule, std::size_t inputs, std::size_t outputs) {
  return HazardSearch(inputs, outputs).run(schedule);
}

// Each takes the lowest gap that holds it. The largest go first, or small ones would scatter them.
TemporaryPlaces place_temporaries(const graph::Schedule& schedule, std::size_t operands) {
  // Those that start within so many stages are placed together, which bounds the time for each.
  constexpr std::size_t kStagesOfARound = 128;
  const std::vector<Lifetime> lives = lifetimes_of(schedule, operands);
  std::vector<std::size_t> sizes(lives.size());
  std::ranges::transform(schedule.temporaries, sizes.begin(), [](const ops::Layout& layout) {
    return kernels::round_up(ops::element_count(layout.shape) * size_of(layout.dtype), kernels::kLineBytes);
  });
  std::vector<std::size_t> order(lives.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::tuple(lives[i].first / kStagesOfARound, SIZE_MAX - sizes[i], lives[i].first, i);
  });

  Arena shared;
  Arena local;
  TemporaryPlaces places{.offsets = std::vector<std::size_t>(lives.size()), .first_buffer = operands};
  for (const std::size_t i : order) {
    if (lives[i].first > lives[i].last) break;
    Arena& arena = lives[i].is_local ? local : shared;
    arena.move_on_to(lives[i].first / kStagesOfARound * kStagesOfARound);
    places.offsets[i] = arena.place(sizes[i], lives[i]);
  }
  places.bytes = shared.bytes();
  places.local_bytes = local.bytes();
  return places;
}

std::vector<Window> windows_of(const graph::Schedule& schedule, const graph::BlockRun& run) {
  std::vector<Window> windows;
  for (const graph::Stage& stage : std::span(schedule.stages).subspan(run.first, run.stages)) {
    stage.for_each_access([&](const graph::Access& access) {
      if (std::ranges::count(windows, Window::of(access)) == 0) windows.push_back(Window::of(access));
    });
  }
  return windows;
}

}  // namespace shapejit::plan
