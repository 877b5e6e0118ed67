#pragma once

#include <span>
#include <vector>

#include "ops/einsum/network.hpp"

namespace shapejit::ops::einsum {

// Multiplies two tensors, and sums over the indices that nothing later needs. Tensors are numbered as the
// operands, and then the results of the steps. The last step gives the network's result.
struct Step {
  std::size_t left;
  std::size_t right;
  IndexSet kept;
};

// `operands` have summed their lone indices already.

// The steps that cost least: of all orders for up to ten operands. More are first joined greedily.
std::vector<Step> cheapest_steps(const Network& network, std::span<const IndexSet> operands);
// The steps of a valid path: pairs of positions in a list, whose tensors leave it and whose result joins it.
std::vector<Step> steps_along(const IntList& path, const Network& network,
                              std::span<const IndexSet> operands);

// The indices of every tensor in the order of memory, outermost first, given those of the operands.
std::vector<Indices> lay_out(const Network& network, std::span<const Step> steps,
                             std::vector<Indices> operands);

}  // namespace shapejit::ops::einsum
