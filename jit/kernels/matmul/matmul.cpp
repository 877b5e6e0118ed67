#include "kernels/matmul/matmul.hpp"

#include <algorithm>

namespace shapejit::kernels {

int Matmul::shortest_block(MatmulDim dim) const {
  if (!ir::is_float(sum_type())) return 0;
  if (dim == kK) return kLongestChain * k_round();
  const std::int64_t rounds = std::clamp<std::int64_t>(divide_up(extents[kK], k_round()), 1, kLongestChain);
  return static_cast<int>(kLongestChain / rounds);
}

std::string Matmul::key() const {
  Key key;
  key.add('M', target, length_slot, tiling, tile, extents, m_remainder, n_remainder, k_remainder, k_blocks,
          narrows, any_count, rows_outermost, a, b, b_column_stride, pairs, carry.value_or(Operand{}),
          b_prefetch_bytes, b_prefetch_to_l1, prefetch_outputs, epilogue, operands);
  for (const Lookahead& each : lookaheads)
    key.add(each.start, each.rows, each.row_stride, each.row_bytes, each.to_l1);
  return key.take();
}

std::string Matmul::name() const {
  return "matmul_" + std::string(name_of(pairs ? DType::kBF16 : b.dtype)) + "_" + extent_text(extents[kM]) +
         "x" + extent_text(extents[kN]) + "x" + extent_text(extents[kK]);
}

std::string Matmul::explain() const {
  const auto number = [](std::int64_t value) { return std::to_string(value); };
  std::string text = "loops over batch, M, N, summed batch and K:";
  for (const std::int64_t extent : extents) text += " " + extent_text(extent);
  if (tiling == Tiling::kLanes) {
    text += "\nmatrices across lanes: " + number(tile.items) + " at a time, " + number(tile.columns) +
            " results in each vector";
  } else {
    text += tiling == Tiling::kDot ? "\ndot-product tiles of " : "\nouter-product tiles of ";
    text += number(tile.rows) + "x" + number(tile.columns) + " with " + (rows_outermost ? "M" : "N") +
            " outermost, K unrolled " + number(tile.unroll) + " times into " + number(tile.ways) +
            " sum(s), in vectors";
  }
  text += " of " + number(tile.lanes) + " lanes" + (pairs ? " that hold pairs of bf16\n" : "\n");
  text += operand_text("A", a, length_slot) + operand_text("B", b, length_slot);
  if (carry) text += operand_text("sums so far", *carry, length_slot);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const std::size_t inputs = epilogue.inputs.size() - 1;
    text +=
        operand_text(i < inputs ? "input " + std::to_string(i + 1) : "output " + std::to_string(i - inputs),
                     operands[i], length_slot);
  }
  return text + "IR of the epilogue, whose input 0 is the sum:\n" + ir::to_string(epilogue);
}

}  // namespace shapejit::kernels
