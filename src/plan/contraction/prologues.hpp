#pragma once

#include "graph/stage.hpp"
#include "plan/core.hpp"

namespace shapejit::plan {

// Whether a product is better off with its prologues than with stored factors. It has a tiling if it is, and
// so has any block of it.
bool prologues_pay(const graph::Stage& product, const Machine& machine);

}  // namespace shapejit::plan
