#pragma once

#include <shapejit/shapejit.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "runtime/cache/call_table.hpp"
#include "runtime/definition.hpp"

// How api/dispatch.hpp reads the operands of the C interface. The overloads share sj_tensor's namespace.

namespace shapejit::api {

// A packed factor has a device_type that DLPack does not use, with its format's code in the low bits.
inline constexpr std::int32_t kPackedDevice = 0x534A0000;
inline constexpr std::int32_t kPanelCodeMask = 0xFFFF;

inline bool is_packed(const sj_tensor& tensor) {
  return (tensor.device.device_type & ~kPanelCodeMask) == kPackedDevice;
}

}  // namespace shapejit::api

inline std::uint32_t format_code(const sj_tensor& tensor) {
  namespace api = shapejit::api;
  return api::is_packed(tensor) ? tensor.device.device_type & api::kPanelCodeMask : 0;
}

inline shapejit::runtime::RawOperand raw_operand(const sj_tensor& tensor) {
  std::uint64_t format = 0;  // ndim and dtype are neighbours
  std::memcpy(&format, reinterpret_cast<const std::byte*>(&tensor) + offsetof(sj_tensor, ndim),
              sizeof(format));
  const std::uint64_t device = static_cast<std::uint32_t>(tensor.device.device_type);
  const std::size_t rank = static_cast<std::uint32_t>(format);
  constexpr std::uint64_t kHasNoStrides = std::uint64_t{1} << 32U;
  if (tensor.strides == nullptr) return {format, device + kHasNoStrides, rank, tensor.shape, tensor.shape};
  return {format, device, rank, tensor.shape, tensor.strides};
}

shapejit::ops::Layout layout_of(const sj_tensor& tensor, const shapejit::runtime::Definition& definition,
                                std::size_t operand);

inline void* address_of(const sj_tensor& tensor) {
  return tensor.data == nullptr ? nullptr : static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
}
