#pragma once

#include <shapejit/dtype.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/interpreter.hpp"
#include "x86/size.hpp"

namespace shapejit::kernels {

using x86::Size;

inline constexpr int kLineBytes = 64;  // of the caches
// Addresses so far apart also share a set of the first-level cache.
inline constexpr std::int64_t kPageBytes = 4096;

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

// Memory that a kernel walks.
struct Operand {
  static constexpr int kOrigin = -2;  // in place of a slot: the origin of positions

  int slot = 0;  // its place in the kernel's data
  DType dtype = DType::kF32;
  std::vector<Size> strides;  // in bytes, one for each of the kernel's dimensions
  Size offset;                // in bytes from the address in its slot
  bool is_positions = false;  // it is no memory; see ir/positions.hpp

  bool is_contiguous_along(int dim) const { return strides[dim] == size_of(dtype); }
  // Along the innermost loop.
  bool is_contiguous() const { return strides.back() == size_of(dtype); }
  // Whether one pointer serves both.
  bool moves_with(const Operand& other) const {
    return slot == other.slot && (offset - other.offset).is_known() && strides == other.strides &&
           (!is_positions || dtype == other.dtype);
  }
  bool operator==(const Operand&) const = default;
};

// What one call gives a kernel: an address for each slot, and a value for each symbol.
struct Arguments {
  void* const* data;
  const std::int64_t* sizes;

  std::int64_t operator[](const Size& size) const { return size.value(sizes); }
  // `index` may leave out the last dimensions.
  std::int64_t offset_of(const Operand& operand, std::span<const std::int64_t> index) const;
  char* address_of(const Operand& operand, std::span<const std::int64_t> index) const;
  // Its elements from there on along `dim`.
  ir::Interpreter::Stream stream_of(const Operand& operand, std::span<const std::int64_t> index,
                                    std::size_t dim) const {
    return {address_of(operand, index), (*this)[operand.strides[dim]], operand.is_positions};
  }
};

// Steps to the next index in row-major order. False after the last.
bool step_index(std::span<std::int64_t> index, std::span<const std::int64_t> extents);

// Whether memory is contiguous down the columns, where vectors would run along the rows.
constexpr bool is_transposed(DType dtype, const auto& row_stride, const auto& column_stride) {
  return row_stride == size_of(dtype) && column_stride != 0 && column_stride != size_of(dtype);
}

// The same, or either dimension is reversed.
constexpr bool wants_transposing(DType dtype, const auto& row_stride, const auto& column_stride) {
  const auto is_unit = [size = size_of(dtype)](const auto& stride) {
    return stride == size || stride == -size;
  };
  return is_unit(row_stride) && column_stride != 0 && !is_unit(column_stride);
}

// Such as "128xcount": each size as a number, or as `unknown` if the kernel takes it at run time.
std::string sizes_text(std::span<const Size> sizes, std::string_view separator,
                       std::string_view unknown = "count");
// A line of an explanation: "  input 0: f32, strides in bytes [3072, 4]".
std::string operand_text(std::string_view role, const Operand& operand);
// Those lines for a program's inputs from `first_input` on, and for its outputs.
std::string operands_text(std::span<const Operand> operands, std::size_t first_input, std::size_t inputs);

}  // namespace shapejit::kernels
