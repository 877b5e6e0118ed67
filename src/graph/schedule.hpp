#pragma once

#include <span>
#include <vector>

#include "graph/graph.hpp"
#include "graph/stage.hpp"
#include "ir/program.hpp"
#include "ops/layout.hpp"

namespace shapejit::graph {

// Both functions take layouts that are sound in themselves (no negative extent, no overflow, one stride
// for each extent). They check the rest, from the number of operands on, and throw Error.

// The layout of each result: dense, with its dimensions in the memory order of the inputs, as in ATen.
std::vector<ops::Layout> infer(const Graph& graph, std::span<const ops::Layout> inputs);

// The stages that compute the graph into `outputs`, each of which must have its result's shape and a dtype
// that ATen would cast the result to. `zero_scales` lists those of graph.matmul_scales() that are zero.
// `lone_sums` lists the nodes of those Sums, from an earlier schedule, that need a stage to themselves.
// No stage reads an output.
Schedule schedule(const Graph& graph, std::span<const ops::Layout> inputs,
                  std::span<const ops::Layout> outputs, ir::Features features,
                  std::span<const int> zero_scales = {}, std::span<const int> lone_sums = {});

}  // namespace shapejit::graph
