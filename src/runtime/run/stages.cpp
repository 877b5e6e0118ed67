#include "runtime/run/stages.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/clock.hpp"
#include "runtime/run/job.hpp"
#include "runtime/scratch.hpp"
#include "runtime/threads/parallel.hpp"
#include "runtime/threads/slices.hpp"

namespace shapejit::runtime {
namespace {

std::size_t bytes_taken_by(const plan::Launch& launch, int threads) {
  if (std::holds_alternative<plan::OneCall>(launch.work)) return 0;
  const auto* blocks = std::get_if<plan::ProductBlocks>(&launch.work);
  return Workspace::taken_by(threads * Cursor::thread_bytes(launch)) +
         Workspace::taken_by(blocks != nullptr ? shared_bytes_of(*blocks, threads) : 0);
}

void run_one_call(const Job& job) {
  const std::vector<plan::Bindings::Start>& starts = job.launch.bindings.starts;
  std::array<void*, plan::OneCall::kMostBindings> slots;  // NOLINT(*-member-init): the kernel reads no others
  std::ranges::transform(starts, slots.begin(), [&](const auto& start) { return job.buffers[start.buffer]; });
  (**job.routines)(starts.empty() ? job.buffers : slots.data(), job.launch.sizes.data());
}

void run_launch(Job job) {
  const auto run = [&]<class Work>(const Work& work) {
    if constexpr (std::same_as<Work, plan::OneCall>) {
      run_one_call(job);
    } else {
      const JobThreads team(job.launch.nanoseconds, job.workspace, job.workers.crew);
      int& threads = job.workers.count = team.size();
      while (job.workspace.is_lent() && threads > 1 &&
             !job.workspace.has_room_for(bytes_taken_by(job.launch, threads)))
        --threads;
      const Scratch scratch(job.workspace, threads * Cursor::thread_bytes(job.launch));
      job.scratch = scratch.data();
      run_work(work, job);
    }
  };
  std::visit(run, job.launch.work);
}

}  // namespace

void SharedWork::add(double job_nanoseconds) {
  if (job_nanoseconds < plan::kMinHandOverNanoseconds) return;
  ++jobs;
  nanoseconds += job_nanoseconds;
  longest_nanoseconds = std::max(longest_nanoseconds, job_nanoseconds);
}

Stages Stages::take(std::size_t count) {
  const Stages taken{plans.first(count), routines, tallies};
  plans = plans.subspan(count);
  if (tallies != nullptr) tallies += count;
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

void Stages::add_jobs_to(SharedWork& work) const {
  for (const plan::StagePlan& stage : plans) {
    for (const plan::StagePlan::Step& step : stage.steps) {
      if (is_due(step.when, false) && !std::holds_alternative<plan::OneCall>(step.launch.work))
        work.add(step.launch.nanoseconds);
    }
  }
}

void Stages::add_readings_to(SharedWork& work) const {
  for (const plan::StagePlan& stage : plans) {
    for (const plan::StagePlan::Step& step : stage.steps) {
      const auto* const blocks = std::get_if<plan::ProductBlocks>(&step.launch.work);
      if (blocks == nullptr || blocks->weight_bytes == 0) continue;
      const auto [buffer, offset] = step.launch.bindings.starts[plan::ProductBlocks::kB];
      work.readings.push_back({&stage, buffer, offset, blocks->weight_bytes, step.launch.nanoseconds});
    }
  }
}

std::size_t Stages::workspace_bytes(int threads) const {
  std::size_t most = 0;
  for (const plan::StagePlan& stage : plans) {
    for (const plan::StagePlan::Step& step : stage.steps) {
      // Fewer threads may divide a product in a way that needs more.
      for (int team = crew_worth_using(step.launch.nanoseconds, threads); team > 0; --team)
        most = std::max(most, Workspace::taken_by(stage.shared_bytes) + bytes_taken_by(step.launch, team));
    }
  }
  return most;
}

void Stages::run(void* const* buffers, Workspace& workspace, Crew* crew, int peers) const {
  const std::shared_ptr<const Routine>* next = routines;
  for (const plan::StagePlan& stage : plans) {
    const std::int64_t start = tallies != nullptr ? now_nanoseconds() : 0;
    if (crew != nullptr) crew->reach(&stage);
    const Scratch memory(workspace, stage.shared_bytes);
    std::byte* const shared = memory.data();
    const bool is_idle = stage.in_place && offset_by(buffers[stage.in_place->from],
                                                     stage.in_place->distance) == buffers[stage.in_place->to];
    bool in_doubt = false;
    for (const auto& [launch, when, doubts_offset, doubts] : stage.steps) {
      const auto* const kernels = std::exchange(next, next + launch.kernels.size());
      if (is_idle || !is_due(when, in_doubt)) continue;
      run_launch({launch, kernels, buffers, shared, workspace, {.crew = crew}});
      in_doubt |= std::ranges::count(std::span(shared + doubts_offset, doubts), std::byte{0}) != doubts;
    }
    if (tallies != nullptr) [[unlikely]]
      record_time(*tallies[&stage - plans.data()], start, peers);
  }
}

}  // namespace shapejit::runtime
