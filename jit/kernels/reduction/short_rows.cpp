#include "kernels/reduction/short_rows.hpp"

#include <algorithm>

#include "x86/shuffles.hpp"

namespace shapejit::kernels {

// Bytes are gathered sooner by byte shuffles.
bool ShortRows::are_worth_it() const { return are_read_by_chunks() || (are_dense() && size_of(dtype_) > 1); }

bool ShortRows::are_read_by_chunks() const {
  const int size = size_of(dtype_);
  const x86::Target& target = vectors_.code.target();
  return !target.avx512() && size * vectors_.lanes == target.vector_bytes() && strides_.column == size &&
         columns_ * size >= x86::kChunkBytes && strides_.row != 0 && strides_.row != size;
}

bool ShortRows::are_dense() const {
  const std::int64_t size = size_of(dtype_);
  return columns_ > 1 && strides_.column == size && strides_.row == columns_ * size;
}

void ShortRows::write_next_column(x86::Vec values) {
  written_.push_back(values);
  if (std::ssize(written_) == columns_) x86::store_fields(vectors_, dtype_, address_, written_);
}

x86::Vec ShortRows::column(int index) {
  return are_read_by_chunks() ? from_chunks(index) : from_dense_vectors(index);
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

x86::Vec ShortRows::from_dense_vectors(int column) {
  if (loaded_.empty()) loaded_ = loader_.fields(dtype_, address_, columns_, columns_);
  return loaded_[column];
}

}  // namespace shapejit::kernels
