#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "kernels/description.hpp"
#include "plan/attention/blocks.hpp"
#include "plan/contraction/blocks.hpp"
#include "plan/contraction/grid/grid.hpp"
#include "plan/core.hpp"
#include "plan/loops.hpp"
#include "plan/units.hpp"

namespace shapejit::plan {

using kernels::Size;

// Work estimated under this never asks for threads: starting and joining them costs a good part of it.
inline constexpr double kMinParallelNanoseconds = 8'000;
// The same where they are in the call already, and go on from one of its stages to the next.
inline constexpr double kMinHandOverNanoseconds = 3'000;

// Where the addresses in a kernel's data come from, one for each slot.
struct Bindings {
  // Memory that is none of the schedule's buffers.
  static constexpr int kPositions = graph::Access::kPositions;
  static constexpr int kScratch = -2;    // the thread's own
  static constexpr int kShared = -3;     // the stage's, which all its launches and threads see
  static constexpr int kConstants = -4;  // the launch's

  struct Start {
    int buffer;
    std::int64_t offset;
  };

  // The launch's work moves along the first dimensions. It is done for each point of the outer ones.
  int work_dims = 0;
  std::vector<std::int64_t> outer_extents;
  std::vector<Start> starts;
  std::vector<std::int64_t> strides;  // in bytes: all those of the first slot, then of the next

  int dims() const { return work_dims + static_cast<int>(outer_extents.size()); }
  std::int64_t stride(std::size_t slot, int dim) const { return strides[slot * dims() + dim]; }
  std::int64_t outer_points() const { return ops::element_count(outer_extents); }
};

// The only kernel does it all, on the calling thread. Its slots are the starts of the buffers that its
// bindings name, or if it has none, of all buffers.
struct OneCall {
  static constexpr std::size_t kMostBindings = 32;
};

// Threads divide the one dimension of the work into strips. For each, the kernels run in turn.
struct Strips {
  static constexpr Size kCount = Size::symbol(0);  // the length of a strip

  std::int64_t extent = 1;
  std::int64_t granule = 1;  // strips start at multiples of this
  std::int64_t longest = INT64_MAX;

  // Threads take granules, which are numbered on from one outer point into the next.
  std::int64_t granules() const { return kernels::divide_up(extent, granule); }
  // Takes the first strip off some of them. Gives its outer point and its indices.
  std::pair<std::int64_t, Range> take_strip(Range& units) const {
    const auto [point, taken] = take_run(units, granules());
    return {point, scaled_within(taken, granule, extent)};
  }
};

// The same for one kernel, with a first short strip that brings its outputs to a cache line.
struct AlignedStrips : Strips {
  int first_output = 0;  // among the slots
  bool aligns = false;
  // The kernel only copies contiguous elements. The C library does that with instructions that need not read
  // the lines they fill.
  bool copies_bytes = false;
  bool may_stream = false;  // a second kernel takes outputs that turn out to be aligned past the caches
};

// What a runner needs to run some kernels, with nothing left to decide.
struct Launch {
  std::variant<OneCall, Strips, AlignedStrips, ProductBlocks, ProductGrid, AttentionBlocks> work;
  std::vector<kernels::SharedDescription> kernels;
  Bindings bindings;
  std::vector<std::int64_t> sizes;  // the kernels' symbols; the runner sets the first few for each call
  std::vector<std::uint64_t> constants;
  std::int64_t scratch_bytes = 0;  // for each thread
  double nanoseconds = 0;          // about, on one thread
};

// The launches of one stage, in order.
struct StagePlan {
  struct Step {
    Launch launch;
    kernels::When when = kernels::When::kAlways;
    // Bytes of the shared memory in which it says, for each row, whether that is in doubt.
    std::int64_t doubts_offset = 0;
    std::int64_t doubts = 0;
  };

  // The stage has nothing to do if one buffer starts so many bytes after another.
  struct InPlace {
    int from;
    int to;
    std::int64_t distance;
  };

  StagePlan() = default;
  explicit StagePlan(Launch launch) { steps.push_back({std::move(launch)}); }

  std::vector<Step> steps;
  std::int64_t shared_bytes = 0;
  std::optional<InPlace> in_place;
  // If they were asked for: a few words, and some lines.
  std::string strategy;
  std::string explanation;
};

// What every planner is given, beside its stage and that stage's loops.
struct Context {
  const Machine& machine;
  const StagePlan* earlier = nullptr;  // of a call with other sizes, whose kernels may do for this one
  bool is_bounded = false;             // the amounts that change take only so many values, all planned now
  bool explains = false;
};

// Makes a Launch, and turns amounts into the sizes that its kernels know.
class LaunchBuilder {
 public:
  // `counts` are the symbols that the runner sets.
  explicit LaunchBuilder(int counts, bool is_one_call = false)
      : launch{.sizes = std::vector<std::int64_t>(counts)}, is_one_call_(is_one_call) {}

  Size extent(Amount extent);
  // A short stride stays known even if it changes: there are few such, and they decide how vectors are
  // loaded.
  Size stride(Amount bytes, DType dtype);
  // Later strides then share no symbol with earlier ones, even if their values happen to be equal.
  void forget_strides() { stride_symbols_.clear(); }
  // Counts strides of up to so many elements as short, where the kernel knows extents that they follow from.
  void keep_strides_up_to(std::int64_t elements) { short_elements_ = std::max(short_elements_, elements); }

  // How kernels see an operand that is in `slot`, over its first `dims` dimensions.
  kernels::Operand describe(const Strided& operand, int slot, int dims);
  // Gives the kernel's number.
  int add(kernels::Description::Kind kernel);

  // Comes before any bind().
  void set_loops(const Loops& loops, int work_dims);
  // Fills the next slot, and gives it. Strides that are left out are 0.
  int bind(const Strided& operand);

  Launch launch;

 private:
  bool is_one_call_;
  std::int64_t short_elements_ = 4;
  std::vector<int> stride_symbols_;
};

}  // namespace shapejit::plan
