#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "graph/graph.hpp"
#include "graph/stage.hpp"
#include "ops/indexing.hpp"
#include "ops/join.hpp"
#include "ops/matmul.hpp"
#include "ops/operator.hpp"
#include "ops/reduction.hpp"

namespace shapejit::graph {

// Lists over this many nodes stay on the stack, since allocating would slow a small call's first run.
inline constexpr std::size_t kFewNodes = 16;

// A node that another one reads. `map` takes its dimensions to the reader's, and to the reader's summed axes.
struct Operand {
  int node = 0;
  std::size_t argument = 0;  // its position in the reader's schema
  ops::IndexMap map;

  bool operator==(const Operand&) const = default;
};

// What a node does, with its shapes and dtypes known.
namespace work {

struct Load {};  // of an input, or of positions

struct Pointwise {
  DType dtype;  // in which it works; a comparison's is not its result's
};

enum class View : std::uint8_t {
  kRearrangement,  // only permutes and broadcasts. Readers skip it, and map to its operand instead
  kAffine,         // a slice, a select, or a reshape that only splits dimensions
  kMerge,          // a reshape that merges dimensions, so its operand must be in memory
};

struct Matmul {
  ops::Contraction parts;
  // Read from memory, in the order of a stage's reads. There are none if the sum is known to be zero.
  ops::SmallVector<Operand, 2> factors;
  std::optional<Attention> attention;  // its axes are the node's dimensions
};

// A reduction as pointwise work. Its operands are the elements of a row.
struct Unrolled {
  ops::Reduction reduction;
};

// Its operands are its indices.
struct Gather {
  ops::Indexing places;
  Operand table;  // which is read from memory
};

// Its operands are its indices, and then what it writes. Their maps lead to the space of its places.
struct Update {
  ops::Indexing places;
  ops::Indexing::Write write;
  int base = 0;  // the node that gives all other elements
};

struct Composite {};  // until expand_composites replaces it

}  // namespace work

struct TypedNode {
  explicit TypedNode(int id) : owner(id) {}

  std::variant<work::Load, work::Pointwise, work::View, work::Matmul, ops::Reduction, work::Unrolled,
               ops::Join, work::Gather, work::Update, work::Composite>
      work;
  ops::SmallVector<Operand, 2> operands;  // those that it reads point by point; a cat has one for each piece
  int owner;                              // the node in whose memory it lies: itself, unless it is a view
  std::int64_t offset = 0;                // of its first element in that memory
  bool is_made_from_numbers = false;      // and from positions, so that computing it reads no tensor

  template <class Work>
  const Work* as() const {
    return std::get_if<Work>(&work);
  }
  bool is(work::View view) const { return as<work::View>() != nullptr && *as<work::View>() == view; }
  // Null unless it is a matmul with something to sum.
  const work::Matmul* product() const;
  // Null unless it is a reduction whose rows have several elements.
  const ops::Reduction* folding() const;
  // Null unless it is a gather or an update.
  const ops::Indexing* indexing() const;
  bool is_sum() const { return product() != nullptr || folding() != nullptr; }
};

// A graph with each node's layout and work, for given inputs. Rewrites edit it, and fusion reads it.
class TypedGraph {
 public:
  // Throws Error for what an operator refuses.
  TypedGraph(const Graph& graph, std::span<const ops::Layout> inputs);

  // Becomes the graph that Graph::rebuilt gives. Edits to its nodes are lost.
  void rebuild(const Replacement& replace, const std::vector<ops::Argument>& further_outputs = {});

  const Graph& graph() const { return *graph_; }
  int size() const { return static_cast<int>(nodes_.size()); }
  const TypedNode& operator[](int id) const { return nodes_[id]; }
  TypedNode& operator[](int id) { return nodes_[id]; }
  bool is_input(int id) const { return graph_->nodes()[id].op == nullptr; }
  // Whether no stage ever computes it: it is an input, or positions.
  bool is_source(int id) const { return nodes_[id].as<work::Load>() != nullptr; }
  bool is_positions(int id) const { return is_source(id) && !is_input(id); }
  // Whether a reader loads it, or takes it as a sum's result, and never repeats its work element by element.
  bool ends_pointwise_work(int id) const {
    const TypedNode& node = nodes_[id];
    return is_source(id) || node.is_sum() || node.is(work::View::kMerge) ||
           node.as<work::Update>() != nullptr;
  }
  // The node that is its first argument, which must be a tensor.
  int self_of(int id) const { return std::get<ops::Ref>(graph_->nodes()[id].arguments[0]).node; }
  const ops::Operator& op(int id) const { return *graph_->nodes()[id].op; }
  std::string_view operator_name(int id) const { return is_input(id) ? "clone" : op(id).schema.name; }
  ops::Call call(int id) const {
    const Node& node = graph_->nodes()[id];
    return {node.op->schema, node.arguments, layouts_, graph_->dialect(), node.result};
  }

  // Whether `holds` is true of any node's id.
  bool has_any(const auto& holds) const {
    for (int id = 0; id < size(); ++id) {
      if (holds(id)) return true;
    }
    return false;
  }

  // A computed node has the strides that it would have in memory.
  const ops::Layout& layout(int id) const { return layouts_[id]; }
  // For a computed node that no view reads.
  void set_strides(int id, const Dims& strides) { layouts_[id].strides = strides; }
  const Dims& shape(int id) const { return layouts_[id].shape; }
  std::int64_t elements(int id) const { return ops::element_count(shape(id)); }
  // The dtype with which a program loads the node. A temporary keeps an f16 or bf16 as the f32 that was
  // computed, so that no bit depends on where a stage ends. Only a product reads it rounded. What is gathered
  // from an input, and an update that adds nothing, hold rounded values.
  DType loaded_dtype(int id) const;

  // Node `id`'s tensor argument, read through `map`. A rearrangement is replaced by its own operand.
  Operand operand(int id, std::size_t argument, ops::IndexMap map) const;

  // The node's value, from one for each of its operands. `sum` is a matmul's, and `fold_row` a reduction's.
  ops::TypedValue lower(ir::Builder& builder, int id, std::span<const ops::TypedValue> operands,
                        const ops::TypedValue& sum = {}, const ops::FoldRow& fold_row = {}) const;

  // The checks that cannot run until a call gives the values of its run-time scalars.
  const std::vector<ops::NumberCheck>& number_checks() const { return number_checks_; }
  const std::vector<int>& checked_nodes() const { return checked_nodes_; }

 private:
  Operand operand_of(int node, std::size_t argument, ops::IndexMap map) const;
  ops::TypedValue lower_unrolled(ir::Builder& builder, int id,
                                 std::span<const ops::TypedValue> elements) const;
  void infer_operator(int id);
  void infer_matmul(int id, const ops::Call& call);
  void infer_indexing(int id, const ops::Call& call);
  void infer_view(int id, const ops::Call& call);

  const Graph* graph_;
  std::unique_ptr<const Graph> rebuilt_;
  ops::SmallVector<ops::Layout, kFewNodes> layouts_;
  ops::SmallVector<TypedNode, kFewNodes> nodes_;
  std::vector<ops::NumberCheck> number_checks_;
  std::vector<int> checked_nodes_;  // the one that asks for each check
};

NumberChecks number_checks_of(const TypedGraph& graph);

}  // namespace shapejit::graph
