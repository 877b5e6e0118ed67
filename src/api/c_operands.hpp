#pragma once

#include <shapejit/shapejit.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "runtime/call_table.hpp"
#include "runtime/definition.hpp"

// How api/dispatch.hpp reads the operands of the C interface. The overloads share sj_tensor's namespace.

namespace shapejit::api {

// In the order of DType.
inline constexpr auto kDtypeCodes = std::to_array<sj_dtype>({
    {SJ_BOOL, 8, 1},
    {SJ_UINT, 8, 1},
    {SJ_INT, 8, 1},
    {SJ_INT, 16, 1},
    {SJ_INT, 32, 1},
    {SJ_INT, 64, 1},
    {SJ_FLOAT, 16, 1},
    {SJ_BFLOAT, 16, 1},
    {SJ_FLOAT, 32, 1},
    {SJ_FLOAT, 64, 1},
});

}  // namespace shapejit::api

inline shapejit::runtime::RawOperand raw_operand(const sj_tensor& tensor) {
  const std::uint64_t rank = static_cast<std::uint32_t>(tensor.ndim);
  if (rank > SJ_MAX_RANK || tensor.device.device_type != SJ_DEVICE_CPU ||
      (tensor.shape == nullptr && rank != 0)) [[unlikely]] {
    return {~std::uint64_t{0}, 0, nullptr, nullptr};  // in no table, since layout_of refuses it
  }
  const std::uint64_t format = (rank << 32U) | std::bit_cast<std::uint32_t>(tensor.dtype);
  if (tensor.strides == nullptr)
    return {format | (std::uint64_t{1} << 40U), rank, tensor.shape, tensor.shape};
  return {format, rank, tensor.shape, tensor.strides};
}

shapejit::ops::Layout layout_of(const sj_tensor& tensor, const shapejit::runtime::Definition& definition,
                                std::size_t operand);

inline void* address_of(const sj_tensor& tensor) {
  return tensor.data == nullptr ? nullptr : static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
}
