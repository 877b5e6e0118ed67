#pragma once

#include <vector>

#include "graph/schedule.hpp"
#include "graph/stage.hpp"

namespace shapejit::graph {

// Decides how each stage reads the inputs that are packed.
class PackedInputs {
 public:
  explicit PackedInputs(const Request& request) : request_(request), copies_(request.packed.size()) {}

  // Has the stage's product read one of them in place, if it can. Any other read goes to an unpacked copy.
  // The first time that a copy is needed, its temporary and its stage are appended to the schedule.
  void bind(Stage& stage, Schedule& schedule);

 private:
  const Request& request_;
  std::vector<int> copies_;  // the buffer of each one's copy, or 0
};

}  // namespace shapejit::graph
