#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "ops/argument.hpp"
#include "ops/dialect.hpp"
#include "ops/layout.hpp"

namespace shapejit::ops {
struct Operator;
}

namespace shapejit::graph {

inline constexpr std::size_t kMaxInputs = 1024;
inline constexpr std::size_t kMaxOutputs = 1024;
inline constexpr std::size_t kMaxOperators = 65536;
inline constexpr std::size_t kMaxSizes = 256;
inline constexpr std::size_t kMaxConditions = 4096;

// The dtype and shape that an input must have. Each extent is a constant, or the name of a size.
struct Declaration {
  DType dtype;
  ops::SizeList shape;

  std::string text() const;
};

struct Input {
  std::string name;
  bool is_scalar = false;  // passed as a rank-0 bool, i64 or f64, and promoted as a Python number
  std::optional<Declaration> declared;

  std::string text() const;  // as the text form lists it
};

// An input, or one result of one use of an operator. It refers only to nodes before it. An operator with
// several results has a node for each, so a Ref names a result; their stage computes the work that they share
// once.
struct Node {
  const ops::Operator* op = nullptr;     // null for an input
  std::vector<ops::Argument> arguments;  // one for each parameter of the schema, defaults filled in
  int result = 0;

  bool operator==(const Node&) const = default;
};

// The nodes that an argument refers to. They are const if it is.
template <class Argument>
auto refs_in(Argument& argument) {
  auto* const ref = std::get_if<ops::Ref>(&argument);
  auto* const list = ops::tensors_in(argument);
  return list != nullptr ? std::span(*list) : std::span(ref, ref != nullptr ? 1 : 0);
}

// For each node, whether it is one of the results or lies behind one.
std::vector<bool> needed_for(std::span<const ops::Ref> results, std::span<const Node> nodes);

class GraphBuilder;

// Adds to a new graph what takes the place of an old one's node `id`. `node` already refers to the new graph.
using Replacement = std::function<ops::Ref(GraphBuilder& builder, Node node, int id)>;

// Operators and how they connect, with no shapes or dtypes but those that its inputs declare. Immutable.
class Graph {
 public:
  std::span<const Input> inputs() const { return inputs_; }
  std::span<const ops::Ref> outputs() const { return outputs_; }
  // The inputs, then the operators that some output needs.
  std::span<const Node> nodes() const { return nodes_; }

  bool has_declarations() const;
  std::span<const std::string> size_names() const { return size_names_; }  // as the inputs first name them
  std::span<const ops::Size> conditions() const { return conditions_; }    // none of which may be 0
  // The same nodes with literals for sizes, and no declarations. Throws Error unless the layouts fit those.
  Graph for_inputs(std::span<const ops::Layout> layouts) const;

  ops::Dialect dialect() const { return dialect_; }
  Graph in_dialect(ops::Dialect dialect) const;
  // The same inputs and outputs, with each operator replaced. `replace` may add to the further outputs.
  Graph rebuilt(const Replacement& replace, const std::vector<ops::Argument>& further_outputs = {}) const;

  // The indices, ascending, of the run-time scalars that are directly the alpha or beta of a matmul.
  // A schedule depends on which of them are zero, since an operand scaled by zero must not be read.
  std::span<const int> matmul_scales() const { return matmul_scales_; }

 private:
  friend class GraphBuilder;
  Graph() = default;

  std::vector<Input> inputs_;
  std::vector<std::string> size_names_;
  std::vector<ops::Size> conditions_;
  std::vector<Node> nodes_;
  std::vector<ops::Ref> outputs_;
  std::vector<int> matmul_scales_;
  ops::Dialect dialect_;
};

// Builds a Graph one operator at a time, for the parser and for tracing. Every refusal is an Error, and
// leaves the builder usable.
class GraphBuilder {
 public:
  GraphBuilder() = default;
  // Starts with the first so many inputs of a graph, which name all its sizes, and with its conditions.
  GraphBuilder(const Graph& graph, std::size_t inputs);

  // Inputs come before any operator. Their names must differ. For a name that a user chose, call
  // text::declare_input, which also makes sure that the text form can spell it.
  ops::Ref input(std::string name, bool is_scalar = false, std::optional<Declaration> declared = {});
  // The size of this name. A new one must be in the declaration of the next input.
  ops::Size size_named(std::string_view name);
  std::span<const std::string> size_names() const { return graph_.size_names_; }
  void require(const ops::Argument& condition);

  // Chooses the overload of `name` that takes these arguments, and fills in its defaults.
  ops::Ref apply(std::string_view name, std::span<const ops::Argument> positional,
                 std::span<const ops::KeywordArgument> keywords = {});

  // The same for an operator that may have several results, which it then gives as a RefList.
  ops::Argument call(std::string_view name, std::span<const ops::Argument> positional,
                     std::span<const ops::KeywordArgument> keywords = {});

  // Takes a node as it is, unless the graph has an equal one.
  ops::Ref add(Node node);

  // Applies the operator of another graph's node, with `values` in place of that graph's nodes.
  ops::Ref repeat(const Node& node, std::span<const ops::Argument> values);

  // Each output is a Ref or a number. A scalar among them becomes a rank-0 bool, i64 or f64 tensor.
  // Operators that no output needs are dropped, so `kept` gets the number that each of the graph's nodes had.
  Graph finish(std::span<const ops::Argument> outputs, std::vector<int>* kept = nullptr) &&;
  // The same for a rewrite, which may add outputs to those that a function can have.
  Graph finish_rewritten(std::span<const ops::Argument> outputs, std::vector<int>* kept = nullptr) &&;

  std::size_t size() const { return graph_.nodes_.size(); }
  const Node& operator[](ops::Ref ref) const { return graph_.nodes_[ref.node]; }

 private:
  void require_free_name(std::string_view name) const;

  Graph graph_;
  std::unordered_multimap<std::uint64_t, std::int32_t> nodes_by_hash_;  // so that repeated work is one node
};

}  // namespace shapejit::graph
