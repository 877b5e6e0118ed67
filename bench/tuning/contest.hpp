#pragma once

#include <string>
#include <vector>

#include "graph/schedule.hpp"
#include "plan/contraction/orientation.hpp"
#include "runtime/run/pipeline.hpp"
#include "tuning/operands.hpp"

namespace shapejit::tuning {

// One product, and the ways to compute it that are to be compared.
class Contest {
 public:
  // Enters every candidate that the planner considers on this machine.
  Contest(const Layouts& layouts, const plan::Machine& machine);

  // Gives the number of the entry that a planner for this core chooses, and enters it if it is new.
  int enter_choice_of(const plan::Core& core);

  std::vector<std::string> names() const;
  // What the cost model expects of each entry, in cycles for the whole call.
  std::vector<double> predict(const plan::Core& core) const;
  // The cycles that each entry takes on one thread. Throws if one gives a wrong answer.
  std::vector<double> measure() const;

 private:
  struct Entry {
    plan::TiledGemm tiled;
    const plan::Core* core;  // that it is planned for
    std::string name;
  };

  const graph::Stage& stage() const { return schedule_.stages.front(); }
  plan::Machine machine_with(const plan::Core& core) const;
  int enter(plan::TiledGemm tiled, const plan::Core& core);
  runtime::Pipeline compile(const Entry& entry) const;

  Layouts layouts_;
  plan::Machine machine_;
  graph::Schedule schedule_;
  std::vector<Entry> entries_;
};

}  // namespace shapejit::tuning
