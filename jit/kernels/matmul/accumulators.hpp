#pragma once

#include <optional>
#include <vector>

#include "kernels/matmul/byte_products.hpp"
#include "kernels/matmul/matmul.hpp"
#include "x86/vectors.hpp"

namespace shapejit::kernels {

// Adds products to the registers that hold a tile's sums, by the kernel's kind of step.
class Accumulators {
 public:
  Accumulators(const Matmul& kernel, x86::Vectors vectors);

  // Gives `count` zeros, for a tile that takes so many vectors of B in each step.
  std::vector<x86::Vec> start_tile(int count, int b_vectors);
  // Some cores take twice as long over 512 bits, so columns that fit in 256 use no more.
  bool is_half(int columns) const;
  // Each step does this with each of its vectors of B, before it is multiplied.
  x86::Vec take_b(int index, x86::Vec b);
  void add(x86::Vec accumulator, x86::Vec a, x86::Vec b, int b_index, bool half = false);
  // Adds each result's independent sums, which stand a whole tile apart.
  void merge_ways(std::vector<x86::Vec>& accumulators);

 private:
  const Matmul& kernel_;
  x86::Vectors vectors_;
  x86::Listing& code_ = vectors_.code;
  ir::Type type_ = kernel_.sum_type();
  std::optional<ByteProducts> bytes_;
};

}  // namespace shapejit::kernels
