// How a Reduction kernel walks: its direction, its blocks, its scratch and its prefetches.
#include "plan/reduction/blocks.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "ir/passes.hpp"
#include "ir/powers_of_two.hpp"
#include "ir/scan.hpp"
#include "plan/elementwise/memory.hpp"
#include "plan/elementwise/walk.hpp"
#include "plan/gathers.hpp"

namespace shapejit::plan {
namespace {

using ReductionKernel = kernels::Reduction;

using kernels::RowStep;
using RowWalk = kernels::Reduction::Walk;

// Columns up to which an exact kernel is made for one length of row. Others share kernels by their tail.
constexpr std::int64_t kExactColumnsAlong = 512;
constexpr std::int64_t kExactColumnsAcross = 32;
// IR instructions up to which four copies of a sweep would wait for their accumulator.
constexpr int kLightSweep = 4;
// Vectors of a row that one accumulator takes, in groups, before it joins the row's total.
constexpr int kSegmentVectors = 256;
// Columns that are read side by side across rows. The processor's prefetcher follows that many streams.
constexpr int kSegmentColumns = 8;
// Columns up to which a run is one segment all the same. Sums of contiguous rows run across them up to that.
constexpr int kLoneSegmentColumns = 10;
// Segments that a scan across a vector or two of rows takes at once. No other rows hide its carry's trip
// through memory.
constexpr int kSegmentsOfFewRows = 8;
// Columns up to which a row is unrolled whole when vectors run across rows, and IR instructions for that.
constexpr int kShortRow = 16;
constexpr int kUnrolledWork = 1024;
// IR instructions for one row, up to which a sweep along rows is unrolled over a vector's worth of them.
constexpr int kUnrolledRowWork = 40;
// Rows of a block along which vectors run: enough to hide a call, however short they are.
constexpr int kMostRowsAlong = 64;
// Rows of a block across which vectors run: from enough to prefetch well, to totals that fit the first cache.
constexpr std::int64_t kFewestRowsAcross = 256;
constexpr std::int64_t kMostRowsAcross = 1024;
// Calls that a stage should have, so that threads get even shares, and elements that hide a call.
constexpr std::int64_t kEnoughCalls = 16;
constexpr std::int64_t kElementsPerCall = 4096;
// Elements under which all the rows of a dimension are one block, and a call takes several.
constexpr std::int64_t kSmallBlock = 1024;
constexpr std::int64_t kMostStackBytes = 16 << 10;
// In vector instructions: what ending a row costs each sweep along it.
constexpr int kRowEndWork = 6;

int row_lanes(const x86::Target& target) { return target.vector_bytes() / 4; }

int segment_columns(const RowLoops& loops, RowWalk walk, const x86::Target& target) {
  if (walk == RowWalk::kAlong) return kSegmentVectors * row_lanes(target);
  return loops.extents.back() <= kLoneSegmentColumns ? kLoneSegmentColumns : kSegmentColumns;
}

// Instructions for each element, if vectors run along `dim`.
double walk_cost(const RowLoops& loops, int dim, int work, int lanes) {
  double each_vector = work;
  for (int i = 0; i < std::ssize(loops.operands); ++i) {
    const Strided& operand = loops.operands[i];
    const std::int64_t step = std::abs(operand.strides[dim]) / size_of(operand.dtype);
    if (loops.varies(i) && step > 1) each_vector += static_cast<double>(step <= lanes ? step : 2L * lanes);
  }
  return each_vector * static_cast<double>(kernels::divide_up(loops.extents[dim], lanes)) /
         static_cast<double>(loops.extents[dim]);
}

bool is_streamed(const RowLoops& loops, int operand) {
  return !loops.operands[operand].is_positions && loops.varies(operand) &&
         (loops.rows() == 1 || loops.operands[operand].strides[loops.kept - 1] != 0);
}

std::int64_t streamed_bytes(const RowLoops& loops) {
  std::int64_t bytes = 0;
  for (int i = 0; i < std::ssize(loops.operands); ++i)
    bytes += is_streamed(loops, i) ? size_of(loops.operands[i].dtype) : 0;
  // Enormous stages that broadcast everything would overflow.
  return bytes * std::min(loops.points(), std::int64_t{1} << 40);
}

double estimate_nanoseconds(const RowLoops& loops, std::span<const RowStep> steps, RowWalk walk,
                            const Machine& machine) {
  const int dim = vector_dim_of(loops, walk);
  const auto rows = static_cast<double>(loops.rows());
  const auto points = static_cast<double>(loops.points());
  const double row_ends = walk == RowWalk::kAlong ? rows * kRowEndWork : 0;
  const std::int64_t bytes = streamed_bytes(loops);
  double instructions = 0;
  double speedup = has_long_plain_runs(loops, dim) ? machine.core->streaming.plain_speedup : 1;
  for (const RowStep& step : steps) {
    if (!step.is_usual()) continue;
    const int lanes = row_lanes(machine.target) / (step.program.is_wide() ? 2 : 1);
    const int work = work_of(step.program);
    instructions +=
        step.sweeps ? points * walk_cost(loops, dim, work, lanes) + row_ends : rows * work / lanes;
    if (step.sweeps) speedup = std::min(speedup, speedup_of_plain_runs(step.program, bytes, machine));
  }
  if (machine.target.isa == x86::Isa::kNone) return 2 * row_lanes(machine.target) * instructions;
  constexpr double kInstructionsPerNanosecond = 5;
  const double rough = std::max(instructions / kInstructionsPerNanosecond,
                                machine.nanoseconds_to_move(static_cast<double>(bytes)));
  return rough / speedup + nanoseconds_to_displace(loops, dim, machine);
}

bool is_usual_sweep(const RowStep& step) { return step.sweeps && step.is_usual(); }

class LaunchPlanner {
 public:
  LaunchPlanner(const RowLoops& loops, RowSteps steps, RowWalk walk, const Machine& machine)
      : loops_(loops),
        machine_(machine),
        locals_(std::move(steps.locals)),
        kernel_{.target = machine.target, .steps = std::move(steps.steps), .walk = walk},
        sweeps_(std::ranges::count_if(kernel_.steps, is_usual_sweep)) {}

  Launch plan() && {
    choose_unrolling();
    if (!along_ && kernel_.segment > 0) add_carries();
    const double nanoseconds = estimate_nanoseconds(loops_, kernel_.steps, kernel_.walk, machine_);
    choose_strips();
    if (nanoseconds >= kLongWorkNanoseconds) refine_granule();
    choose_columns();
    for (RowStep& step : kernel_.steps) step.unrolls_rows = is_worth_unrolling_rows(step);
    for (const RowLocal& local : locals_) place_local(local);

    const bool one_call = nanoseconds < kMinParallelNanoseconds && fits_one_call();
    if (!one_call && streamed_bytes(loops_) > machine_.l2_bytes / 2) choose_prefetches();
    Launch launch = describe(one_call);
    launch.nanoseconds = nanoseconds;
    return launch;
  }

 private:
  bool fits_one_call() const {
    return split_ == 0 && strips_.extent <= strips_.longest && scratch_bytes_ == 0 &&
           std::ranges::none_of(loops_.operands, &Strided::needs_binding);
  }

  Launch describe(bool one_call) {
    LaunchBuilder builder(1, one_call);
    builder.launch.scratch_bytes = scratch_bytes_;
    builder.launch.sizes.front() = strips_.extent;
    if (!one_call) builder.launch.work = strips_;
    builder.set_loops(outer_, 1);
    if (loops_.extents.back().changes && !inner_.extents.back().changes)
      builder.keep_strides_up_to(2 * inner_.extents.back());

    for (int dim = 0; dim < inner_.rank(); ++dim)
      kernel_.extents.push_back(dim == counted_ ? Strips::kCount : builder.extent(inner_.extents[dim]));
    for (std::size_t i = 0; i < inner_.operands.size(); ++i) {
      const Strided& operand = inner_.operands[i];
      const bool is_bound = !one_call && operand.buffer != kOnStack;
      kernels::Operand& described = kernel_.operands.emplace_back(
          builder.describe(operand, is_bound ? builder.bind(outer_.operands[i]) : 0, inner_.rank()));
      if (operand.buffer == kOnStack)
        std::tie(described.slot, described.offset) =
            std::pair(ReductionKernel::kOnStack, operand.offset.value);
    }
    builder.add(std::move(kernel_));
    return std::move(builder.launch);
  }

  int operand_count() const { return static_cast<int>(loops_.operands.size()); }

  // Of cache, for each row of a block.
  std::int64_t row_bytes() const {
    const std::int64_t length = std::min(loops_.row_length(), machine_.l2_bytes);
    std::int64_t bytes = 0;
    for (int i = 0; i < operand_count(); ++i)
      bytes += size_of(loops_.operands[i].dtype) * (is_streamed(loops_, i) ? length : 1);
    for (const RowLocal& local : locals_) {
      if (local.is_usual) bytes += size_of(local.dtype) * (local.varies ? length : 1);
    }
    return bytes;
  }

  bool varies(int operand) const {
    return operand < operand_count() ? loops_.varies(operand) : locals_[operand - operand_count()].varies;
  }

  // The copies of a step that fit the registers.
  int fitting_copies(const RowStep& step) const {
    const int registers = kernel_.target.vector_registers();
    const int live = std::max(1, ir::peak_live_values(step.program));
    const auto folds = static_cast<int>(step.folds.size());
    // Across rows, each copy has an accumulator for each fold. Along, the row has one and so has a segment.
    if (!along_) return (registers - kWorkingRegisters) / (folds + std::max(1, live - 1));
    if (folds > 0) return (registers - 2 * folds) / live;
    // The copies share the inputs that are one value in a row.
    const auto inputs = std::span(step.operands).first(step.program.inputs.size());
    const auto shared =
        static_cast<int>(std::ranges::count_if(inputs, [&](int input) { return !varies(input); }));
    return std::max(registers / live, (registers - shared) / std::max(2, live - shared));
  }

  // Each tile works out the index anew, so a few wide ones, which know the row's length, are best.
  bool takes_whole_gathered_rows() const {
    const Amount rows = loops_.extents[rows_dim_];
    const auto is_gathered = [&](const Strided& each) {
      return each.reach != 0 && moves_by_rows(loops_, each, rows_dim_);
    };
    return !along_ && !rows.changes && rows <= kMostRowsAcross &&
           loops_.points(0, rows_dim_) >= kEnoughCalls && std::ranges::any_of(loops_.operands, is_gathered);
  }

  int unroll_of(const RowStep& step) const {
    // Two halves make one vector of terms.
    const int least = along_ && step.folds_halves() ? 2 : 1;
    if (!step.is_usual()) return least;
    // The copies share the work on an index.
    if (step.folds.size() == 1 && step.program.gathers() && takes_whole_gathered_rows() &&
        work_of(step.program) <= kUnrolledRowWork)
      return kernel_.target.vector_registers() / 4;
    const int work = work_of(step.program);
    const int most = along_ && !step.folds.empty() && work <= kLightSweep ? 8 : 4;
    const int fitting = std::min(fitting_copies(step), kUnrolledWork / 2 / work);
    return power_of_two_at_most(std::clamp(fitting, least, most));
  }

  void choose_unrolling() {
    const std::int64_t columns = loops_.extents.back();
    const int segment = segment_columns(loops_, kernel_.walk, kernel_.target);
    const bool is_segmented = along_ || columns > segment || columns < loops_.row_length();
    int heaviest = 0;
    for (RowStep& step : kernel_.steps) {
      step.unroll = unroll_of(step);
      if (is_usual_sweep(step)) heaviest = std::max(heaviest, work_of(step.program));
    }
    kernel_.unrolls_columns = !along_ && columns <= kShortRow && columns * heaviest <= kUnrolledWork &&
                              std::ranges::any_of(loops_.operands, [](const Strided& operand) {
                                return std::abs(operand.strides.back()) == size_of(operand.dtype);
                              });
    if (is_segmented) kernel_.segment = segment;
  }

  void add_carries() {
    const bool are_few = loops_.extents[rows_dim_] <= lanes_;
    for (RowStep& step : kernel_.steps) {
      const std::vector<ir::ValueId> scans = ir::scans_in(step.program);
      if (!scans.empty() && step.folds.empty() && are_few) step.segments = kSegmentsOfFewRows;
      if (!step.carries.empty()) continue;
      for (const ir::ValueId scan : scans) {
        step.carries.push_back(operand_count() + static_cast<int>(locals_.size()));
        locals_.push_back({ir::storage_type(step.program.instructions[scan].type), false, step.is_usual()});
      }
    }
  }

  bool is_worth_unrolling_rows(const RowStep& step) const {
    const Amount columns = inner_.extents.back();
    if (!along_ || step.folds.empty() || !step.is_usual() || columns.changes ||
        columns != loops_.row_length())
      return false;
    const int lanes = step.program.is_wide() ? lanes_ / 2 : lanes_;
    return kernels::divide_up(columns, lanes) * work_of(step.program) <= kUnrolledRowWork;
  }

  // Sweeps after the first should find their rows in the cache.
  std::int64_t block_along() const {
    std::int64_t rows = sweeps_ > 1 ? machine_.l1_bytes * 5 / 8 / row_bytes() : kMostRowsAlong;
    if (loops_.points() > kEnoughCalls * kElementsPerCall)
      rows = std::min(rows, loops_.rows() / kEnoughCalls);
    rows = std::clamp<std::int64_t>(rows, 1, kMostRowsAlong);
    return rows >= loops_.extents[rows_dim_] ? rows : power_of_two_at_most(rows);
  }

  std::int64_t block_across() const {
    std::int64_t most = std::clamp(loops_.rows() / kEnoughCalls, kFewestRowsAcross, kMostRowsAcross);
    if (sweeps_ > 1) {
      const std::int64_t in_l1 = machine_.l1_bytes / 2 / row_bytes();
      const std::int64_t in_l2 = std::max(machine_.l2_bytes / 2 / row_bytes(), kFewestRowsAcross);
      most = std::min(most, in_l1 >= 4L * lanes_ ? in_l1 : in_l2);
    }
    const std::int64_t extent = loops_.extents[rows_dim_];
    return kernels::round_up(even_block(extent, most), lanes_);
  }

  // A strip is some rows, or some whole blocks if those are small.
  void choose_strips() {
    const Amount rows = loops_.extents[rows_dim_];
    const std::int64_t block_elements = rows * loops_.row_length();
    const bool counts_blocks = rows_dim_ > 0 && (block_elements < kSmallBlock || takes_whole_gathered_rows());
    split_ = counts_blocks ? rows_dim_ - 1 : rows_dim_;
    counted_ = counts_blocks ? ReductionKernel::kBlocks : ReductionKernel::kRows;

    std::vector<int> dims = dims_between(0, split_);
    dims.insert(dims.begin(), split_);
    outer_ = loops_.select(dims);
    dims = dims_between(split_, loops_.rank());
    if (!counts_blocks) dims.insert(dims.begin(), Loops::kUnit);
    inner_ = loops_.select(dims);

    std::int64_t granule = std::max<std::int64_t>(kElementsPerCall / block_elements, 1);
    if (counts_blocks) {
      kernel_.most_rows = static_cast<int>(rows);
    } else {
      granule = along_ ? block_along() : block_across();
      kernel_.most_rows = along_ ? kMostRowsAlong : static_cast<int>(granule);
    }
    strips_ = {loops_.extents[split_], granule, granule};
    if (counts_blocks && !rows.changes) return;
    kernel_.row_tail = along_ ? 0 : static_cast<int>(rows % lanes_);
    if (!along_ && locals_.empty()) kernel_.most_rows = 0;  // nothing depends on it
    if (any_changes(loops_.extents)) kernel_.most_rows = power_of_two_at_least(kernel_.most_rows);
  }

  // Many threads can then share the work evenly, while few still take whole blocks.
  void refine_granule() {
    constexpr std::int64_t kRowsAcross = 64;
    const std::int64_t granules = outer_.points() / strips_.granule;
    if (counted_ == ReductionKernel::kBlocks || granules >= kPiecesOfLongWork) return;
    const std::int64_t least = along_ ? 1 : kRowsAcross;
    strips_.granule = std::min(
        strips_.granule, kernels::round_up(std::max(least, outer_.points() / kPiecesOfLongWork), least));
  }

  // Long rows share kernels by their tail, whether or not they change. A row that is folded whole is known.
  void choose_columns() {
    Amount& columns = inner_.extents.back();
    const bool is_long = columns > (along_ ? kExactColumnsAlong : kExactColumnsAcross) &&
                         columns == loops_.row_length() && counted_ == ReductionKernel::kRows;
    columns.changes = (columns.changes || is_long) && kernel_.segment > 0 && !kernel_.unrolls_columns;
    if (columns.changes)
      kernel_.column_tail = static_cast<int>(columns % (along_ ? lanes_ : kernel_.segment));
  }

  // Vectors run through a local as they do through the operands.
  void place_local(const RowLocal& local) {
    Strided operand{kOnStack, local.dtype, std::vector<Amount>(inner_.rank())};
    Amount bytes = size_of(local.dtype);
    const auto extend = [&](int dim, Amount extent) {
      operand.strides[dim] = std::exchange(bytes, bytes * extent);
    };
    const std::int64_t capacity = kernels::round_up(kernel_.most_rows, lanes_);
    if (!along_ || !local.varies) extend(ReductionKernel::kRows, capacity);
    for (int dim = inner_.rank() - 1; dim > ReductionKernel::kRows && local.varies; --dim)
      extend(dim, inner_.extents[dim]);
    if (along_ && local.varies)
      extend(ReductionKernel::kRows, counted_ == ReductionKernel::kBlocks ? capacity : strips_.longest);

    const std::int64_t taken = kernels::round_up(bytes, kernels::kLineBytes);
    if (!bytes.changes && kernel_.stack_bytes + taken <= kMostStackBytes) {
      operand.offset = std::exchange(kernel_.stack_bytes, kernel_.stack_bytes + static_cast<int>(taken));
    } else {
      operand.buffer = Bindings::kScratch;
      operand.offset = std::exchange(scratch_bytes_, scratch_bytes_ + taken);
    }
    outer_.operands.push_back({.buffer = operand.buffer, .offset = operand.offset});
    inner_.operands.push_back(std::move(operand));
  }

  // A sweep over cached rows would leave memory idle, so it fetches what another sweep will be the first to
  // touch: later in this block, or in the next.
  void choose_prefetches() {
    if (!along_ || sweeps_ < 2 || row_bytes() > machine_.l1_bytes) return;
    std::vector<RowStep*> sweeps;
    for (RowStep& step : kernel_.steps) {
      if (is_usual_sweep(step)) sweeps.push_back(&step);
    }
    for (int operand = 0; operand < operand_count(); ++operand) {
      const Strided& each = loops_.operands[operand];
      const auto first = std::ranges::find_if(
          sweeps, [&](const RowStep* step) { return std::ranges::count(step->operands, operand) > 0; });
      if (!is_streamed(loops_, operand) || !each.is_contiguous() || first == sweeps.end()) continue;
      const auto idlest = std::ranges::max_element(sweeps, {}, [&](const RowStep* step) {
        return step == *first ? 0.0
                              : work_of(step->program) / static_cast<double>(step->prefetches.size() + 1);
      });
      (*idlest)->prefetches.push_back(idlest < first ? operand : add_next_block(operand));
    }
  }

  // An operand that is one block ahead of another.
  int add_next_block(int operand) {
    Strided ahead = outer_.operands[operand];
    ahead.offset =
        ahead.offset + ahead.strides[0] * (counted_ == ReductionKernel::kBlocks ? 1 : strips_.longest);
    outer_.operands.push_back(std::move(ahead));
    inner_.operands.push_back(Strided(inner_.operands[operand]));
    return static_cast<int>(inner_.operands.size()) - 1;
  }

  static constexpr int kOnStack = Bindings::kConstants - 1;  // in place of a buffer

  const RowLoops& loops_;
  const Machine& machine_;
  std::vector<RowLocal> locals_;
  ReductionKernel kernel_;
  std::int64_t sweeps_;
  bool along_ = kernel_.walk == RowWalk::kAlong;
  int lanes_ = row_lanes(machine_.target);
  int rows_dim_ = loops_.kept - 1;  // of the loops

  Strips strips_;
  int split_ = 0;    // the dimension of the loops that is cut into strips
  int counted_ = 0;  // the same one among the kernel's
  // Both have the kernel's operands.
  Loops outer_;  // over that dimension, and then those outside it
  Loops inner_;  // over the kernel's dimensions
  std::int64_t scratch_bytes_ = 0;
};

}  // namespace

int vector_dim_of(const RowLoops& loops, RowWalk walk) {
  return walk == RowWalk::kAlong ? loops.rank() - 1 : loops.kept - 1;
}

RowWalk choose_row_walk(const RowLoops& loops, int work, int sweeps, const x86::Target& target) {
  const auto cost = [&](RowWalk walk) {
    return walk_cost(loops, vector_dim_of(loops, walk), work, row_lanes(target));
  };
  const double row_ends =
      static_cast<double>(sweeps * kRowEndWork) / static_cast<double>(loops.extents.back());
  const bool is_along = loops.rows() == 1 || cost(RowWalk::kAlong) + row_ends <= cost(RowWalk::kAcross);
  return is_along ? RowWalk::kAlong : RowWalk::kAcross;
}

std::int64_t count_segments(const RowLoops& loops, RowWalk walk, const x86::Target& target) {
  const std::int64_t columns = loops.extents.back();
  return loops.row_length() / columns * kernels::divide_up(columns, segment_columns(loops, walk, target));
}

std::int64_t count_blocks(const RowLoops& loops, RowWalk walk) {
  const std::int64_t rows = loops.extents[loops.kept - 1];
  return loops.rows() / rows * (walk == RowWalk::kAlong ? rows : kernels::divide_up(rows, kFewestRowsAcross));
}

Launch launch_rows(const RowLoops& loops, RowSteps steps, RowWalk walk, const Machine& machine) {
  return LaunchPlanner(loops, std::move(steps), walk, machine).plan();
}

}  // namespace shapejit::plan
