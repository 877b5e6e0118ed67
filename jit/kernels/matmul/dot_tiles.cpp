#include "kernels/matmul/dot_tiles.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "x86/operations.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::kernels {

using x86::Mnemonic;
using x86::Vec;

TileResults DotTiles::sum(int rows, int columns) {
  const int size = rows * columns;
  std::vector<Vec> accumulators = sums_.start_tile(size * tile_.ways, columns);
  context_.loops.walk_sum(accumulators, tile_.lanes, [&](int k, int length) {
    const int way = k / tile_.lanes % tile_.ways;
    // Each vector is loaded at its first use, so only those of the inner loop stay in registers.
    std::vector<Vec> loaded(rows + columns);
    const auto load = [&](int index) {
      if (loaded[index].valid()) return loaded[index];
      const bool is_a = index < rows;
      const Operand& factor = is_a ? kernel_.a : kernel_.b;
      const Size offset =
          (is_a ? index * factor.strides[kM] : (index - rows) * factor.strides[kN]) + k * factor.strides[kK];
      if (!is_a && k * factor.strides[kK].constant() % kLineBytes == 0) context_.prefetch_b(offset);
      return loaded[index] = is_a ? load_along_k(context_.a, offset, length)
                                  : sums_.take_b(index - rows, load_along_k(context_.b, offset, length));
    };
    for (int i = 0; i < size; ++i) {
      const int row = rows <= columns ? i % rows : i / columns;
      const int column = rows <= columns ? i / rows : i % columns;
      const Vec a = load(row);
      sums_.add(accumulators[way * size + row * columns + column], a, load(rows + column), column);
    }
  });
  sums_.merge_ways(accumulators);
  TileResults sums;
  std::size_t first = 0;
  for (const Patch& patch : flat_patches(1, rows, columns, tile_.lanes)) {
    const Mnemonic add = ir::is_float(kernel_.sum_type()) ? Mnemonic::vaddps : Mnemonic::vpaddd;
    sums.push_back(patch, x86::sum_lanes(code_, std::span(accumulators).subspan(first, patch.count),
                                         ir::bytes_of(kernel_.sum_type()), add));
    first += patch.count;
  }
  return sums;
}

// Lanes past `count` are zero.
Vec DotTiles::load_along_k(int index, const Size& offset, int count) {
  const Operand& factor = context_.nest.operand(index);
  if (factor.is_contiguous_along(kK))
    return context_.loader.contiguous(factor.dtype, context_.nest.at(index, offset), count);
  const x86::Offsets offsets =
      Patch::along_row(0, 0, count).offsets(code_, {.column = factor.strides[kK]}, offset);
  const Vec gathered = context_.loader.gather(factor.dtype, context_.nest.at(index), offsets)
                           .as(context_.vectors.bytes(kernel_.sum_type()));
  if (count == tile_.lanes) return gathered;
  std::array<std::uint8_t, 64> kept{};
  std::fill_n(kept.begin(), count * ir::bytes_of(kernel_.sum_type()), 0xFF);
  return code_.op(Mnemonic::vandps, gathered, code_.constant(gathered.bytes, kept.data()));
}

}  // namespace shapejit::kernels
