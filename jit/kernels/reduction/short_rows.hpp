#pragma once

#include <vector>

#include "kernels/patch.hpp"
#include "x86/memory.hpp"

namespace shapejit::kernels {

// Reads an operand's short, contiguous rows with one in each lane. On AVX2, that takes far fewer shuffles
// than to gather each column by itself.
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

 private:
  x86::Vec from_chunks(int column);
  x86::Vec from_dense_vectors(int column);

  x86::Vectors vectors_;
  x86::Loader loader_;
  DType dtype_;
  x86::Address address_;
  PointStrides strides_;
  int columns_;
  std::vector<x86::Vec> loaded_;  // the columns
};

}  // namespace shapejit::kernels
