#pragma once

#include <array>
#include <span>
#include <unordered_map>
#include <vector>

#include "x86/listing.hpp"

namespace shapejit::kernels {

// Adds the products of the four bytes in each lane of A and B to sums of i32. Nothing saturates.
//
// VNNI multiplies unsigned bytes by signed ones. Where both are of one kind, A's top bits are flipped, and
// what that adds is taken off at the end of the tile: it depends on B alone, so all rows share it. Without
// VNNI, each vector is split into its even and its odd bytes, as 16-bit numbers.
class ByteProducts {
 public:
  ByteProducts(x86::Listing& code, int vector_bytes, std::array<bool, 2> are_signed)
      : code_(code), bytes_(vector_bytes), are_signed_(are_signed) {}

  // A column is a vector of B in each step, whatever its lanes stand for.
  void start_tile(int columns);
  // Once for each column in each step.
  void note_b(int column, x86::Vec b);
  void add(x86::Vec sum, x86::Vec a, x86::Vec b, int column);
  void finish_tile(std::span<x86::Vec> sums);

 private:
  using Pair = std::array<x86::Vec, 2>;

  bool flips_a() const { return code_.target().has_vnni && are_signed_[0] == are_signed_[1]; }
  x86::Vec top_bits() { return code_.splat(bytes_, 4, 0x80808080); }
  void dot(x86::Vec sum, x86::Vec a, x86::Vec b);
  // What is multiplied in place of a factor's vector. It is made once.
  Pair prepared(int factor, x86::Vec vector);

  x86::Listing& code_;
  int bytes_;
  std::array<bool, 2> are_signed_;
  std::vector<x86::Vec> excesses_;                      // of each column
  std::unordered_map<int, int> columns_;                // by the id of a sum
  std::array<std::unordered_map<int, Pair>, 2> known_;  // by the id of a vector of each factor
};

}  // namespace shapejit::kernels
