#pragma once

#include <vector>

#include "kernels/patch.hpp"
#include "x86/memory.hpp"

namespace shapejit::kernels {

// Reads or writes an operand's short, contiguous rows with one in each lane. That takes far fewer shuffles
// than to gather or scatter each column by itself.
class ShortRows {
 public:
  ShortRows(x86::Vectors vectors, DType dtype, x86::Address address, PointStrides strides, int columns)
      : vectors_(vectors),
        loader_(vectors),
        dtype_(dtype),
        address_(address),
        strides_(strides),
        columns_(columns) {}

  bool are_worth_it() const;
  x86::Vec column(int index);

  // Whether they follow each other with no gap.
  bool are_dense() const;
  // Of dense rows. It stores them once it has the last column.
  void write_next_column(x86::Vec values);

 private:
  bool are_read_by_chunks() const;
  x86::Vec from_chunks(int column);
  x86::Vec from_dense_vectors(int column);

  x86::Vectors vectors_;
  x86::Loader loader_;
  DType dtype_;
  x86::Address address_;
  PointStrides strides_;
  int columns_;
  std::vector<x86::Vec> loaded_;  // the columns
  std::vector<x86::Vec> written_;
};

}  // namespace shapejit::kernels
