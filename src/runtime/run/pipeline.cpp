#include "runtime/run/pipeline.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "plan/buffers.hpp"
#include "runtime/clock.hpp"
#include "runtime/host.hpp"
#include "runtime/safety/index_guard.hpp"
#include "runtime/scratch.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit::runtime {

Pipeline::Pipeline(const graph::Schedule& schedule, std::size_t operands, std::vector<plan::StagePlan> stages,
                   std::vector<std::shared_ptr<const Routine>> routines, Tallies tallies)
    : stages_(std::move(stages)),
      routines_(std::move(routines)),
      tallies_(std::move(tallies)),
      operands_(operands),
      last_{stages_, routines_.data(), tallies_.call != nullptr ? tallies_.stages.data() : nullptr} {
  if (!schedule.temporaries.empty() || !schedule.runs.empty()) lay_out(schedule);
  std::ranges::copy_if(schedule.index_checks, std::back_inserter(index_checks_),
                       &graph::IndexCheck::is_computed);
  nanoseconds_ += last_.nanoseconds();
  for (const BlockLoop& loop : loops_) loop.add_jobs_to(shared_work_);
  last_.add_jobs_to(shared_work_);
  if (shared_work_.jobs > 1) last_.add_readings_to(shared_work_);
}

void Pipeline::lay_out(const graph::Schedule& schedule) {
  const std::size_t addresses = (operands_ + schedule.temporaries.size()) * sizeof(void*);
  const std::size_t start = addresses + (-addresses % kernels::kLineBytes);
  const plan::TemporaryPlaces places = plan::place_temporaries(schedule, operands_);
  for (const std::size_t offset : places.offsets) temporary_offsets_.push_back(start + offset);
  scratch_bytes_ = start + places.bytes;
  for (const graph::BlockRun& run : schedule.runs) {
    const Stages before = last_.take(run.first - (stages_.size() - last_.plans.size()));
    nanoseconds_ += loops_.emplace_back(schedule, run, places, before, last_).nanoseconds();
  }
}

DirectCall Pipeline::direct_call() const {
  if (routines_.size() != 1 || !temporary_offsets_.empty() || tallies_.call != nullptr) return {};
  const plan::Launch& launch = stages_.front().steps.front().launch;
  if (!std::holds_alternative<plan::OneCall>(launch.work)) return {};
  return {routines_.front()->entry(), launch.sizes.data()};
}

std::size_t Pipeline::workspace_bytes(int threads) const {
  std::size_t most = last_.workspace_bytes(threads);
  for (const BlockLoop& loop : loops_) most = std::max(most, loop.workspace_bytes(threads));
  return Workspace::taken_by(scratch_bytes_) + most;
}

void Pipeline::run_stages(void* const* buffers, Workspace& workspace, Crew* crew) const {
  for (const BlockLoop& loop : loops_) loop.run(buffers, workspace, crew);
  last_.run(buffers, workspace, crew);
}

// Without a crew each job still asks for threads, in case the call proves longer than its estimate.
void Pipeline::run_stages_together(void* const* buffers, Workspace& workspace) const {
  const JobThreads team(shared_work_.nanoseconds, workspace);
  const int threads = crew_worth_using(shared_work_.longest_nanoseconds, team.size());
  if (threads == 1) return run_stages(buffers, workspace, nullptr);
  const Forecast forecast{shared_work_.readings, buffers, host_machine().l2_bytes / 2};
  run_with_crew(threads, forecast, [&](Crew& crew) { run_stages(buffers, workspace, &crew); });
}

void Pipeline::run(void* const* data, Workspace workspace) const {
  const std::int64_t start = tallies_.call != nullptr ? now_nanoseconds() : 0;
  const Scratch scratch(workspace, scratch_bytes_);
  if (!temporary_offsets_.empty()) {
    auto* const buffers = reinterpret_cast<void**>(scratch.data());
    void** next = std::copy_n(std::exchange(data, buffers), operands_, buffers);
    for (const std::size_t offset : temporary_offsets_) *next++ = scratch.data() + offset;
  }
  shared_work_.jobs > 1 ? run_stages_together(data, workspace) : run_stages(data, workspace, nullptr);
  for (const graph::IndexCheck& check : index_checks_) {
    const auto extreme = [&](int i) { return *static_cast<const std::int64_t*>(data[check.buffer + i]); };
    check_extremes(check, {extreme(0), extreme(1)});
  }
  if (tallies_.call != nullptr) [[unlikely]]
    record_time(*tallies_.call, start);
}

}  // namespace shapejit::runtime
