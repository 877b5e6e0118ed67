#include "runtime/run/stages.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "runtime/run/job.hpp"
#include "runtime/scratch.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit::runtime {
namespace {

void run_launch(Job job) {
  const auto run = [&]<class Work>(const Work& work) {
    if constexpr (std::same_as<Work, plan::OneCall>) {
      (**job.routines)(job.buffers, job.launch.sizes.data());
    } else {
      job.threads = choose_threads(job.launch.nanoseconds);
      if (job.launch.scratch_bytes == 0) return run_work(work, job);
      const Scratch scratch(job.threads * job.launch.scratch_bytes);
      job.scratch = scratch.data();
      run_work(work, job);
    }
  };
  std::visit(run, job.launch.work);
}

}  // namespace

Stages Stages::take(std::size_t count) {
  const Stages taken{plans.first(count), routines};
  plans = plans.subspan(count);
  for (const plan::StagePlan& stage : taken.plans) {
    for (const plan::StagePlan::Step& step : stage.steps) routines += step.launch.kernels.size();
  }
  return taken;
}

double Stages::nanoseconds() const {
  double total = 0;
  for (const plan::StagePlan& stage : plans) {
    for (const plan::StagePlan::Step& step : stage.steps)
      total += is_due(step.when, false) ? step.launch.nanoseconds : 0;
  }
  return total;
}

void Stages::run(void* const* buffers) const {
  const std::shared_ptr<const Routine>* next = routines;
  for (const plan::StagePlan& stage : plans) {
    std::optional<Scratch> memory;
    std::byte* const shared = stage.shared_bytes != 0 ? memory.emplace(stage.shared_bytes).data() : nullptr;
    bool in_doubt = false;
    for (const auto& [launch, when, doubts_offset, doubts] : stage.steps) {
      const Job job{launch, std::exchange(next, next + launch.kernels.size()), buffers, shared};
      if (!is_due(when, in_doubt)) continue;
      run_launch(job);
      in_doubt |= std::ranges::count(std::span(shared + doubts_offset, doubts), std::byte{0}) != doubts;
    }
  }
}

}  // namespace shapejit::runtime
