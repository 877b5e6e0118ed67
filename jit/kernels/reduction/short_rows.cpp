#include "kernels/reduction/short_rows.hpp"

#include <algorithm>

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

// Rows of two or three words.
x86::Vec ShortRows::from_dense_vectors(int column) {
  if (loaded_.empty()) loaded_ = loader_.fields(dtype_, address_, columns_, columns_);
  return loaded_[column];
}

}  // namespace shapejit::kernels
