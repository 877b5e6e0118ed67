#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/attention.hpp"
#include "graph/inference.hpp"
#include "graph/space.hpp"
#include "graph/stage.hpp"

namespace shapejit::graph {

inline std::vector<std::int64_t> to_vector(const Dims& dims) { return {dims.begin(), dims.end()}; }

// One node as one stage sees it: `axes` takes the node's dimensions to the stage's, or to those of its frame.
// It is computed there, or else loaded from the node's buffer.
struct Use {
  int node = 0;
  int stage = 0;
  int frame = kAbsent;
  ops::AxisMap axes;
  // The use behind each argument that is read, or kAbsent. A cat has its pieces in consecutive frames, and
  // the first of them here.
  std::array<int, ops::kMaxParameters> operands{};
  int next_of_node = kAbsent;
  int next_computed = kAbsent;  // in the same stage
  int next_in_bucket = kAbsent;
};

// A slice, a reshape or a piece of a cat, through which a stage sees all that is computed for it.
struct Frame {
  int use;      // of that operator
  int operand;  // the use of what it is applied to
  ops::Window window;
  // The indices of the stage's cut axis at which it is needed.
  std::int64_t begin = 0;
  std::int64_t end = INT64_MAX;
};

struct Store {
  int use;
  Access access;  // it lacks strides for any axes that the stage grew later
};

// What one stage does, before any of it is IR.
struct Group {
  int root = 0;  // the node whose shape the space started as
  Space space;
  std::string_view boundary;     // why it is a stage of its own
  int matmul = kAbsent;          // the node that it is meant to be the epilogue of
  int product = kAbsent;         // the use whose sum it computes
  int first_computed = kAbsent;  // a list of uses, each after its operands
  std::vector<Store> stores;
  std::optional<AttentionParts> attention;  // if that is what the product is
  bool is_closed = false;                   // to every other sum and result

  bool has_room_for_product() const {
    return product == kAbsent && space.reduced.none() && space.cut_axis == kAbsent;
  }
};

// Decides which nodes each stage computes, and which go through temporaries. It visits each node once,
// from the last to the first, so that all the uses of a node are known when its turn comes.
class Fusion {
 public:
  Fusion(const Inference& inference, std::span<const ops::Layout> outputs, std::span<const int> zero_scales,
         std::span<const int> lone_sums);

  // The last one runs first.
  std::span<const Group> groups() const { return groups_; }
  std::span<const Use> uses() const { return uses_; }
  std::span<const Frame> frames() const { return frames_; }
  const std::vector<ops::Layout>& temporaries() const { return temporaries_; }

  // How a stage of the given rank walks a node that is in memory.
  Access access_to(const Source& source, Reader reader, int frame, std::size_t rank) const;
  bool is_temporary(int buffer) const;

  // Of a matmul node: whether the term counts, or is known to be zero.
  bool has_sum(int node) const;
  bool has_addend(int node) const;
  bool is_read(int node, std::size_t argument) const;
  // Null unless the node is a reduction with rows of more than one element.
  const ops::Reduction* folding(int node) const;

 private:
  struct NodeState {
    int buffer = kAbsent;
    int factor_buffer = kAbsent;  // the same, unless it has to be rounded
    int first_use = kAbsent;
    int use_count = 0;
    int first_destination = kAbsent;
    int matmul = kAbsent;     // the last matmul that reaches it without being broadcast
    int reduction = kAbsent;  // and the last such reduction
    bool is_lone = false;     // a sum that needs a stage to itself
    bool is_factor = false;
    bool is_viewed = false;  // by a program, through a view or in attention's scores, which need it in memory

    bool is_read_by_programs() const { return is_viewed || use_count > 0; }
    // By an output, or by a node that has been visited.
    bool is_needed() const { return is_factor || is_read_by_programs() || first_destination != kAbsent; }
  };

  // A buffer that a node must be written to: an output, or the copy that a reshape makes.
  struct Destination {
    int buffer;
    DType dtype;
    Dims strides;  // along the dimensions of the node that has it now
    int next;
  };

  bool is_zero(int node, std::optional<std::size_t> scale) const;
  void find_origins(int node);

  void visit(int node);
  void visit_rearrangement(int node);
  void visit_window(int node);
  std::string_view reason_to_keep(int node);
  bool is_epilogue_of(int node) const;
  bool fit(int use);
  void compute(int use);
  void compute_pieces(int use);
  void bind_factors(int use);

  void add_destination(int node, int buffer, DType dtype, const Dims& strides);
  bool fills_temporary(int node) const;
  void add_temporaries(int node, int source, const Dims& source_strides);
  int find_host(int node);
  void store_destinations(int node, int use, const ops::AxisMap& axes);
  void store_view(int node);
  void copy_to_destinations(int node);

  int add_group(int root, std::string_view boundary);
  int find_group(int node) const;
  int group_for_destinations(int node);
  ops::AxisMap axes_in_group(int node, int group) const;
  int use_in_group(int node, int group);
  int use_of(const Source& source, int stage, int frame);
  void add_frame(int use, int operand, const ops::Window& window);

  const Inference* inference_;
  std::size_t operand_count_;  // the call's inputs and outputs
  std::span<const int> zero_scales_;
  std::vector<NodeState> nodes_;
  std::vector<Destination> destinations_;
  std::vector<Use> uses_;
  std::vector<Frame> frames_;
  std::vector<int> buckets_;  // a hash table of uses
  std::vector<Group> groups_;
  std::vector<ops::Layout> temporaries_;
};

}  // namespace shapejit::graph
