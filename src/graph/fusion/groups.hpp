#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "graph/fusion/space.hpp"
#include "graph/inference.hpp"
#include "graph/schedule.hpp"

namespace shapejit::graph {

// One node as one group sees it. The group computes it, or else loads it from the memory of its owner.
struct Use {
  int node = 0;
  int group = 0;
  ops::IndexMap map;  // from the node's dimensions to the group's axes
  double share = 1;   // of the group's points, at which it is needed; less in a piece of a cat
  // If it is computed, a use for each of the node's. That of a piece which the group never shows is absent.
  ops::SmallVector<int, 4> operands;
};

// Memory that a node must be written to.
struct Destination {
  int buffer = 0;
  DType dtype = DType::kF32;
  Dims strides;  // along the node's dimensions
  std::int64_t offset = 0;
  bool is_read = false;      // by later stages, as a temporary is, or an output that stands in for one
  int overwriter = kAbsent;  // the group that then updates it

  // The part of it that another node fills.
  Destination with(Dims new_strides, std::int64_t shift) const {
    return {buffer, dtype, std::move(new_strides), offset + shift, is_read, overwriter};
  }
};

// What one stage does, before any of it is IR. A group with a cat may become several stages.
struct Group {
  int root = 0;  // the node whose shape the space started as
  Space space;
  std::string_view boundary;                                // why it is a stage of its own
  int awaited = kAbsent;                                    // the matmul whose epilogue it is meant to be
  int product = kAbsent;                                    // the use whose sum it computes
  bool is_closed = false;                                   // it takes no more sums or results
  ops::SmallVector<int, 8> computed;                        // uses, each before its operands
  ops::SmallVector<std::pair<int, Destination>, 1> stores;  // a use, and where it goes
  // If it writes an update: the step in its destination for each of the update's indices.
  std::optional<Dims> index_strides;

  // Its points must then keep their order, so it has no product and no cuts.
  bool scatters() const { return index_strides && !index_strides->empty(); }
  bool has_room_for_product() const {
    return !scatters() && product == kAbsent && space.reduced.none() && space.cuts.empty();
  }
};

// The buffers that hold a node. A computed f16 or bf16 has two: programs read an f32, and products do not.
struct Home {
  int for_programs = kAbsent;
  int for_products = kAbsent;
};

struct Grouping {
  ops::SmallVector<Group, 1> groups;  // the last one runs first
  ops::SmallVector<Use, kFewNodes> uses;
  ops::SmallVector<Home, kFewNodes> homes;  // of each node
  std::vector<ops::Layout> temporaries;
  std::vector<Choice> choices;
};

// Decides which nodes each stage computes, and which go through temporaries.
Grouping group_nodes(const TypedGraph& graph, const Request& request);

}  // namespace shapejit::graph
