#include "kernels/matmul/outer_tiles.hpp"

#include <algorithm>
#include <utility>

#include "x86/bytes.hpp"

namespace shapejit::kernels {
namespace {

using x86::Vec;

// An output may be the very memory that an input or the carried sums come from.
bool may_store_twice(const Matmul& kernel) {
  return kernel.epilogue.inputs.size() == 1 && !kernel.carry && !transposes_output(kernel);
}

}  // namespace

RowSums OuterTiles::sum(int rows, int columns) {
  const int lanes = tile_.lanes;
  const Operand& b = kernel_.b;
  const Tail tail(context_.vectors, tile_, columns, kernel_.b_column_stride == size_of(b.dtype));
  const int whole = (columns - 1) / lanes;  // vectors of a row, before its tail
  const int width = whole + 1;
  const int size = rows * whole + static_cast<int>(divide_up(rows, tail.rows()));
  const bool tail_is_half = tail.rows() == 1 && sums_.is_half(tail.count());

  const int group = is_transposed(b.dtype, b.strides[kK], kernel_.b_column_stride)
                        ? x86::kChunkBytes / size_of(b.dtype)
                        : 1;
  std::vector<Vec> accumulators = sums_.start_tile(size * tile_.ways, width);
  std::vector<Vec> b_rows(static_cast<std::size_t>(group) * width);
  context_.loops.walk_sum(accumulators, group, [&](int first_k, int length) {
    for (int v = 0; v < whole; ++v) load_b(first_k, length, group, v * lanes, lanes, &b_rows[v], width);
    load_tail_of_b(first_k, length, group, tail, &b_rows[whole], width);
    for (int k = 0; k < length; ++k) {
      const Vec* const sums = &accumulators[(first_k + k) % tile_.ways * size];
      for (int v = 0; v < width; ++v) sums_.take_b(v, b_rows[k * width + v]);
      Vec joined;
      for (int row = 0; row < rows; ++row) {
        const Vec a = context_.loader.broadcast(
            kernel_.a.dtype, context_.nest.at(context_.a, row * kernel_.a.strides[kM] +
                                                              (first_k + k) * kernel_.a.strides[kK]));
        for (int v = 0; v < whole; ++v) sums_.add(sums[row * whole + v], a, b_rows[k * width + v], v);
        joined = tail.join(joined, a, row);
        if ((row + 1) % tail.rows() == 0 || row + 1 == rows)
          sums_.add(sums[rows * whole + row / tail.rows()], joined, b_rows[k * width + whole], whole,
                    tail_is_half);
      }
    }
  });
  sums_.merge_ways(accumulators);

  const int skipped = may_store_twice(kernel_) ? 0 : tail.overlap();
  std::vector<Vec> sums;
  sums.reserve(static_cast<std::size_t>(rows) * width);
  for (int row = 0; row < rows; ++row) {
    for (int v = 0; v < whole; ++v) sums.push_back(accumulators[row * whole + v]);
    sums.push_back(tail.take_row(accumulators[rows * whole + row / tail.rows()], row, skipped));
  }
  return {std::move(sums), rows, columns, tail.first_column() + skipped};
}

// One vector's columns of `length` rows of B, `stride` apart in `rows`.
void OuterTiles::load_b(int first_k, int length, int group, int column, int count, Vec* rows,
                        std::ptrdiff_t stride) {
  const Operand& b = kernel_.b;
  const Size& column_stride = kernel_.b_column_stride;
  const auto offset_of = [&](int k) { return (first_k + k) * b.strides[kK] + column * column_stride; };
  const auto lanes_of = [&](int k) {
    return Patch::along_row(0, 0, count).offsets(code_, {.column = column_stride}, offset_of(k));
  };
  if (column_stride == size_of(b.dtype)) {
    if (column * size_of(b.dtype) % kLineBytes == 0) context_.prefetch_b(offset_of(0));
    *rows = context_.loader.contiguous(b.dtype, context_.nest.at(context_.b, offset_of(0)), count);
  } else if (group > 1 && std::max<std::int64_t>(first_k + length, kernel_.extent(kK).constant()) >= group) {
    // A last, short group steps back to read 16 bytes all the same.
    const int overlap = group - length;
    const auto loaded = (sums_.is_half(count) ? half_loader_ : context_.loader)
                            .transposed(b.dtype, context_.nest.at(context_.b), lanes_of(-overlap));
    for (int k = 0; k < length; ++k) rows[k * stride] = loaded[overlap + k];
  } else {
    for (int k = 0; k < length; ++k)
      rows[k * stride] = context_.loader.gather(b.dtype, context_.nest.at(context_.b), lanes_of(k));
  }
}

void OuterTiles::load_tail_of_b(int first_k, int length, int group, const Tail& tail, Vec* rows,
                                std::ptrdiff_t stride) {
  const Operand& b = kernel_.b;
  if (tail.rows() > 1 && kernel_.b_column_stride == size_of(b.dtype) && size_of(b.dtype) >= 4) {
    const Size offset = first_k * b.strides[kK] + tail.first_column() * kernel_.b_column_stride;
    *rows = x86::read_repeated(code_, context_.nest.at(context_.b, offset), tail.count() * size_of(b.dtype),
                               context_.vectors.bytes(kernel_.sum_type()));
    return;
  }
  load_b(first_k, length, group, tail.first_column(), tail.count(), rows, stride);
  for (int k = 0; k < length; ++k) rows[k * stride] = tail.spread(rows[k * stride]);
}

}  // namespace shapejit::kernels
