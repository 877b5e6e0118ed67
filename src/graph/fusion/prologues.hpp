#pragma once

#include <functional>

#include "graph/stage.hpp"

namespace shapejit::graph {

// Whether a product is better off with its prologues than with stored factors.
using PrologueTest = std::function<bool(const Stage& product)>;

// Turns pointwise stages that do nothing but give one product a factor into its prologues, where that pays.
void fuse_prologues(Schedule& schedule, int first_temporary, const PrologueTest& pays);

}  // namespace shapejit::graph
