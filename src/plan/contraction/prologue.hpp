#pragma once

#include "graph/stage.hpp"
#include "plan/core.hpp"

namespace shapejit::plan {

// Whether a product is better off with the prologue that it has on this side than with a stored factor.
inline bool prologue_pays(const graph::Stage& /*product*/, int /*side*/, const Machine& /*machine*/) {
  return false;
}

}  // namespace shapejit::plan
