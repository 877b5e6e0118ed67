#include "plan/reduction/planner.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "ir/builder.hpp"
#include "ir/fold.hpp"
#include "plan/reduction/order.hpp"

namespace shapejit::plan {
namespace {

using RowWalk = kernels::Rows::Walk;

// Segments in a chunk of a row that is cut, and the fewest chunks that threads can share evenly.
constexpr std::int64_t kChunkSegments = 16;
constexpr std::int64_t kEnoughChunks = 16;
// Runs up to this long would leave most lanes idle, so vectors take one element from each of several chunks.
constexpr std::int64_t kShortRun = 4;
// In one sweep, since each takes up to two registers for every interleaved copy.
constexpr int kMostFolds = 4;

// Through the dimensions from `first` on, as they stand.
Route straight_route(const Loops& loops, int first) {
  Route route;
  for (int dim = first; dim < loops.rank(); ++dim) {
    if (loops.extents[dim] > 1) route.push_back({.dim = dim});
  }
  return route;
}

class RowsPlanner {
 public:
  RowsPlanner(const parts::Stage& stage, const Machine& machine, Fit fit)
      : stage_(stage), machine_(machine), fit_(fit) {}

  RowsPlan plan(double direct_nanoseconds) && {
    const RowOrder order = row_order_of(stage_, machine_.target);
    RowLoops loops = collapse_rows(loops_of(stage_), order.route);
    const std::span extents(loops.extents);
    plan_.loops = list_text(extents.first(loops.kept)) + " rows of " + list_text(extents.subspan(loops.kept));
    plan_.shared_slot = std::ranges::max(loops.operands, {}, &kernels::Operand::slot).slot + 1;
    const StepRules rules{
        .vector_dim = vector_dim_of(loops, order.walk),
        .most_folds = std::min(kMostFolds, (machine_.target.vector_registers() - kWorkingRegisters) / 2),
        .keeps_rows = !order.in_chunks};
    RowSteps steps = cut_into_steps(stage_.program, stage_.folds, loops, rules);
    if (fit_.is_general()) plan_.divisors = lift_divisors(steps, loops, plan_.shared_slot + 1);
    if (order.in_chunks) {
      launch_each_step(loops, std::move(steps), order.walk);
    } else {
      add_launch(plan_launch(loops, std::move(steps), order.walk, machine_, direct_nanoseconds, fit_));
    }
    return std::move(plan_);
  }

 private:
  template <class Launch>
  void add_launch(Launch launch) {
    if (is_due(when_, false)) plan_.nanoseconds += launch.nanoseconds;
    plan_.launches.push_back({std::move(launch), when_});
  }

  // An element for each point of the first `rank` loops. The first `inner` of them lie closest together.
  kernels::Operand add_shared(DType dtype, const Loops& loops, int inner, int rank) {
    kernels::Operand operand{plan_.shared_slot, dtype, std::vector<std::int64_t>(loops.rank()),
                             plan_.shared_bytes};
    std::int64_t stride = size_of(dtype);
    for (const auto& [begin, end] : {std::pair(0, inner), std::pair(inner, rank)}) {
      for (int dim = end - 1; dim >= begin; --dim)
        operand.strides[dim] = std::exchange(stride, stride * loops.extents[dim]);
    }
    plan_.shared_bytes += kernels::round_up(stride, kernels::kLineBytes);
    return operand;
  }

  void launch_each_step(RowLoops loops, RowSteps steps, RowWalk walk) {
    for (const RowLocal& local : steps.locals)
      loops.operands.push_back(add_shared(local.dtype, loops, 0, loops.kept));
    for (kernels::RowStep& step : steps.steps) {
      RowLoops own{{loops.extents}, loops.kept};
      for (int i = 0; i < std::ssize(step.operands); ++i)
        own.operands.push_back(loops.operands[std::exchange(step.operands[i], i)]);
      when_ = std::exchange(step.when, kernels::When::kAlways);
      if (step.checks) {
        own.operands.push_back(add_shared(DType::kBool, loops, 0, loops.kept));
        launch_pointwise(own, step);
        plan_.launches.back().doubts = {own.operands.back().offset, loops.rows()};
      } else if (step.folds.empty()) {
        launch_pointwise(own, step);
      } else {
        launch_chunks(own, step, walk);
      }
    }
  }

  void launch_pointwise(const RowLoops& loops, const kernels::RowStep& step) {
    parts::Stage stage{.program = step.program};
    std::vector<int> dims;
    for (int dim = 0; dim < (step.sweeps ? loops.rank() : loops.kept); ++dim) {
      if (loops.extents[dim] > 1) dims.push_back(dim);
    }
    const Loops own = loops.select(dims);
    stage.extents = Dims(own.extents);
    for (const kernels::Operand& operand : own.operands) {
      parts::Access access{operand.slot, operand.dtype, Dims(operand.strides),
                           operand.offset / size_of(operand.dtype)};
      for (std::int64_t& stride : access.strides) stride /= size_of(operand.dtype);
      (stage.inputs.size() < step.program.inputs.size() ? stage.inputs : stage.outputs).push_back(access);
    }
    add_launch(plan_elementwise(stage, machine_, 0));
  }

  // Here and below, the loops have the sweep's operands in its own order.
  void launch_sweep(const RowLoops& loops, const kernels::RowStep& sweep, RowWalk walk) {
    if (count_segments(loops, walk, machine_.target) > kMostSegments)
      return launch_chunks(loops, sweep, walk);
    add_launch(plan_launch(loops, {{sweep}}, walk, machine_, 0, fit_));
  }

  // Each chunk of a row is swept as a row of its own, and another sweep folds their totals. The row's extents
  // and the walk decide all of that.
  void launch_chunks(const RowLoops& loops, const kernels::RowStep& sweep, RowWalk walk) {
    const std::int64_t segments = count_segments(loops, walk, machine_.target);
    std::int64_t wanted = std::max(std::min(segments, kEnoughChunks), segments / kChunkSegments);
    int dim = loops.kept;
    for (; dim + 1 < loops.rank() && loops.extents[dim] <= wanted; ++dim)
      wanted = kernels::divide_up(wanted, loops.extents[dim]);
    const std::int64_t extent = loops.extents[dim];
    std::int64_t length = std::max<std::int64_t>(extent / wanted, 1);
    if (length > kernels::kLineBytes) length -= length % kernels::kLineBytes;  // chunks stay aligned

    Loops chunks = loops;
    chunks.extents[dim] = kernels::divide_up(extent, length);
    Loops totals{{chunks.extents.begin(), chunks.extents.begin() + dim + 1}};
    for (kernels::Operand& operand : chunks.operands) {
      const std::int64_t stride = operand.strides[dim];
      operand.strides.insert(operand.strides.begin() + dim, stride * length);
    }
    chunks.extents.insert(chunks.extents.begin() + dim + 1, length);
    for (std::size_t i = 0; i < sweep.folds.size(); ++i) {
      kernels::Operand& operand = chunks.operands[sweep.output(i)];
      totals.operands.push_back(operand = add_shared(operand.dtype, chunks, loops.kept, dim + 1));
    }
    for (std::size_t i = 0; i < sweep.folds.size(); ++i)
      totals.operands.push_back(loops.operands[sweep.output(i)]);

    const auto sweep_chunks = [&] {
      launch_sweep(collapse_rows(chunks, straight_route(chunks, dim + 1)), sweep,
                   loops.extents.back() <= kShortRun ? RowWalk::kAcross : walk);
    };
    chunks.extents[dim] = extent / length;
    sweep_chunks();
    if (extent % length != 0) {
      for (kernels::Operand& operand : chunks.operands)
        operand.offset += chunks.extents[dim] * operand.strides[dim];
      chunks.extents[dim] = 1;
      chunks.extents[dim + 1] = extent % length;
      sweep_chunks();
    }
    Route through_totals = straight_route(totals, loops.kept);
    for (std::size_t i = 1; i < through_totals.size(); ++i) through_totals[i].merges = true;
    launch_sweep(collapse_rows(totals, through_totals), sweep_of_totals(sweep), walk);
  }

  static kernels::RowStep sweep_of_totals(const kernels::RowStep& sweep) {
    kernels::RowStep step{.sweeps = true};
    std::ranges::transform(sweep.folds, std::back_inserter(step.folds), ir::fold_of_totals);
    ir::Builder builder(sweep.program.features);
    for (const ir::Output& term : std::span(sweep.program.outputs).first(sweep.folds.size()))
      builder.output(builder.input(term.dtype), term.dtype);
    step.program = builder.finish();
    for (int i = 0; i < 2 * std::ssize(sweep.folds); ++i) step.operands.push_back(i);
    return step;
  }

  const parts::Stage& stage_;
  const Machine& machine_;
  Fit fit_;
  RowsPlan plan_;
  kernels::When when_ = kernels::When::kAlways;  // of the launches that are being added
};

}  // namespace

RowsPlan plan_rows(const parts::Stage& stage, const Machine& machine, double direct_nanoseconds, Fit fit) {
  return RowsPlanner(stage, machine, fit).plan(direct_nanoseconds);
}

std::string RowsPlan::explain() const {
  const std::string text = "reductions, collapsed to " + loops + "\n";
  const RowsLaunch* launch = only_launch();
  if (launch == nullptr) {
    const auto usual =
        std::ranges::count_if(launches, [](const Launch& each) { return is_due(each.when, false); });
    return text + "rows are cut into chunks, which threads divide; " + std::to_string(usual) +
           " kernels run in turn, and share " + std::to_string(shared_bytes) + " bytes of totals\n";
  }
  if (launch->direct) return text + "one call of one kernel, on the calling thread\n";
  return text + "threads divide the rows in " + std::to_string(launch->units()) + " parts, each with " +
         std::to_string(launch->scratch_bytes + launch->kernel.stack_bytes) + " bytes of scratch\n";
}

}  // namespace shapejit::plan
