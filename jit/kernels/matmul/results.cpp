#include "kernels/matmul/results.hpp"

#include <algorithm>
#include <cstdint>
#include <span>

#include "x86/shuffles.hpp"

namespace shapejit::kernels {
namespace {

// Of the squares that are transposed, whose rows have 16 bytes.
int square_side(x86::Vectors vectors) { return vectors.wide ? 2 : 4; }

// A last row that would be alone in its square stays as it is.
int rows_to_transpose(const Matmul& kernel, x86::Vectors vectors, int rows) {
  if (!transposes_output(kernel)) return 0;
  return rows % square_side(vectors) == 1 ? rows - 1 : rows;
}

void add_transposed_rows(TileResults& results, x86::Vectors vectors, const RowSums& sums, int rows) {
  const int lanes = vectors.lanes;
  const int width = static_cast<int>(divide_up(sums.columns, lanes));
  const int side = square_side(vectors);
  // A short last square repeats its last row.
  const auto existing = [&](int row) { return static_cast<std::int16_t>(std::min(row, sums.rows - 1)); };
  for (int v = 0; v < width; ++v) {
    std::vector<x86::Vec> squares;
    for (int row = 0; row < round_up(rows, side); ++row) {
      squares.push_back(sums.values[existing(row) * width + v]);
      if (row % side == side - 1) x86::transpose_chunks(vectors.code, std::span(squares).last(side));
    }
    // All the rows of a few columns go together, since the columns' lines may evict each other.
    const int end = std::min(sums.columns, (v + 1) * lanes);
    for (int i = 0; i < side && v * lanes + i < end; ++i) {
      for (int row = 0; row < rows; row += side) {
        Patch patch;
        for (int column = v * lanes + i; column < end; column += side) {
          for (int j = 0; j < side; ++j)
            patch.push_back({0, existing(row + j), static_cast<std::int16_t>(column)});
        }
        results.push_back(patch, squares[row + i]);
      }
    }
  }
}

}  // namespace

bool transposes_output(const Matmul& kernel) {
  const Operand& output = kernel.operands[kernel.epilogue.inputs.size() - 1];
  return is_transposed(output.dtype, output.strides[kM], output.strides[kN]);
}

TileResults results_of(const Matmul& kernel, x86::Vectors vectors, const RowSums& sums) {
  TileResults results;
  results.patches.reserve(sums.values.size());
  results.values.reserve(sums.values.size());
  const int transposed_rows = rows_to_transpose(kernel, vectors, sums.rows);
  if (transposed_rows > 0) add_transposed_rows(results, vectors, sums, transposed_rows);
  const int lanes = vectors.lanes;
  const int width = static_cast<int>(divide_up(sums.columns, lanes));
  for (int row = transposed_rows; row < sums.rows; ++row) {
    for (int v = 0; v < width; ++v) {
      const int first = v + 1 < width ? v * lanes : sums.tail_column;
      results.push_back(Patch::along_row(row, first, std::min(lanes, sums.columns - first)),
                        sums.values[row * width + v]);
    }
  }
  return results;
}

}  // namespace shapejit::kernels
