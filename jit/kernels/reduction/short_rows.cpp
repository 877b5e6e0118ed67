#include "kernels/reduction/short_rows.hpp"

#include <algorithm>
#include <array>

#include "x86/shuffles.hpp"

namespace shapejit::kernels {

bool ShortRows::are_worth_it() const {
  const int size = size_of(dtype_);
  const x86::Target& target = vectors_.code.target();
  if (target.avx512() || size * vectors_.lanes != target.vector_bytes() || strides_.column != size)
    return false;
  if (columns_ * size >= x86::kChunkBytes) return strides_.row != 0 && strides_.row != size;
  return columns_ > 1 && strides_.row == std::int64_t{columns_} * size;
}

x86::Vec ShortRows::column(int index) {
  return columns_ * size_of(dtype_) >= x86::kChunkBytes ? from_chunks(index) : from_dense_vectors(index);
}

// The last chunk of a row may overlap the one before it.
x86::Vec ShortRows::from_chunks(int column) {
  const int in_chunk = x86::kChunkBytes / size_of(dtype_);
  loaded_.resize(columns_);
  if (loaded_[column].valid()) return loaded_[column];
  const int first = std::min(column - (column % in_chunk), columns_ - in_chunk);
  const x86::Offsets rows = Patch::along_row(0, 0, vectors_.lanes)
                                .offsets(vectors_.code, {.column = strides_.row}, first * strides_.column);
  std::ranges::copy(loader_.transposed(dtype_, address_, rows), &loaded_[first]);
  return loaded_[column];
}

// Rows of two or three words. A column's words are brought into one vector, and then into their order.
x86::Vec ShortRows::from_dense_vectors(int column) {
  x86::Listing& code = vectors_.code;
  const int lanes = vectors_.lanes;
  while (std::ssize(loaded_) < columns_)
    loaded_.push_back(
        loader_.contiguous(dtype_, address_ + (std::ssize(loaded_) * lanes * size_of(dtype_)), lanes));
  if (columns_ == 2) {
    const x86::Vec pairs = code.op(x86::Mnemonic::vshufps, loaded_[0], loaded_[1], column == 0 ? 0x88 : 0xDD);
    return code.op(x86::Mnemonic::vpermq, pairs, 0b11'01'10'00);
  }
  // With an odd number of columns, no two words of one column are in the same lane.
  x86::LaneMap order{};
  std::array<int, 3> lanes_taken{};
  for (int row = 0; row < lanes; ++row) {
    const int word = (row * columns_) + column;
    order[row] = word % lanes;
    lanes_taken[word / lanes] |= 1 << order[row];
  }
  x86::Vec merged = loaded_[0];
  for (int i = 1; i < columns_; ++i)
    merged = code.op(x86::Mnemonic::vblendps, merged, loaded_[i], lanes_taken[i]);
  return x86::permute(code, {&merged, 1}, size_of(dtype_), order);
}

}  // namespace shapejit::kernels
