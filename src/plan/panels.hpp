#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "graph/stage.hpp"
#include "x86/target.hpp"

namespace shapejit::plan {

// How a factor that was packed beforehand holds each K by N matrix: in panels of `columns` columns, one after
// another. A panel holds its rows in turn, or with `pairs`, interleaves each two. Zeros fill the last panel
// and the last pair.
struct PanelFormat {
  int columns = 0;  // 0 if panels would change nothing, so that the matrix is simply row-major
  bool pairs = false;

  int row_group() const { return pairs ? 2 : 1; }
  // In 16 bits, for the public interfaces to carry.
  std::uint32_t code() const { return static_cast<std::uint32_t>((2 * columns) + (pairs ? 1 : 0)); }
  static PanelFormat from_code(std::uint32_t code) { return {static_cast<int>(code / 2), code % 2 != 0}; }

  bool operator==(const PanelFormat&) const = default;
};

PanelFormat panel_format_for(DType dtype, std::int64_t k, std::int64_t n, const x86::Target& target);

// A packed factor has the strides that it would have once unpacked, filling included. So all that comes
// before the planner can take it for an ordinary tensor, and its matrices start at the same offsets either
// way. This is the shape of that memory: the batch, the rows, then the columns.
Dims padded_shape(const Dims& shape, bool sums_last, PanelFormat format);
Dims packed_strides(const Dims& shape, bool sums_last, PanelFormat format);

struct PackedInput {
  int input = 0;
  PanelFormat format;  // with columns

  bool operator==(const PackedInput&) const = default;
};

// Has each product that sums a packed input along its rows read it in place. For any other readers, a stage
// at the start unpacks it.
void bind_packed_inputs(graph::Schedule& schedule, const graph::Graph& graph,
                        std::span<const ops::Layout> inputs, std::span<const PackedInput> packed,
                        const x86::Target& target);

}  // namespace shapejit::plan
