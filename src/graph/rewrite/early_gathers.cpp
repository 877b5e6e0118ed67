// A gather reads its table from memory. Where it takes little of a computed one, it gathers the operands
// instead, and the work is done on just those elements. No bit changes.
#include <array>
#include <map>
#include <utility>

#include "graph/rewrite/rewrite.hpp"
#include "ops/composite.hpp"
#include "ops/pointwise.hpp"

namespace shapejit::graph {
namespace {

// Of a table, the most that is gathered early. Each operand then costs a gather, and no longer a load.
constexpr std::int64_t kSparseness = 8;
constexpr int kMostOperatorsPassed = 32;

class EarlyGathers {
 public:
  explicit EarlyGathers(const TypedGraph& graph) : graph_(graph), readers_(graph.size()) {
    for (const ops::Ref output : graph.graph().outputs()) readers_[output.node] = kSeveral;
    for (int id = 0; id < graph.size(); ++id) {
      for (const ops::Argument& argument : graph.graph().nodes()[id].arguments) {
        for (const ops::Ref ref : refs_in(argument)) {
          int& reader = readers_[ref.node];
          reader = reader == kNone || reader == id ? id : kSeveral;
        }
      }
    }
    for (const Input& input : graph.graph().inputs())
      refs_.push_back({static_cast<std::int32_t>(refs_.size()), input.is_scalar});
  }

  bool comes_earlier(int id) const {
    return graph_[id].as<work::Gather>() != nullptr && !graph_.shape(id).empty() &&
           graph_.layout(id).strides == ops::row_major_strides(graph_.shape(id)) &&
           can_pass(id, table_of(id));
  }

  ops::Ref replace(GraphBuilder& builder, Node node, int id) {
    if (!comes_earlier(id)) return refs_.emplace_back(builder.add(std::move(node)));
    gathered_.clear();
    // The order of a later sum follows from its layout, which must therefore stay.
    const std::array<ops::Argument, 1> result{gather(builder, node, id, table_of(id))};
    return refs_.emplace_back(builder.apply("contiguous", result));
  }

 private:
  static constexpr int kNone = 0;  // which is never an operator that reads another
  static constexpr int kSeveral = -1;

  int table_of(int gather) const { return graph_.self_of(gather); }

  // They are in no memory, so they cannot be a table.
  bool reads_positions(int id) const {
    const auto* operand = std::get_if<ops::Ref>(&graph_.call(id)[0]);
    return operand != nullptr && graph_.is_positions(operand->node);
  }

  bool can_pass(int gather, int id) const {
    if (graph_.is_input(id) || readers_[id] == kSeveral ||
        graph_.elements(id) / kSparseness <= graph_.elements(gather))
      return false;
    if (const ops::PointwiseRow* row = graph_.op(id).pointwise())
      return !row->weight_is_per_channel && !reads_positions(id);
    return graph_.operator_name(id) == "log_softmax" && graph_[id].folding() != nullptr &&
           !graph_.call(id).has(2);
  }

  // Whether each row of a log_softmax gives the same row of the gather's result.
  bool picks_within_rows(int gather, int log_softmax) const {
    const ops::Indexing& places = *graph_[gather].indexing();
    Dims shape = graph_.shape(log_softmax);
    if (graph_.operator_name(gather) != "gather" || places.indices.empty() ||
        shape != graph_.shape(table_of(gather)))
      return false;
    const std::size_t dim = places.indices[0].dim;
    shape[dim] = places.space[dim];
    return shape == places.space && graph_[log_softmax].folding()->dims[dim];
  }

  // What `node`, a gather that was number `id`, takes from the old node `from`.
  ops::Ref gather(GraphBuilder& builder, const Node& node, int id, int from) {
    if (const auto known = gathered_.find(from); known != gathered_.end()) return known->second;
    const auto take = [&](ops::Ref whole) {
      const Dims& shape = graph_.shape(table_of(id));
      Node copy = node;
      copy.arguments[0] = builder.apply(
          "broadcast_to", std::array<ops::Argument, 2>{whole, ops::IntList(shape.begin(), shape.end())});
      return builder.add(std::move(copy));
    };
    ops::Ref& result = gathered_[from];
    if (!can_pass(id, from) || std::ssize(gathered_) > kMostOperatorsPassed)
      return result = take(refs_[from]);

    Node passed = graph_.graph().nodes()[from];
    for (ops::Argument& argument : passed.arguments) {
      for (ops::Ref& ref : refs_in(argument))
        ref = graph_.shape(ref.node).empty() ? refs_[ref.node] : gather(builder, node, id, ref.node);
    }
    if (passed.op->pointwise() != nullptr) return result = builder.add(std::move(passed));
    // So a cross-entropy stores two numbers for each row, and not the row.
    result = std::get<ops::Ref>(passed.arguments[0]);
    for (const int term : {0, 1}) {
      const std::vector<ops::Argument> row{refs_[table_of(from)], ops::IntList{graph_.call(from).integer(1)},
                                           Scalar(true), Scalar(term)};
      const ops::Ref of_row = builder.add({&ops::log_softmax_term_operator(), row});
      const ops::Ref taken = picks_within_rows(id, from) ? of_row : take(of_row);
      result = builder.apply("sub", std::array<ops::Argument, 2>{result, taken});
    }
    // Otherwise a sum of the results would leave each term a stage of its own.
    return result = builder.add({&ops::snapshot_operator(), {result}});
  }

  const TypedGraph& graph_;
  std::vector<int> readers_;    // the one that each node has
  std::vector<ops::Ref> refs_;  // of each old node in the new graph
  std::map<int, ops::Ref> gathered_;
};

}  // namespace

void gather_early(TypedGraph& graph, const Request& /*request*/) {
  if (!graph.has_any([&](int id) { return graph[id].as<work::Gather>() != nullptr; })) return;
  EarlyGathers gathers(graph);
  if (!graph.has_any([&](int id) { return gathers.comes_earlier(id); })) return;
  graph.rebuild([&](GraphBuilder& builder, Node node, int id) {
    return gathers.replace(builder, std::move(node), id);
  });
}

}  // namespace shapejit::graph
