// How a Rows kernel walks: its direction, its blocks, its scratch and its prefetches.
#include "plan/reduction/blocks.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "ir/passes.hpp"
#include "plan/elementwise/planner.hpp"

namespace shapejit::plan {
namespace {

using kernels::Rows;
using kernels::RowStep;
using RowWalk = kernels::Rows::Walk;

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
    const kernels::Operand& operand = loops.operands[i];
    const std::int64_t step = std::abs(operand.strides[dim]) / size_of(operand.dtype);
    if (loops.varies(i) && step > 1) each_vector += static_cast<double>(step <= lanes ? step : 2L * lanes);
  }
  return each_vector * static_cast<double>(kernels::divide_up(loops.extents[dim], lanes)) /
         static_cast<double>(loops.extents[dim]);
}

bool is_streamed(const RowLoops& loops, int operand) {
  return loops.varies(operand) && (loops.rows() == 1 || loops.operands[operand].strides[loops.kept - 1] != 0);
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
  double instructions = 0;
  for (const RowStep& step : steps) {
    if (!step.is_usual()) continue;
    const int lanes = row_lanes(machine.target) / (step.program.is_wide() ? 2 : 1);
    const int work = work_of(step.program);
    instructions +=
        step.sweeps ? points * walk_cost(loops, dim, work, lanes) + row_ends : rows * work / lanes;
  }
  if (machine.target.isa == x86::Isa::kNone) return 2 * row_lanes(machine.target) * instructions;
  constexpr double kInstructionsPerNanosecond = 5;
  return std::max(instructions / kInstructionsPerNanosecond,
                  machine.nanoseconds_to_move(static_cast<double>(streamed_bytes(loops))));
}

bool is_usual_sweep(const RowStep& step) { return step.sweeps && step.is_usual(); }

class LaunchPlanner {
 public:
  LaunchPlanner(const RowLoops& loops, RowSteps steps, RowWalk walk, const Machine& machine, Fit fit)
      : loops_(loops),
        machine_(machine),
        fit_(fit),
        locals_(std::move(steps.locals)),
        kernel_(launch_.kernel),
        along_(walk == RowWalk::kAlong),
        lanes_(row_lanes(machine.target)),
        rows_dim_(loops.kept - 1) {
    kernel_.target = machine.target;
    kernel_.walk = walk;
    kernel_.steps = std::move(steps.steps);
    sweeps_ = std::ranges::count_if(kernel_.steps, is_usual_sweep);
  }

  RowsLaunch plan(double direct_nanoseconds) && {
    choose_unrolling();
    launch_.nanoseconds = estimate_nanoseconds(loops_, kernel_.steps, kernel_.walk, machine_);
    choose_counts(launch_.nanoseconds < direct_nanoseconds);
    for (RowStep& step : kernel_.steps) step.unrolls_rows = is_worth_unrolling_rows(step);
    place_locals();
    const bool stretches = stretch_strides();
    launch_.direct = !stretches && launch_.nanoseconds < direct_nanoseconds && launch_.units() == 1 &&
                     launch_.scratch_bytes == 0;
    if (launch_.direct) return std::move(launch_);
    for (int i = 0; i < operand_count(); ++i)
      std::tie(kernel_.operands[i].slot, kernel_.operands[i].offset) = std::pair(i, 0);
    if (streamed_bytes(loops_) > machine_.l2_bytes / 2) choose_prefetches();
    auto slot = static_cast<int>(launch_.outer.operands.size());
    for (kernels::Operand& local : local_operands()) {
      if (local.slot != Rows::kOnStack) local.slot = slot++;
    }
    if (stretches) kernel_.length_slot = slot;
    launch_.length = fit_.changing_extent;
    return std::move(launch_);
  }

 private:
  int operand_count() const { return static_cast<int>(loops_.operands.size()); }
  std::span<kernels::Operand> local_operands() {
    return std::span(kernel_.operands).subspan(operand_count(), locals_.size());
  }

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

  int unroll_of(const RowStep& step) const {
    // Two halves make one vector of terms.
    const int least = along_ && step.folds_halves() ? 2 : 1;
    if (!step.is_usual()) return least;
    const int work = work_of(step.program);
    const int most = along_ && !step.folds.empty() && work <= kLightSweep ? 8 : 4;
    const int fitting = std::min(fitting_copies(step), kUnrolledWork / 2 / work);
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp(fitting, least, most))));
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
                              std::ranges::any_of(loops_.operands, [](const kernels::Operand& operand) {
                                return std::abs(operand.strides.back()) == size_of(operand.dtype);
                              });
    if (is_segmented) kernel_.segment = segment;
  }

  bool is_worth_unrolling_rows(const RowStep& step) const {
    const std::int64_t columns = kernel_.extents.back();
    if (!along_ || step.folds.empty() || !step.is_usual() || columns != loops_.row_length()) return false;
    const int lanes = step.program.is_wide() ? lanes_ / 2 : lanes_;
    return kernels::divide_up(columns, lanes) * work_of(step.program) <= kUnrolledRowWork;
  }

  // Sweeps after the first should find their rows in the cache.
  std::int64_t block_along() const {
    std::int64_t rows = sweeps_ > 1 ? machine_.l1_bytes * 5 / 8 / row_bytes() : kMostRowsAlong;
    if (loops_.points() > kEnoughCalls * kElementsPerCall)
      rows = std::min(rows, loops_.rows() / kEnoughCalls);
    rows = std::clamp<std::int64_t>(rows, 1, kMostRowsAlong);
    return rows >= loops_.extents[rows_dim_] ? rows : std::bit_floor(static_cast<unsigned>(rows));
  }

  std::int64_t block_across() const {
    std::int64_t most = std::clamp(loops_.rows() / kEnoughCalls, kFewestRowsAcross, kMostRowsAcross);
    if (sweeps_ > 1) {
      const std::int64_t in_l1 = machine_.l1_bytes / 2 / row_bytes();
      const std::int64_t in_l2 = std::max(machine_.l2_bytes / 2 / row_bytes(), kFewestRowsAcross);
      most = std::min(most, in_l1 >= 4L * lanes_ ? in_l1 : in_l2);
    }
    const std::int64_t extent = loops_.extents[rows_dim_];
    return kernels::round_up(kernels::divide_up(extent, kernels::divide_up(extent, most)), lanes_);
  }

  // Small blocks leave no count for the length of a row, which a general kernel should take. Across rows,
  // that is worth a call for each block only if they are few, and are not all one direct call.
  bool prefers_any_length(bool may_be_direct) const {
    if (!fit_.is_general() || loops_.extents.back() != loops_.row_length()) return false;
    return along_ || (!may_be_direct && loops_.rows() / loops_.extents[rows_dim_] <= kEnoughCalls);
  }

  void choose_counts(bool may_be_direct) {
    const std::int64_t rows = loops_.extents[rows_dim_];
    const std::int64_t block_elements = rows * loops_.row_length();
    const bool is_one_run = loops_.extents.back() == loops_.row_length();
    const bool counts_blocks =
        rows_dim_ > 0 && block_elements < kSmallBlock && !prefers_any_length(may_be_direct);
    const int split = counts_blocks ? rows_dim_ - 1 : rows_dim_;
    std::vector<int> dims(loops_.rank());
    std::iota(dims.begin(), dims.end(), 0);
    launch_.outer = loops_.select(std::span(dims).first(split));
    launch_.split_extent = loops_.extents[split];
    for (const kernels::Operand& operand : loops_.operands)
      launch_.split_strides.push_back(operand.strides[split]);
    dims.erase(dims.begin(), dims.begin() + split);
    if (!counts_blocks) dims.insert(dims.begin(), -1);
    Loops inner = loops_.select(dims);
    kernel_.operands = std::move(inner.operands);
    kernel_.extents = std::move(inner.extents);
    kernel_.extents[counts_blocks ? Rows::kBlocks : Rows::kRows] = kernels::kCount;
    launch_.columns = loops_.extents.back();
    if (counts_blocks) {
      launch_.granule = kElementsPerCall / block_elements;
      kernel_.most_rows = static_cast<int>(rows);
      return;
    }
    launch_.granule = along_ ? block_along() : block_across();
    kernel_.most_rows = along_ ? kMostRowsAlong : static_cast<int>(launch_.granule);
    if (fit_.is_general())
      kernel_.most_rows = static_cast<int>(std::bit_ceil(static_cast<unsigned>(kernel_.most_rows)));
    kernel_.row_tail = along_ ? 0 : static_cast<int>(rows % lanes_);
    const bool is_short = launch_.columns <= (along_ ? kExactColumnsAlong : kExactColumnsAcross);
    if (is_one_run && kernel_.segment > 0 && !kernel_.unrolls_columns && (fit_.is_general() || !is_short)) {
      kernel_.extents.back() = kernels::kSecondCount;
      kernel_.column_tail = static_cast<int>(launch_.columns % (along_ ? lanes_ : kernel_.segment));
    }
  }

  bool stretch_strides() {
    std::vector<std::int64_t> extents = kernel_.extents;
    for (std::int64_t& extent : extents)
      extent = kernels::actual_extent(extent, launch_.split_extent, launch_.columns);
    return fit_.stretch(kernel_.operands, extents);
  }

  void place_locals() {
    const std::int64_t capacity = kernels::round_up(kernel_.most_rows, lanes_);
    for (const RowLocal& local : locals_) {
      kernels::Operand operand{Rows::kOnStack, local.dtype,
                               std::vector<std::int64_t>(kernel_.extents.size())};
      std::int64_t bytes = size_of(local.dtype);
      const auto extend = [&](std::size_t dim, std::int64_t extent) {
        operand.strides[dim] = std::exchange(bytes, bytes * extent);
      };
      if (!along_ || !local.varies) extend(Rows::kRows, capacity);
      for (std::size_t inner = 1; inner + Rows::kRows < operand.strides.size() && local.varies; ++inner)
        extend(operand.strides.size() - inner, loops_.extents[loops_.rank() - inner]);
      if (along_ && local.varies)
        extend(Rows::kRows, kernel_.extents[Rows::kRows] > 0 ? capacity : launch_.granule);
      bytes = kernels::round_up(bytes, kernels::kLineBytes);
      const bool has_fixed_size = !local.varies || kernel_.extents.back() > 0;
      if (has_fixed_size && kernel_.stack_bytes + bytes <= kMostStackBytes) {
        operand.offset = std::exchange(kernel_.stack_bytes, kernel_.stack_bytes + static_cast<int>(bytes));
      } else {
        operand.slot = 0;  // numbered once the prefetches are known
        launch_.scratch_offsets.push_back(
            std::exchange(launch_.scratch_bytes, launch_.scratch_bytes + bytes));
      }
      kernel_.operands.push_back(std::move(operand));
    }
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
      const kernels::Operand& each = loops_.operands[operand];
      const auto first = std::ranges::find_if(
          sweeps, [&](const RowStep* step) { return std::ranges::count(step->operands, operand) > 0; });
      if (!is_streamed(loops_, operand) || each.strides.back() != size_of(each.dtype) ||
          first == sweeps.end())
        continue;
      const auto idlest = std::ranges::max_element(sweeps, {}, [&](const RowStep* step) {
        return step == *first ? 0.0
                              : work_of(step->program) / static_cast<double>(step->prefetches.size() + 1);
      });
      (*idlest)->prefetches.push_back(idlest < first ? operand : add_next_block(operand));
    }
  }

  // An operand that is one block ahead of another.
  int add_next_block(int operand) {
    const auto index = static_cast<int>(kernel_.operands.size());
    kernel_.operands.push_back(kernels::Operand(kernel_.operands[operand]));
    kernel_.operands.back().slot = static_cast<int>(launch_.outer.operands.size());
    const std::int64_t stride = launch_.split_strides[operand];
    launch_.split_strides.push_back(stride);
    launch_.outer.operands.push_back(kernels::Operand(launch_.outer.operands[operand]));
    launch_.outer.operands.back().offset += stride * (kernel_.extents[Rows::kRows] > 0 ? 1 : launch_.granule);
    return index;
  }

  const RowLoops& loops_;
  const Machine& machine_;
  Fit fit_;
  std::vector<RowLocal> locals_;
  RowsLaunch launch_;
  Rows& kernel_;
  bool along_;
  int lanes_;
  int rows_dim_;  // of the loops
  std::int64_t sweeps_ = 0;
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

RowsLaunch plan_launch(const RowLoops& loops, RowSteps steps, RowWalk walk, const Machine& machine,
                       double direct_nanoseconds, Fit fit) {
  return LaunchPlanner(loops, std::move(steps), walk, machine, fit).plan(direct_nanoseconds);
}

}  // namespace shapejit::plan
