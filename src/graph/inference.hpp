#pragma once

#include <span>
#include <vector>

#include "graph/graph.hpp"
#include "ops/call.hpp"
#include "ops/join.hpp"
#include "ops/layout.hpp"
#include "ops/matmul.hpp"
#include "ops/reduction.hpp"
#include "ops/shapes.hpp"
#include "ops/window.hpp"

namespace shapejit::graph {

// A node that is not just a rearrangement of axes, and the axis along which each of its dimensions runs.
struct Source {
  int node = 0;
  ops::AxisMap axes;

  bool operator==(const Source&) const = default;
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
  const ops::Contraction& contraction(int id) const { return contractions_[facts_[id].detail]; }
  // Each is null for a node of another kind.
  const ops::Reduction* reduction(int id) const;
  const ops::Join* join(int id) const;
  const ops::Window* window(int id) const;

  // Those that wait for the values of run-time scalars.
  const std::vector<ops::NumberCheck>& number_checks() const { return number_checks_; }

  // What lies under any rearrangements of axes at node `id`, whose own dimensions run along `axes`.
  Source source(int id, const ops::AxisMap& axes) const;
  // The node in whose memory this one lies, under all views, and how many elements from its start.
  int owner(int id) const { return facts_[id].owner; }
  std::int64_t offset(int id) const { return facts_[id].offset; }

 private:
  struct Facts {
    Source source;  // in terms of the node's own dimensions
    DType working_dtype = DType::kF32;
    int detail = -1;  // an index into the list for its kind
    int owner = 0;
    std::int64_t offset = 0;
  };

  void infer_view(int id, const ops::Call& arguments, ops::Layout& result);
  void infer_operator(int id);

  const Graph* graph_;
  std::vector<ops::Layout> layouts_;
  std::vector<Facts> facts_;
  std::vector<ops::Contraction> contractions_;
  std::vector<ops::Reduction> reductions_;
  std::vector<ops::Join> joins_;
  std::vector<ops::Window> windows_;
  std::vector<ops::NumberCheck> number_checks_;
};

}  // namespace shapejit::graph
