#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/attention.hpp"
#include "graph/inference.hpp"
#include "graph/stage.hpp"

namespace shapejit::graph {

inline constexpr int kAbsent = -1;

// One node as one stage sees it: `axes` takes the node's dimensions to the stage's. It is computed there,
// or else loaded from the node's buffer.
struct Use {
  int node = 0;
  int stage = 0;
  ops::AxisMap axes;
  std::array<int, ops::kMaxParameters> operands{};  // the use behind each argument that is read, or kAbsent
  int next_of_node = kAbsent;
  int next_computed = kAbsent;  // in the same stage
  int next_in_bucket = kAbsent;
};

struct Store {
  int use;
  Access access;
};

// What one stage does, before any of it is IR.
struct Group {
  int root = 0;                  // the node that has the stage's shape
  int matmul = kAbsent;          // the node that it is meant to be the epilogue of
  int product = kAbsent;         // the use whose sum it computes
  int first_computed = kAbsent;  // a list of uses, each after its operands
  std::vector<Store> stores;
  std::optional<AttentionParts> attention;  // if that is what the product is
};

// Decides which nodes each stage computes, and which go through temporaries. It visits each node once,
// from the last to the first, so that all the uses of a node are known when its turn comes.
class Fusion {
 public:
  Fusion(const Inference& inference, std::span<const ops::Layout> outputs, std::span<const int> zero_scales);

  // The last one runs first.
  std::span<const Group> groups() const { return groups_; }
  std::span<const Use> uses() const { return uses_; }
  const std::vector<ops::Layout>& temporaries() const { return temporaries_; }

  // Of an input, or of a node that is kept in a temporary.
  int buffer_of(int node) const { return nodes_[node].buffer; }
  const ops::Layout& memory_of(int node) const;

  // Of a matmul node: whether the term counts, or is known to be zero.
  bool has_sum(int node) const;
  bool has_addend(int node) const;
  bool is_read(int node, std::size_t argument) const;
  // Whether an output, or a node that has been visited, needs this one.
  bool is_needed(int node) const {
    return nodes_[node].is_factor || nodes_[node].use_count > 0 || nodes_[node].first_output != kAbsent;
  }

 private:
  struct NodeState {
    int buffer = kAbsent;
    int first_use = kAbsent;
    int use_count = 0;
    int first_output = kAbsent;  // a list of the outputs that are this node or a permutation of it
    int matmul = kAbsent;        // the last matmul that reaches it without being broadcast
    bool is_factor = false;
  };

  bool is_zero(int node, std::optional<std::size_t> scale) const;
  void find_matmul(int node);

  void visit(int node);
  void place_outputs_of_view(int node);
  void place_outputs(int node, int use);
  void compute(int use);
  int keep_in_temporary(int node);
  bool is_epilogue_of(int node) const;

  int add_group(int root);
  int find_group(int node) const;
  int use_in_group(int node, int group);
  int use_of(const Source& source, int stage);
  bool covers_stage(const Use& use) const;
  void store(int use, int buffer, const ops::Layout& layout, const ops::AxisMap& axes);

  const Inference* inference_;
  std::span<const ops::Layout> outputs_;
  std::span<const int> zero_scales_;
  std::vector<NodeState> nodes_;
  std::vector<int> next_output_;
  std::vector<Use> uses_;
  std::vector<int> buckets_;  // a hash table of uses
  std::vector<Group> groups_;
  std::vector<ops::Layout> temporaries_;
};

}  // namespace shapejit::graph
