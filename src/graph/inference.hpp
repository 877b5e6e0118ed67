#pragma once

#include <span>
#include <vector>

#include "graph/graph.hpp"
#include "ops/call.hpp"
#include "ops/layout.hpp"
#include "ops/matmul.hpp"
#include "ops/shapes.hpp"

namespace shapejit::graph {

// A node that is no view, and the axis along which each of its dimensions runs.
struct Source {
  int node = 0;
  ops::AxisMap axes;
};

// The layout of every node of a graph, for given inputs. The constructor throws Error for what an operator
// refuses.
class Inference {
 public:
  Inference(const Graph& graph, std::span<const ops::Layout> inputs);

  const Graph& graph() const { return *graph_; }
  const Node& node(int id) const { return graph_->nodes()[id]; }
  ops::Call call(int id) const;

  // A computed node has the strides that it would have in memory.
  const ops::Layout& layout(int id) const { return layouts_[id]; }
  const Dims& shape(int id) const { return layouts_[id].shape; }
  // Of a pointwise node; a comparison's is not its result's.
  DType working_dtype(int id) const { return facts_[id].working_dtype; }
  // Of a matmul node.
  const ops::Contraction& contraction(int id) const { return contractions_[facts_[id].contraction]; }

  // What lies under any views of node `id`, whose own dimensions run along `axes`.
  Source source(int id, const ops::AxisMap& axes) const;

 private:
  struct Facts {
    Source source;  // in terms of the node's own dimensions
    DType working_dtype = DType::kF32;
    int contraction = 0;
  };

  void infer_operator(int id);

  const Graph* graph_;
  std::vector<ops::Layout> layouts_;
  std::vector<Facts> facts_;
  std::vector<ops::Contraction> contractions_;
};

}  // namespace shapejit::graph
