#pragma once

#include <utility>
#include <vector>

#include "graph/fusion/space.hpp"
#include "graph/inference.hpp"
#include "graph/schedule.hpp"

namespace shapejit::graph {

// The indices along a group's cut axis at which something is needed.
struct Range {
  std::int64_t begin = 0;
  std::int64_t end = INT64_MAX;

  bool operator==(const Range&) const = default;
};

// One node as one group sees it. The group computes it, or else loads it from the memory of its owner.
struct Use {
  int node = 0;
  int group = 0;
  ops::IndexMap map;  // from the node's dimensions to the group's axes
  Range range;
  ops::SmallVector<int, 4> operands;  // if it is computed, a use for each of the node's
};

// Memory that a node must be written to.
struct Destination {
  int buffer = 0;
  DType dtype = DType::kF32;
  Dims strides;  // along the node's dimensions
};

// What one stage does, before any of it is IR. A group with a cat may become a stage for each piece.
struct Group {
  int root = 0;  // the node whose shape the space started as
  Space space;
  std::string_view boundary;                                // why it is a stage of its own
  int awaited = kAbsent;                                    // the matmul whose epilogue it is meant to be
  int product = kAbsent;                                    // the use whose sum it computes
  bool is_closed = false;                                   // it takes no more sums or results
  ops::SmallVector<int, 8> computed;                        // uses, each before its operands
  ops::SmallVector<std::pair<int, Destination>, 1> stores;  // a use, and where it goes

  bool has_room_for_product() const {
    return product == kAbsent && space.reduced.none() && space.cut_axis == kAbsent;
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
};

// Decides which nodes each stage computes, and which go through temporaries.
Grouping group_nodes(const TypedGraph& graph, const Request& request);

}  // namespace shapejit::graph
