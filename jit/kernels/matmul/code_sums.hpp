#pragma once

#include <span>
#include <vector>

#include "kernels/matmul/unpacker.hpp"

namespace shapejit::kernels {

// The sums of a tile whose factors are both codes. A group's products are summed exactly, as integers, and
// then scaled and added to totals of f32. Those wait on the stack, which leaves the registers to the
// integers.
class CodeSums {
 public:
  CodeSums(x86::Vectors vectors, const ir::Unpacking& unpacking, Unpacker& b, const Size& row_stride,
           int most_sums);

  // `records` is the first of its first row.
  void start_tile(x86::Address records, int rows, int width);
  // The first `length` values of the part at which B stands.
  void add_part(int length);
  std::vector<x86::Vec> totals();

 private:
  // Words of codes, which are outputs of B's program.
  struct Words {
    int first;
    int count;
  };

  std::vector<x86::Vec> starting_sums();
  void add_with_vnni(std::span<x86::Vec> sums, Words words);
  void add_in_chains(std::span<x86::Vec> sums, Words words);
  std::vector<x86::Vec> chain(Words words, int first, int end, int nibble);
  void add_to_totals(std::span<const x86::Vec> sums, int scale_output);
  x86::Vec from_record(int row, int offset);
  x86::Address total(int index) const { return totals_ + std::int64_t{index} * bytes_; }

  x86::Listing& code_;
  x86::Loader loader_;
  const ir::Unpacking& unpacking_;
  Unpacker& b_;
  Size row_stride_;
  int bytes_;  // of a vector
  x86::Address totals_;
  x86::Gpr record_;
  int rows_ = 0;
  int width_ = 0;
};

}  // namespace shapejit::kernels
