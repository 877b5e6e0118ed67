#include "runtime/run/pipeline.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "plan/buffers.hpp"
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

Pipeline::Pipeline(const graph::Schedule& schedule, std::size_t operands, std::vector<plan::StagePlan> stages,
                   std::vector<std::shared_ptr<const Routine>> routines)
    : stages_(std::move(stages)), routines_(std::move(routines)), operands_(operands) {
  for (const plan::StagePlan& stage : stages_) {
    for (const plan::StagePlan::Step& step : stage.steps)
      nanoseconds_ += is_due(step.when, false) ? step.launch.nanoseconds : 0;
  }
  if (schedule.temporaries.empty()) return;
  const std::size_t addresses = (operands + schedule.temporaries.size()) * sizeof(void*);
  const std::size_t start = addresses + (-addresses % kernels::kLineBytes);
  const plan::TemporaryPlaces places = plan::place_temporaries(schedule, operands);
  for (const std::size_t offset : places.offsets) temporary_offsets_.push_back(start + offset);
  scratch_bytes_ = start + places.bytes;
}

DirectCall Pipeline::direct_call() const {
  if (routines_.size() != 1 || !temporary_offsets_.empty()) return {};
  const plan::Launch& launch = stages_.front().steps.front().launch;
  if (!std::holds_alternative<plan::OneCall>(launch.work)) return {};
  return {routines_.front()->entry(), launch.sizes.data()};
}

void Pipeline::run(void* const* data) const {
  if (temporary_offsets_.empty()) return run_stages(data);
  const Scratch scratch(scratch_bytes_);
  auto* const buffers = reinterpret_cast<void**>(scratch.data());
  void** next = std::copy_n(data, operands_, buffers);
  for (const std::size_t offset : temporary_offsets_) *next++ = scratch.data() + offset;
  run_stages(buffers);
}

void Pipeline::run_stages(void* const* buffers) const {
  const std::shared_ptr<const Routine>* routines = routines_.data();
  for (const plan::StagePlan& stage : stages_) {
    std::optional<Scratch> memory;
    std::byte* const shared = stage.shared_bytes != 0 ? memory.emplace(stage.shared_bytes).data() : nullptr;
    bool in_doubt = false;
    for (const auto& [launch, when, doubts_offset, doubts] : stage.steps) {
      const Job job{launch, std::exchange(routines, routines + launch.kernels.size()), buffers, shared};
      if (!is_due(when, in_doubt)) continue;
      run_launch(job);
      in_doubt |= std::ranges::count(std::span(shared + doubts_offset, doubts), std::byte{0}) != doubts;
    }
  }
}

}  // namespace shapejit::runtime
