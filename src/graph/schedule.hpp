#pragma once

#include <span>
#include <vector>

#include "graph/costs.hpp"
#include "graph/graph.hpp"
#include "graph/stage.hpp"
#include "ir/program.hpp"
#include "ops/layout.hpp"

namespace shapejit::graph {

// Both functions take layouts that are sound in themselves (no negative extent, no overflow, one stride
// for each extent). They check the rest, from the number of operands on, and throw Error.

// The layout of each result: dense, with its dimensions in the memory order of the inputs, as in ATen.
std::vector<ops::Layout> infer(const Graph& graph, std::span<const ops::Layout> inputs);

// An input that holds a weight in panels.
struct PackedInput {
  int input = 0;
  formats::Format format;
  bool suits_target = true;  // otherwise no product reads it in place

  bool operator==(const PackedInput&) const = default;
};

// A call to schedule.
struct Request {
  std::span<const ops::Layout> inputs;  // a packed one has Format::unpacked_strides
  // Each must have its result's shape, and a dtype that ATen would cast the result to.
  std::span<const ops::Layout> outputs;
  ir::Features features;
  std::span<const PackedInput> packed;  // in the order of the inputs
  std::span<const int> zero_scales;     // those of Graph::matmul_scales that are zero
  std::span<const int> lone_sums;       // nodes whose Sums an earlier schedule put out of order
  Costs costs;

  int first_temporary() const { return static_cast<int>(inputs.size() + outputs.size()); }
};

// The stages that compute the graph into the outputs. A stage may read an output that earlier ones
// have finished.
Schedule schedule(const Graph& graph, const Request& request);

}  // namespace shapejit::graph
