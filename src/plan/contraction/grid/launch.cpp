#include "plan/contraction/grid/launch.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "ir/powers_of_two.hpp"
#include "kernels/matmul/alike_parts.hpp"
#include "plan/contraction/grid/lookaheads.hpp"
#include "plan/elementwise/planner.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::AlikeParts;
using kernels::divide_up;
using kernels::Matmul;

// The part of the tiling's three dimensions that one kind of cell takes.
using CellKind = std::array<AlikeParts, 3>;

std::vector<ProductGrid::Clip> clips_of(const Summation& work, const Cells& cells) {
  std::vector<ProductGrid::Clip> clips;
  for (const ir::Window& window : work.windows) {
    if (work.clips(window) && std::ranges::count(cells.tiling.dims, window.axis) == 0)
      clips.push_back({window, work.extent(window.tap)});
  }
  return clips;
}

// Each combination of strides that are symbols takes a register. Where one step of a tile would combine more
// than two, its kernel knows them, though it then serves only these sizes.
void keep_tile_addressable(Strided& operand, const Matmul& kernel) {
  constexpr std::size_t kMostSymbols = 2;
  const auto in_a_step = std::span(operand.strides).first(kK + kernel.tile.tap_dims + 1);
  std::set<std::int64_t> symbols;
  for (std::size_t dim = 0; dim < in_a_step.size(); ++dim) {
    const bool is_spanned = dim == kBatch ? kernel.tile.items > 1 : dim != kM || kernel.tile.rows > 1;
    if (is_spanned && in_a_step[dim].changes && in_a_step[dim] != 0) symbols.insert(in_a_step[dim]);
  }
  for (Amount& stride : in_a_step) stride.changes &= symbols.size() <= kMostSymbols;
}

class GridLauncher {
 public:
  GridLauncher(const Summation& summation, const Summation& steady, const Cells& cells,
               const ir::Program& epilogue, const Machine& machine)
      : work_(summation), steady_(steady), cells_(cells), epilogue_(epilogue), machine_(machine) {}

  Launch run() && {
    std::int64_t& scratch_bytes = builder_.launch.scratch_bytes;
    for (int factor = 0; factor < work_.factors; ++factor) {
      read_[factor] = work_.loops.operands[factor];
      if (!tiling_.packs[factor]) continue;
      if (!std::exchange(grid_.packs, true)) scratch_bytes = kernels::kLineBytes;
      lay_out_copy(factor, scratch_bytes);
    }
    if (work_.fold) read_[1] = read_[0];
    add_kinds(0, {});
    bind();
    for (ProductGrid::Clip& clip : grid_.clips) clip.window.axis = loop_along(clip.window.axis);
    builder_.launch.work = std::move(grid_);
    return std::move(builder_.launch);
  }

 private:
  int loop_along(int dim) const {
    return static_cast<int>(cells_.loops.end() - std::ranges::find(cells_.loops, dim)) - 1;
  }

  // The summed dimensions, from the innermost.
  std::vector<int> summed_dims() const {
    std::vector<int> dims = dims_between(work_.kept, work_.loops.rank());
    std::ranges::reverse(dims);
    return dims;
  }

  // A few taps are too short to transpose by themselves, so they stay beside what follows them in the source.
  std::vector<int> summed_dims_in_copy(int factor) const {
    constexpr std::int64_t kFewTaps = 16;
    std::vector<int> dims = summed_dims();
    const int closest = work_.closest_dim(factor, 0, work_.loops.rank());
    if (closest >= work_.kept && work_.extent(closest) < kFewTaps &&
        work_.stride(factor, tiling_.dims[kN]) != 0)
      std::ranges::sort(dims, {},
                        [&](int dim) { return std::pair(std::abs(work_.stride(factor, dim)), dim); });
    return dims;
  }

  // A copy has its elements in the order in which a tile reads them.
  void lay_out_copy(int factor, std::int64_t& scratch_bytes) {
    Strided& copy = read_[factor] = {Bindings::kScratch, ir::storage_type(work_.sum_type),
                                     std::vector<Amount>(work_.loops.rank()), scratch_bytes};
    std::int64_t bytes = work_.sum_bytes();
    const auto place = [&](int dim, std::int64_t extent) {
      if (work_.stride(factor, dim) == 0) return;
      copy.strides[dim] = bytes;
      bytes *= extent;
    };
    const auto [batch, m, n] = tiling_.dims;
    const bool shares_lanes = tiling_.tile.lane_items > 1;
    place(n, cells_.extents[kN]);
    if (shares_lanes) place(batch, cells_.extents[kBatch]);
    if (bytes > machine_.target.vector_bytes())
      bytes = kernels::round_up(bytes, machine_.target.vector_bytes());
    for (const int dim : summed_dims_in_copy(factor)) place(dim, steady_.extent(dim));
    for (const int dim : {m, shares_lanes ? Loops::kUnit : batch}) {
      if (bytes > 4L * kernels::kLineBytes) bytes = spread_stride(bytes);
      place(dim, cells_.extent_along(dim));
    }
    for (const int dim : cells_.also_packed[factor]) {
      if (bytes > 4L * kernels::kLineBytes) bytes = spread_stride(bytes);
      place(dim, steady_.extent(dim));
    }
    scratch_bytes += kernels::round_up(bytes, kernels::kLineBytes);
  }

  // Adds the kernels for each combination of runs along the dimensions from `dim` on.
  void add_kinds(int dim, CellKind kind) {
    if (dim == kK) {
      ProductGrid::Kernels& kernels = grid_.kinds.emplace_back(builder_.add(describe_multiply(kind)));
      for (int factor = 0; factor < work_.factors; ++factor) {
        if (tiling_.packs[factor]) kernels.packs[factor] = add_copy(factor, kind);
      }
      return;
    }
    const int along = tiling_.dims[dim];
    const std::int64_t extent = work_.extent(along);
    const std::int64_t length = cells_.extents[dim];
    const ir::Window* window = work_.window_along(along);
    const std::vector<AlikeParts> runs = kernels::find_alike_parts(
        std::array<kernels::Parts, 2>{{{extent / length, length}, {1, extent % length}}}, window,
        window != nullptr ? work_.extent(window->tap) : 1);
    if (runs.size() > 1 && grid_.kinds.empty()) {
      ProductGrid::Cut& cut = grid_.cuts.emplace_back(loop_along(along));
      for (const AlikeParts& run : runs) cut.ends.push_back(run.first / length + run.count);
    }
    for (const AlikeParts& run : runs) {
      kind[dim] = run;
      add_kinds(dim + 1, kind);
    }
  }

  // Where an operand of the summation lies as it was given.
  int slot_of(int operand) const {
    return operand < work_.factors ? ProductGrid::kSourceA + operand
                                   : ProductGrid::kEpilogue + operand - work_.factors;
  }

  ir::Program program_to_pack(int factor) const {
    const graph::Prologue* prologue = work_.prologues[factor];
    if (prologue == nullptr)
      return ir::copy_program(work_.loops.operands[factor].dtype, read_[factor].dtype, epilogue_.features);
    ir::Builder b(epilogue_.features);
    b.output(computed_value(b, prologue->program), read_[factor].dtype);
    return b.finish();
  }

  // Kinds that copy alike share the kernel, so that one's copy does for the other.
  int add_copy(int factor, const CellKind& kind) {
    Loops loops{work_.loops.extents};
    std::vector<int> slots;
    for (const int source : sources_of(work_.prologues, factor)) {
      loops.operands.push_back(work_.loops.operands[source]);
      slots.push_back(slot_of(source));
    }
    loops.operands.push_back(read_[factor]);
    slots.push_back(ProductGrid::kCopyA + factor);
    for (int dim = 0; dim < loops.rank(); ++dim) {
      const auto* const spanned = std::ranges::find(tiling_.dims, dim);
      loops.extents[dim].changes = steady_.loops.extents[dim].changes;
      if (spanned != tiling_.dims.end()) loops.extents[dim] = kind[spanned - tiling_.dims.begin()].size;
      if (read_[factor].strides[dim] == 0) loops.extents[dim] = 1;
    }
    for (Strided& operand : loops.operands) operand.offset = 0;
    kernels::Elementwise copy =
        describe_pointwise(program_to_pack(factor), loops, slots, machine_.target, builder_);
    const auto known = std::ranges::find(copies_, copy, &std::pair<kernels::Elementwise, int>::first);
    if (known != copies_.end()) return known->second;
    return copies_.emplace_back(copy, builder_.add(copy)).second;
  }

  // Enough of the innermost loop in one pass to hide it, and all of a short one.
  int unroll_for(const Matmul& kernel) const {
    constexpr std::int64_t kTermsInAPass = 96;
    const kernels::Tile& tile = kernel.tile;
    const Size& extent = kernel.extent(kK + tile.tap_dims);
    std::int64_t terms = tiling_.accumulators();
    for (int tap = 0; tap < tile.tap_dims; ++tap) terms *= kernel.extent(kK + tap).constant();
    if (!extent.is_known()) return 1;
    if (extent.constant() * terms <= 3 * kTermsInAPass) return static_cast<int>(extent.constant());
    return static_cast<int>(power_of_two_at_most(std::clamp<std::int64_t>(kTermsInAPass / terms, 1, 8)));
  }

  Matmul describe_multiply(const CellKind& kind) {
    Matmul kernel{.target = machine_.target,
                  .tile = tiling_.tile,
                  .order = cells_.order,
                  .fold = work_.fold,
                  .epilogue = epilogue_};
    std::vector<int> dims(tiling_.dims.begin(), tiling_.dims.end());
    std::ranges::copy(summed_dims(), std::back_inserter(dims));
    if (std::cmp_equal(dims.size(), kK + kernel.tile.tap_dims)) dims.push_back(Loops::kUnit);

    std::vector<std::int64_t> summed;
    for (const AlikeParts& run : kind) kernel.loops.push_back({run.size});
    for (const int dim : std::span(dims).subspan(kK)) {
      const auto clip = std::ranges::find(grid_.clips, dim, [](const auto& each) { return each.window.tap; });
      summed.push_back(work_.extent(dim));
      const bool changes = dim != Loops::kUnit && steady_.loops.extents[dim].changes;
      kernel.loops.push_back({clip != grid_.clips.end()
                                  ? Size::symbol(static_cast<int>(clip - grid_.clips.begin()))
                                  : builder_.extent({summed.back(), changes})});
    }
    kernel.cut_sums_into_blocks(summed);
    kernel.tile.unroll = unroll_for(kernel);

    for (const ir::Window& window : work_.windows) {
      const auto axis = static_cast<int>(std::ranges::find(dims, window.axis) - dims.begin());
      const auto tap = static_cast<int>(std::ranges::find(dims, window.tap) - dims.begin());
      if (axis >= kK || tap >= kK + kernel.tile.tap_dims) continue;
      ir::Window& own =
          kernel.windows.emplace_back(window.part(kind[axis].first, kind[axis].size, summed[tap - kK]));
      own.axis = axis;
      own.tap = tap;
    }

    const auto describe = [&](const Strided& operand, int slot) {
      Strided selected = Loops{work_.loops.extents, {operand}}.select(dims).operands[0];
      keep_tile_addressable(selected, kernel);
      return builder_.describe(selected, slot, static_cast<int>(dims.size()));
    };
    kernel.a = describe(read_[0], ProductGrid::kA);
    kernel.b = describe(read_[1], ProductGrid::kB);
    for (const int operand : epilogue_operands(work_.prologues, work_.factors, work_.output, operands_))
      kernel.operands.push_back(describe(work_.loops.operands[operand], slot_of(operand)));
    kernel.prefetches = prefetches_for(kernel, std::span(dims).subspan(kK));
    return kernel;
  }

  kernels::Prefetches prefetches_for(const Matmul& kernel, std::span<const int> summed) const {
    kernels::Prefetches prefetches;
    for (int slot = slot_of(operands_); const GridLookahead& each : lookaheads_) {
      prefetches.lookaheads.emplace_back(each.shares).start = {
          .slot = slot++, .strides = std::vector<Size>(kernel.loops.size())};
    }
    for (int dim = kernel.tile.tap_dims; dim < std::ssize(summed); ++dim) {
      if (kernel.extent(kK + dim).is_known()) continue;
      if (dim == kernel.tile.tap_dims) prefetches.usual_k = steady_.extent(summed[dim]);
      if (dim > kernel.tile.tap_dims) prefetches.usual_further *= steady_.extent(summed[dim]);
    }
    return prefetches;
  }

  // The slots of ProductGrid::Slot, over the clips' taps and then the loops from cell to cell.
  void bind() {
    std::vector<int> dims;
    for (const ProductGrid::Clip& clip : grid_.clips) dims.push_back(clip.window.tap);
    const auto work_dims = static_cast<int>(dims.size());
    dims.insert(dims.end(), cells_.loops.rbegin(), cells_.loops.rend());

    const Strided unused{Bindings::kScratch, DType::kU8, std::vector<Amount>(work_.loops.rank())};
    Loops loops{work_.loops.extents, std::vector(ProductGrid::kEpilogue, unused)};
    loops.operands.insert(loops.operands.end(), work_.loops.operands.begin() + work_.factors,
                          work_.loops.operands.end());
    for (const int factor : {0, 1}) {
      Strided& read = loops.operands[ProductGrid::kA + factor] = read_[factor];
      if (!tiling_.packs[factor]) continue;
      loops.operands[slot_of(factor)] = work_.loops.operands[factor];
      loops.operands[ProductGrid::kCopyA + factor].offset = read.offset;
      // Along each loop, either the sources move on or the tiles move through the copy.
      for (const int dim : cells_.loops) {
        const bool is_in_copy = std::ranges::count(cells_.also_packed[factor], dim) > 0;
        if (!is_in_copy && work_.stride(factor, dim) != 0)
          grid_.loops_of_copies[factor].push_back(loop_along(dim));
        if (!is_in_copy) read.strides[dim] = 0;
        for (const int source : sources_of(work_.prologues, factor)) {
          if (is_in_copy) loops.operands[slot_of(source)].strides[dim] = 0;
        }
      }
    }
    for (const int dim : cells_.loops) {
      loops.extents[dim] = divide_up(work_.extent(dim), cells_.extent_along(dim));
      for (Strided& operand : loops.operands) operand.strides[dim].value *= cells_.extent_along(dim);
    }
    for (const GridLookahead& each : lookaheads_) {
      Strided& start = loops.operands.emplace_back(each.start);
      for (const ProductGrid::Clip& clip : grid_.clips) start.strides[clip.window.tap] = 0;
    }
    loops = loops.select(dims);
    builder_.set_loops(loops, work_dims);
    for (const Strided& operand : loops.operands) builder_.bind(operand);
  }

  const Summation& work_;
  const Summation& steady_;
  int operands_ = static_cast<int>(work_.loops.operands.size());
  const Cells& cells_;
  const GridTiling& tiling_ = cells_.tiling;
  const ir::Program& epilogue_;
  const Machine& machine_;
  ProductGrid grid_{.clips = clips_of(work_, cells_)};
  LaunchBuilder builder_{static_cast<int>(grid_.clips.size())};
  std::vector<GridLookahead> lookaheads_ = choose_lookaheads(steady_, cells_, machine_);
  std::array<Strided, 2> read_;  // the factors or their copies, as tiles see them
  std::vector<std::pair<kernels::Elementwise, int>> copies_;
};

}  // namespace

Launch launch_grid(const Summation& summation, const Summation& steady, const Cells& cells,
                   const ir::Program& epilogue, const Machine& machine) {
  return GridLauncher(summation, steady, cells, epilogue, machine).run();
}

}  // namespace shapejit::plan
