#pragma once

#include <span>
#include <vector>

#include "plan/distinct_stages.hpp"
#include "runtime/report/report.hpp"
#include "runtime/signature.hpp"

namespace shapejit::runtime {

// The steps from a Signature to a Pipeline.

// Throws Error if the operands do not suit the function, or if the work is past a limit.
graph::Schedule schedule_of(const Signature& signature);

// Every amount in the loops, in the order in which mark_changes() takes those.
std::vector<std::int64_t> amounts_in(std::span<plan::Loops> loops);
void mark_changes(std::span<plan::Loops> loops, const std::vector<bool>& changes);

// Finds or generates the code of every kernel, and lists in `compilations` what is new and is to be reported.
Pipeline compile(const Signature& signature, const graph::Schedule& schedule,
                 const plan::DistinctStages& distinct, std::span<const plan::StagePlan> earlier,
                 bool is_bounded, std::vector<Compilation>& compilations);

}  // namespace shapejit::runtime
