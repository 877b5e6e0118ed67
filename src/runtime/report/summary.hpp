#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "plan/distinct_stages.hpp"
#include "runtime/signature.hpp"

namespace shapejit::runtime {

// One stage over a whole call, so over all its blocks.
struct StageSummary {
  std::string operators;
  std::string strategy;
  double operations = 0;  // two for each term of a product, and one for each value of another instruction
  double bytes = 0;       // each element that it reads or writes counts once for each block
  std::string temporaries;
};

// The stages of a call as people count them: those of a shorter last block are the ones that they repeat.
struct Summary {
  std::vector<StageSummary> stages;
  std::vector<std::size_t> places;     // among those, of each stage of the schedule
  std::vector<plan::StagePlan> plans;  // of each stage of the schedule, with its explanation
};

// It plans the stages again, but compiles nothing.
Summary summarize(const Signature& signature, const graph::Schedule& schedule,
                  const plan::DistinctStages& distinct, bool is_bounded);

// The function and its operands as the shapejit command takes them, quoted for a shell.
std::string command_line(const Signature& signature);

}  // namespace shapejit::runtime
