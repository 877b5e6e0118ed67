#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plan/stages.hpp"

// Plans calls without compiling them, and says in a few words what came of it.
namespace shapejit::test {

struct Processor {
  std::string name;
  plan::Machine machine;

  friend void PrintTo(const Processor& processor, std::ostream* out) { *out << processor.name; }
};

std::vector<Processor> processors();
plan::Machine machine_named(std::string_view name);

// A function, and its dense inputs, as in "f32[2,3]".
struct Spelled {
  std::string_view function;
  std::vector<std::string_view> inputs;
};

graph::Schedule ordered_schedule(const Spelled& call, const plan::Machine& machine);
// Of the last stage.
plan::StagePlan planned(const Spelled& call, const plan::Machine& machine);
// The kernels of each launch, and then how they are called.
std::string summary_of(const plan::StagePlan& plan);

struct PlanRow {
  Spelled call;
  std::string_view plan;
};

void expect_plans(std::string_view processor, const std::vector<PlanRow>& table);

}  // namespace shapejit::test
