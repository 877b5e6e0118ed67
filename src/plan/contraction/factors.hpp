#pragma once

#include <array>
#include <vector>

#include "graph/stage.hpp"
#include "ir/builder.hpp"

// Which of a product's operands belong to its factors, if prologues compute those. Operands are numbered as
// the stage's reads, and then its writes.
namespace shapejit::plan {

// Of each factor, or null.
using Prologues = std::array<const graph::Prologue*, 2>;

Prologues prologues_of(const graph::Product& product);
// Of the values that are multiplied.
DType dtype_of_factor(const graph::Stage& stage, int factor);

// The operands that a factor is made from.
std::vector<int> sources_of(const Prologues& prologues, int factor);
// Those from `first` up to `end` that are no prologue's. The outputs start at `output`.
std::vector<int> epilogue_operands(const Prologues& prologues, int first, int output, int end);

// Declares a prologue's inputs, and gives its result as it would be stored.
ir::Value computed_value(ir::Builder& b, const ir::Program& prologue);

}  // namespace shapejit::plan
