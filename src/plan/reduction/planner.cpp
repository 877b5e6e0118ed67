#include "plan/reduction/planner.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "ir/builder.hpp"
#include "ir/fold.hpp"
#include "ir/scan.hpp"
#include "plan/elementwise/planner.hpp"
#include "plan/reduction/blocks.hpp"
#include "plan/reduction/lookahead.hpp"
#include "plan/reduction/reuse.hpp"
#include "plan/reduction/scans.hpp"

namespace shapejit::plan {
namespace {

using RowWalk = kernels::Reduction::Walk;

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

// Launches the steps of rows that are cut into chunks. They hand on values through the stage's shared memory.
class ChunkPlanner {
 public:
  explicit ChunkPlanner(const Machine& machine) : machine_(machine) {}

  StagePlan plan(RowLoops loops, RowSteps steps, RowWalk walk) && {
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
        plan_.steps.back().doubts_offset = own.operands.back().offset;
        plan_.steps.back().doubts = loops.rows();
      } else if (step.folds.empty() && ir::scans_in(step.program).empty()) {
        launch_pointwise(own, step);
      } else {
        launch_chunks(own, step, walk);
      }
    }
    return std::move(plan_);
  }

 private:
  // An element for each point of the first `rank` loops. The first `inner` of them lie closest together.
  Strided add_shared(DType dtype, const Loops& loops, int inner, int rank) {
    Strided operand{Bindings::kShared, dtype, std::vector<Amount>(loops.rank()), plan_.shared_bytes};
    Amount stride = size_of(dtype);
    for (const auto& [begin, end] : {std::pair(0, inner), std::pair(inner, rank)}) {
      for (int dim = end - 1; dim >= begin; --dim)
        operand.strides[dim] = std::exchange(stride, stride * loops.extents[dim]);
    }
    plan_.shared_bytes += kernels::round_up(stride, kernels::kLineBytes);
    return operand;
  }

  void launch_pointwise(const RowLoops& loops, const kernels::RowStep& step) {
    const Loops own = loops.select_range(0, step.sweeps ? loops.rank() : loops.kept);
    plan_.steps.push_back(
        {std::move(plan_pointwise(step.program, own, {machine_}).steps.front().launch), when_});
  }

  // Here and below, the loops have the sweep's operands in its own order.
  void launch_sweep(const RowLoops& loops, const kernels::RowStep& sweep, RowWalk walk) {
    if (count_segments(loops, walk, machine_.target) > kMostSegments)
      return launch_chunks(loops, sweep, walk);
    plan_.steps.push_back({launch_rows(loops, {{sweep}}, walk, machine_), when_});
  }

  // Each chunk of a row is swept as a row of its own, and another sweep folds their totals. The row's extents
  // and the walk decide all of that.
  void launch_chunks(const RowLoops& loops, const kernels::RowStep& sweep, RowWalk walk) {
    const std::int64_t segments = count_segments(loops, walk, machine_.target);
    std::int64_t wanted = std::max(std::min(segments, kEnoughChunks), segments / kChunkSegments);
    // Along a row, a chunk leaves just one total, so it costs little to have enough for many threads.
    if (walk == RowWalk::kAlong)
      wanted = std::max(wanted, std::min<std::int64_t>(segments / 2, kPiecesOfLongWork));
    int dim = loops.kept;
    for (; dim + 1 < loops.rank() && loops.extents[dim] <= wanted; ++dim)
      wanted = kernels::divide_up(wanted, loops.extents[dim]);
    const std::int64_t extent = loops.extents[dim];
    Amount length(std::max<std::int64_t>(extent / wanted, 1),
                  any_changes(std::span(loops.extents).subspan(loops.kept)));
    if (length > kernels::kLineBytes) length.value -= length % kernels::kLineBytes;  // chunks stay aligned

    Loops chunks = loops;
    chunks.extents[dim] = length.giving(kernels::divide_up(extent, length));
    Loops totals{{chunks.extents.begin(), chunks.extents.begin() + dim + 1}};
    for (Strided& operand : chunks.operands) {
      const Amount stride = operand.strides[dim];
      operand.strides.insert(operand.strides.begin() + dim, stride * length);
    }
    chunks.extents.insert(chunks.extents.begin() + dim + 1, length);
    for (std::size_t i = 0; i < sweep.folds.size(); ++i) {
      Strided& operand = chunks.operands[sweep.output(i)];
      totals.operands.push_back(operand = add_shared(operand.dtype, chunks, loops.kept, dim + 1));
    }
    for (std::size_t i = 0; i < sweep.folds.size(); ++i)
      totals.operands.push_back(loops.operands[sweep.output(i)]);

    const kernels::RowStep of_chunk = launch_starts(chunks, dim, sweep, walk);
    const auto sweep_chunks = [&] {
      launch_sweep(collapse_rows(chunks, straight_route(chunks, dim + 1)), of_chunk,
                   loops.extents.back() <= kShortRun ? RowWalk::kAcross : walk);
    };
    chunks.extents[dim] = length.giving(extent / length);
    sweep_chunks();
    if (extent % length != 0) {
      for (Strided& operand : chunks.operands)
        operand.offset = operand.offset + chunks.extents[dim] * operand.strides[dim];
      chunks.extents[dim] = 1;
      chunks.extents[dim + 1] = length.giving(extent % length);
      sweep_chunks();
    }
    if (sweep.folds.empty()) return;
    Route through_totals = straight_route(totals, loops.kept);
    for (std::size_t i = 1; i < through_totals.size(); ++i) through_totals[i].merges = true;
    launch_sweep(collapse_rows(totals, through_totals), sweep_of_totals(sweep), walk);
  }

  // Finds where each scan starts in each chunk, and gives the sweep that goes on from there. `dim` counts the
  // chunks. No start needs the last one's total.
  kernels::RowStep launch_starts(Loops& chunks, int dim, const kernels::RowStep& sweep, RowWalk walk) {
    std::vector<int> starts;
    std::vector<int> totals;
    for (const ir::ValueId scan : ir::scans_in(sweep.program)) {
      for (std::vector<int>* operands : {&starts, &totals}) {
        operands->push_back(static_cast<int>(chunks.operands.size()));
        chunks.operands.push_back(
            add_shared(ir::storage_type(sweep.program.instructions[scan].type), chunks, dim, dim + 1));
      }
    }
    const kernels::RowStep of_chunk = with_starts_added(sweep, starts);
    Loops all_but_last = chunks;
    --all_but_last.extents[dim].value;
    for (std::size_t scan = 0; scan < starts.size(); ++scan) {
      launch_sweep(collapse_rows(all_but_last, straight_route(all_but_last, dim + 1)),
                   up_to_scan(of_chunk, std::span(totals).first(scan + 1)), walk);
      const Loops pair{all_but_last.extents, {chunks.operands[totals[scan]], chunks.operands[starts[scan]]}};
      launch_running_totals({pair.select_range(0, dim + 1), dim}, sweep.program.features);
    }
    return of_chunk;
  }

  // Operand 1 becomes 0, and then the running sums of operand 0. Across rows, those are added one by one.
  void launch_running_totals(RowLoops loops, ir::Features features) {
    Strided& starts = loops.operands[1];
    const DType dtype = starts.dtype;
    launch_pointwise({{loops.extents, {starts}}, loops.kept}, zeros(dtype, features));
    starts.offset = starts.offset + starts.strides.back();
    plan_.steps.push_back({launch_rows(collapse_rows(loops, straight_route(loops, loops.kept)),
                                       {{running_sum(dtype, features)}}, RowWalk::kAcross, machine_),
                           when_});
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

  const Machine& machine_;
  StagePlan plan_;
  kernels::When when_ = kernels::When::kAlways;  // of the launches that are being added
};

StagePlan plan_whole_rows(const RowLoops& loops, const RowSteps& steps, RowWalk walk,
                          const Machine& machine) {
  StagePlan plan;
  for (const RowLoops& part : cut_reused_rows(loops, machine.l1_bytes))
    plan.steps.push_back({launch_rows(part, steps, walk, machine)});
  return plan;
}

std::string explain_rows(const StagePlan& plan, bool in_chunks) {
  if (in_chunks) {
    const auto usual = std::ranges::count_if(
        plan.steps, [](const StagePlan::Step& each) { return is_due(each.when, false); });
    return fmt::format(
        "rows are cut into chunks, which threads divide; {} kernels run in turn, and share {} bytes of "
        "totals",
        usual, plan.shared_bytes);
  }
  const Launch& launch = plan.steps.front().launch;
  const auto* strips = std::get_if<Strips>(&launch.work);
  if (strips == nullptr) return "one call of one kernel, on the calling thread";
  return fmt::format(
      "threads divide the rows in {} parts, each with {} bytes of scratch",
      launch.bindings.outer_points() * kernels::divide_up(strips->extent, strips->granule),
      launch.scratch_bytes + std::get<kernels::Reduction>(launch.kernels.front()->kind()).stack_bytes);
}

}  // namespace

StagePlan plan_body(const graph::Stage& stage, const graph::Reduction& body, const Loops& loops,
                    const Context& context) {
  const Machine& machine = context.machine;
  const RowOrder order = row_order_of(stage, body, loops, machine.target);
  RowLoops rows = collapse_rows(loops, order.route);
  const std::span extents(rows.extents);
  const StepRules rules{
      .vector_dim = vector_dim_of(rows, order.walk),
      .most_folds = std::min(kMostFolds, (machine.target.vector_registers() - kWorkingRegisters) / 2),
      .keeps_rows = !order.in_chunks};
  RowSteps steps = cut_into_steps(stage.program, body.folds, rows, rules);
  if (order.walk == RowWalk::kAcross) prefetch_gathered_rows(steps, rows, machine);
  std::vector<std::uint64_t> divisors;
  if (any_changes(extents.subspan(rows.kept))) divisors = lift_divisors(steps, rows);

  StagePlan plan = order.in_chunks ? ChunkPlanner(machine).plan(rows, std::move(steps), order.walk)
                                   : plan_whole_rows(rows, steps, order.walk, machine);
  for (StagePlan::Step& step : plan.steps) step.launch.constants = divisors;
  if (context.explains) {
    plan.strategy = fmt::format("reduction {} rows{}",
                                order.walk == kernels::Reduction::Walk::kAlong ? "along" : "across",
                                order.in_chunks ? ", in chunks" : "");
    plan.explanation = fmt::format("reductions, collapsed to {} rows of {}\n{}\n", extents.first(rows.kept),
                                   extents.subspan(rows.kept), explain_rows(plan, order.in_chunks));
  }
  return plan;
}

}  // namespace shapejit::plan
