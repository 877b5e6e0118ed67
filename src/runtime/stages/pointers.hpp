#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "plan/loops.hpp"

namespace shapejit::runtime {

inline void* offset_by(void* pointer, std::int64_t bytes) { return static_cast<char*>(pointer) + bytes; }
// A stride or a length that a kernel takes among its addresses.
inline void* as_datum(std::int64_t number) { return std::bit_cast<void*>(number); }

// The addresses that a kernel takes. Up to a usual number, they need no allocation.
class Pointers {
 public:
  explicit Pointers(std::size_t count)
      : many_(count > kFew ? count : 0), data_(count > kFew ? many_.data() : few_.data()) {}
  Pointers(const Pointers&) = delete;
  Pointers& operator=(const Pointers&) = delete;
  ~Pointers() = default;

  void*& operator[](std::size_t index) { return data_[index]; }
  void** data() { return data_; }

  // Each operand's address at the `point`th point of the loops, in row-major order.
  void locate(const plan::Loops& loops, void* const* buffers, std::int64_t point) {
    const std::size_t count = loops.operands.size();
    for (std::size_t i = 0; i < count; ++i)
      data_[i] = offset_by(buffers[loops.operands[i].slot], loops.operands[i].offset);
    for (int dim = loops.rank() - 1; point > 0; --dim) {
      const std::int64_t index = point % loops.extents[dim];
      point /= loops.extents[dim];
      for (std::size_t i = 0; i < count; ++i)
        data_[i] = offset_by(data_[i], index * loops.operands[i].strides[dim]);
    }
  }

 private:
  static constexpr std::size_t kFew = 64;

  std::array<void*, kFew> few_;
  std::vector<void*> many_;
  void** data_;
};

// Cuts units [begin, end) of a grid, `row_length` to a row, into runs: visit(row, first column, columns).
template <class Visit>
void for_each_run(std::int64_t begin, std::int64_t end, std::int64_t row_length, const Visit& visit) {
  std::int64_t row = begin == 0 ? 0 : begin / row_length;
  for (std::int64_t column = begin - row * row_length; begin < end; ++row, column = 0) {
    const std::int64_t length = std::min(row_length - column, end - begin);
    visit(row, column, length);
    begin += length;
  }
}

}  // namespace shapejit::runtime
