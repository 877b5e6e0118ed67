#include "plan/rows_plan.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "ir/builder.hpp"
#include "ir/fold.hpp"
#include "plan/row_program.hpp"

namespace shapejit::plan {
namespace {

// Segments that are added to a row's total one after another. Past that, the error would grow with the row.
constexpr std::int64_t kMostSegments = 128;
// Segments in a chunk of a row that is cut, and the fewest chunks that threads can share evenly.
constexpr std::int64_t kChunkSegments = 16;
constexpr std::int64_t kEnoughChunks = 16;
// With fewer blocks than this, a stage that lasts for several times the least parallel job has its rows cut.
constexpr std::int64_t kFewestBlocks = 4;
constexpr double kJobsWorthCutting = 4;
// In one sweep, since each takes up to two registers for every interleaved copy.
constexpr int kMostFolds = 4;

// Collapses the kept and the reduced dimensions apart, in the memory order of the largest operand.
RowLoops collapse_rows(const Loops& loops, const std::vector<bool>& is_reduced) {
  const auto size_of_operand = [&](const kernels::Operand& operand) {
    std::int64_t elements = 1;
    for (int dim = 0; dim < loops.rank(); ++dim)
      elements *= operand.strides[dim] != 0 ? loops.extents[dim] : 1;
    return elements;
  };
  const auto leader = std::ranges::max_element(loops.operands, {}, size_of_operand) - loops.operands.begin();
  const auto part = [&](bool reduced) {
    std::vector<int> dims;
    for (int dim = 0; dim < loops.rank(); ++dim) {
      if (is_reduced[dim] == reduced) dims.push_back(dim);
    }
    const Loops collapsed = collapse(loops.select(dims), static_cast<int>(leader));
    return collapsed.rank() > 0 ? collapsed : collapsed.select(std::array{-1});
  };
  RowLoops result{part(false)};
  const Loops row = part(true);
  result.kept = result.rank();
  result.extents.insert(result.extents.end(), row.extents.begin(), row.extents.end());
  for (std::size_t i = 0; i < row.operands.size(); ++i) {
    kernels::Operand& operand = result.operands[i];
    operand.strides.insert(operand.strides.end(), row.operands[i].strides.begin(),
                           row.operands[i].strides.end());
    operand.offset += row.operands[i].offset - loops.operands[i].offset;
  }
  return result;
}

RowLoops collapse_rows(const Loops& loops, int kept) {
  std::vector<bool> is_reduced(loops.rank(), true);
  std::fill_n(is_reduced.begin(), kept, false);
  return collapse_rows(loops, is_reduced);
}

class RowsPlanner {
 public:
  RowsPlanner(const graph::Stage& stage, const Machine& machine, Fit fit)
      : stage_(stage), machine_(machine), fit_(fit) {}

  RowsPlan plan(double direct_nanoseconds) && {
    RowLoops loops = loops_of_stage();
    const std::span extents(loops.extents);
    plan_.loops = list_text(extents.first(loops.kept)) + " rows of " + list_text(extents.subspan(loops.kept));
    const UsualWork work = usual_work_of(stage_.program, stage_.folds.size());
    const auto walk = choose_row_walk(loops, work.instructions, work.terms, machine_.target);
    StepRules rules{
        .vector_dim = vector_dim_of(loops, walk),
        .most_folds = std::min(kMostFolds, (machine_.target.vector_registers() - kWorkingRegisters) / 2)};
    RowSteps steps = cut_into_steps(stage_.program, stage_.folds, loops, rules);
    // Chunks change the order of a sum, so the fit has no say in this.
    const std::int64_t segments = count_segments(loops, walk, machine_.target);
    const bool starves_threads =
        count_blocks(loops, walk) < kFewestBlocks && segments >= kFewestBlocks &&
        estimate_nanoseconds(loops, steps.steps, walk, machine_) > kJobsWorthCutting * direct_nanoseconds;
    rules.keeps_rows = segments <= kMostSegments && !starves_threads;
    if (!rules.keeps_rows) steps = cut_into_steps(stage_.program, stage_.folds, loops, rules);
    if (fit_.is_general()) plan_.divisors = lift_divisors(steps, loops, plan_.shared_slot + 1);
    if (rules.keeps_rows) {
      add_launch(plan_launch(loops, std::move(steps), walk, machine_, direct_nanoseconds, fit_));
    } else {
      launch_each_step(loops, std::move(steps), segments);
    }
    return std::move(plan_);
  }

 private:
  RowLoops loops_of_stage() {
    Loops loops{{stage_.extents.begin(), stage_.extents.end()}};
    for (const graph::Access& input : stage_.inputs) loops.add(input, input.strides);
    for (const graph::Access& output : stage_.outputs) loops.add(output, output.strides);
    plan_.shared_slot = std::ranges::max(loops.operands, {}, &kernels::Operand::slot).slot + 1;
    std::vector<bool> is_reduced(loops.rank());
    for (int dim = 0; dim < loops.rank(); ++dim) is_reduced[dim] = stage_.reduced[dim];
    return collapse_rows(loops, is_reduced);
  }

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

  void launch_each_step(RowLoops loops, RowSteps steps, std::int64_t segments) {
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
        launch_chunks(own, step, segments);
      }
    }
  }

  void launch_pointwise(const RowLoops& loops, const kernels::RowStep& step) {
    graph::Stage stage{.program = step.program};
    std::vector<int> dims;
    for (int dim = 0; dim < (step.sweeps ? loops.rank() : loops.kept); ++dim) {
      if (loops.extents[dim] > 1) dims.push_back(dim);
    }
    const Loops own = loops.select(dims);
    stage.extents = Dims(own.extents);
    for (const kernels::Operand& operand : own.operands) {
      graph::Access access{operand.slot, operand.dtype, Dims(operand.strides),
                           operand.offset / size_of(operand.dtype)};
      for (std::int64_t& stride : access.strides) stride /= size_of(operand.dtype);
      (stage.inputs.size() < step.program.inputs.size() ? stage.inputs : stage.outputs).push_back(access);
    }
    add_launch(plan_elementwise(stage, machine_, 0));
  }

  // Here and below, the loops have the sweep's operands in its own order.
  void launch_sweep(const Loops& uncollapsed, int kept, const kernels::RowStep& sweep) {
    const RowLoops loops = collapse_rows(uncollapsed, kept);
    const auto walk = choose_row_walk(loops, work_of(sweep.program), 1, machine_.target);
    if (const std::int64_t segments = count_segments(loops, walk, machine_.target); segments > kMostSegments)
      return launch_chunks(loops, sweep, segments);
    add_launch(plan_launch(loops, {{sweep}}, walk, machine_, 0, fit_));
  }

  // Each chunk of a row is swept as a row of its own, and another sweep folds their totals.
  void launch_chunks(const RowLoops& loops, const kernels::RowStep& sweep, std::int64_t segments) {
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

    chunks.extents[dim] = extent / length;
    launch_sweep(chunks, dim + 1, sweep);
    if (extent % length != 0) {
      for (kernels::Operand& operand : chunks.operands)
        operand.offset += chunks.extents[dim] * operand.strides[dim];
      chunks.extents[dim] = 1;
      chunks.extents[dim + 1] = extent % length;
      launch_sweep(chunks, dim + 1, sweep);
    }
    launch_sweep(totals, loops.kept, sweep_of_totals(sweep));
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

  const graph::Stage& stage_;
  const Machine& machine_;
  Fit fit_;
  RowsPlan plan_;
  kernels::When when_ = kernels::When::kAlways;  // of the launches that are being added
};

}  // namespace

RowsPlan plan_rows(const graph::Stage& stage, const Machine& machine, double direct_nanoseconds, Fit fit) {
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
