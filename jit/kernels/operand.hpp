#pragma once

#include <shapejit/dtype.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

#include "ir/program.hpp"

namespace shapejit::kernels {

inline constexpr int kLineBytes = 64;  // of the caches

// Extents that a kernel takes at run time, as its two counts.
inline constexpr std::int64_t kCount = -1;
inline constexpr std::int64_t kSecondCount = -2;

constexpr std::int64_t actual_extent(std::int64_t extent, std::int64_t count, std::int64_t second_count) {
  if (extent == kCount) return count;
  return extent == kSecondCount ? second_count : extent;
}

// A stride that a kernel takes at run time, from a slot of its data. Its dimension goes one index at a time.
constexpr std::int64_t stride_in_slot(int slot) { return std::numeric_limits<std::int64_t>::min() + slot; }
// That slot, or -1 for a stride that is known.
constexpr int slot_of_stride(std::int64_t stride) {
  return stride < stride_in_slot(std::numeric_limits<int>::max())
             ? static_cast<int>(stride - stride_in_slot(0))
             : -1;
}

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

// Memory that a kernel walks.
struct Operand {
  int slot = 0;  // its place in the kernel's data
  DType dtype = DType::kF32;
  std::vector<std::int64_t> strides;  // in bytes, one for each of the kernel's dimensions
  std::int64_t offset = 0;            // in bytes from the address in its slot
};

// Whether memory is contiguous down the columns, where vectors would run along the rows.
constexpr bool is_transposed(DType dtype, std::int64_t row_stride, std::int64_t column_stride) {
  return row_stride == size_of(dtype) && column_stride != 0 && column_stride != size_of(dtype);
}

// The same, or the columns are reversed.
constexpr bool wants_transposing(DType dtype, std::int64_t row_stride, std::int64_t column_stride) {
  return is_transposed(dtype, row_stride < 0 ? -row_stride : row_stride,
                       column_stride < 0 ? -column_stride : column_stride);
}

// The bytes that identify a description.
class Key {
 public:
  Key() { bytes_.reserve(kAmpleBytes); }

  template <class... Fields>
  void add(const Fields&... fields) {
    (add_one(fields), ...);
  }
  std::string take() { return std::move(bytes_); }

 private:
  static constexpr std::size_t kAmpleBytes = 4096;

  template <class T>
    requires std::has_unique_object_representations_v<T>
  void add_one(const T& value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  template <class T>
  void add_one(const std::vector<T>& values) {
    add_one(static_cast<std::uint32_t>(values.size()));
    for (const T& value : values) add_one(value);
  }
  void add_one(const Operand& operand) { add(operand.slot, operand.dtype, operand.strides, operand.offset); }
  // Keys are kept as long as their code, so the arguments that an instruction lacks take no room.
  void add_one(const ir::Instruction& each) {
    struct Packed {
      std::uint64_t immediate;
      ir::Op op;
      ir::Type type;
      std::uint16_t arity;
      std::array<ir::ValueId, 4> args;
    };
    const auto arity =
        static_cast<std::uint16_t>(each.args.size() - std::ranges::count(each.args, ir::kNoValue));
    const Packed packed{each.immediate, each.op, each.type, arity, each.args};
    bytes_.append(reinterpret_cast<const char*>(&packed),
                  offsetof(Packed, args) + arity * sizeof(ir::ValueId));
  }
  void add_one(const ir::Output& output) { add(output.value, output.dtype); }
  void add_one(const ir::Program& program) {
    add(program.inputs, program.instructions, program.outputs, program.features.exponent_ops,
        program.features.register_table_bytes);
  }

  std::string bytes_;
};

// "128", "count" or "count2".
std::string extent_text(std::int64_t extent);
// A line of an explanation: "  input 0: f32, strides in bytes [3072, 4]".
std::string operand_text(const std::string& role, const Operand& operand, int length_slot);
// The bytes that a stride stands for in one call of a kernel.
std::int64_t actual_stride(std::int64_t stride, void* const* data, int length_slot);

}  // namespace shapejit::kernels
