#include "kernels/matmul/matmul.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace shapejit::kernels {
namespace {

std::string tile_text(const Matmul& kernel) {
  const Tile& tile = kernel.tile;
  if (tile.kind == Tile::Kind::kLanes)
    return fmt::format("matrices across lanes: {} at a time, {} results in each vector", tile.items,
                       tile.columns);
  if (tile.kind == Tile::Kind::kGrid) {
    constexpr std::array kNames{"batch", "M", "N"};
    const auto [outer, middle, inner] = kernel.order;
    return fmt::format(
        "tiles of {}x{}x{} in loops over {}, {} and {}, with {} summed dimension(s) unrolled{}, in "
        "vectors",
        tile.items, tile.rows, tile.columns, kNames[outer], kNames[middle], kNames[inner], tile.tap_dims,
        tile.slides ? " and sliding" : "");
  }
  return fmt::format(
      "{}-product tiles of {}x{} with {} outermost, K unrolled {} times into {} sum(s), in vectors",
      tile.kind == Tile::Kind::kDot ? "dot" : "outer", tile.rows, tile.columns,
      kernel.has_rows_outermost() ? "M" : "N", tile.unroll, tile.ways);
}

}  // namespace

std::array<Parts, 3> even_parts(std::int64_t extent, int most, int unit) {
  const std::int64_t units = divide_up(extent, unit);
  const std::int64_t parts = divide_up(extent, most);
  const std::int64_t longer = units % parts;
  const std::int64_t size = units / parts * unit;
  const std::int64_t missing = units * unit - extent;
  if (missing == 0) return {{{longer, size + unit}, {parts - longer, size}, {}}};
  if (longer == 0) return {{{}, {parts - 1, size}, {1, size - missing}}};
  return {{{longer - 1, size + unit}, {parts - longer, size}, {1, size + unit - missing}}};
}

void Matmul::cut_sums_into_blocks(std::span<const std::int64_t> extents) {
  if (!ir::is_float(sum_type()) || multiplies_codes() || fold == ir::Op::kMax) return;
  loops[kK].blocks = SumBlocks::within(extents[0], kLongestChain * tile.k_round());
  // What one index of the next dimension adds to a sum.
  std::int64_t additions = divide_up(extents[0], tile.k_round());
  for (std::size_t i = 1; i < extents.size(); ++i) {
    additions = std::min<std::int64_t>(additions, kLongestChain);
    loops[kK + i].blocks = SumBlocks::within(extents[i], static_cast<int>(kLongestChain / additions));
    additions *= std::min<std::int64_t>(extents[i], kLongestChain);
  }
}

std::string Matmul::name() const {
  return fmt::format("matmul_{}_{}", unpacking ? "quantized" : name_of(contents_of_b().dtype),
                     sizes_text(std::array{extent(kM), extent(kN), extent(kK)}, "x"));
}

std::string Matmul::explain(ir::ProgramPrinter& print) const {
  std::vector<Size> extents;
  for (const Loop& loop : loops) extents.push_back(loop.extent);
  std::string text = fmt::format("loops over batch, M, N, K and any further sums: {}\n{} of {} lanes",
                                 sizes_text(extents, " "), tile_text(*this), tile.lanes);
  if (const auto [terms, dtype] = contents_of_b(); terms > 1)
    text += fmt::format(" that each hold {} {} values", terms, name_of(dtype));
  if (tile.tail_rows > 1)
    text += fmt::format("; up to {} rows share the vector of their last columns", tile.tail_rows);
  if (unpacking) {
    if (kept_slot) text += "; the first tile of its columns keeps B unpacked for the others";
    text += fmt::format("\nIR that unpacks {} values of B to {}:\n{}", unpacking->part_values,
                        multiplies_codes() ? "words of codes and their scales" : "f32",
                        print(unpacking->program));
    text.pop_back();
  }
  return fmt::format("{}\n{}{}{}{}IR of the epilogue, whose input 0 is the sum:\n{}", text,
                     operand_text("A", a), fold ? "" : operand_text("B", b),
                     carry ? operand_text("sums so far", *carry) : "",
                     operands_text(operands, 1, epilogue.inputs.size()), print(epilogue));
}

}  // namespace shapejit::kernels
