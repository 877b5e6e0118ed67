#include "api/c_operands.hpp"

#include <algorithm>
#include <span>
#include <string>

#include "runtime/footprint.hpp"

shapejit::ops::Layout layout_of(const sj_tensor& tensor, const shapejit::runtime::Definition& definition,
                                std::size_t operand) {
  using shapejit::api::kDtypeCodes;
  using std::to_string;
  if (tensor.device.device_type != SJ_DEVICE_CPU) {
    definition.refuse(operand, "has device_type " + to_string(tensor.device.device_type) +
                                   "; it must be SJ_DEVICE_CPU (1)");
  }
  if (tensor.ndim < 0 || tensor.ndim > SJ_MAX_RANK) {
    definition.refuse(operand, "has ndim " + to_string(tensor.ndim) + "; a rank is from 0 to 32");
  }
  if (tensor.shape == nullptr && tensor.ndim != 0) definition.refuse(operand, "has a null shape");
  if (tensor.dtype.lanes != 1) {
    definition.refuse(operand, "has a dtype of " + to_string(tensor.dtype.lanes) + " lanes; it must have 1");
  }
  const auto* const code = std::ranges::find_if(kDtypeCodes, [&](sj_dtype known) {
    return known.code == tensor.dtype.code && known.bits == tensor.dtype.bits;
  });
  if (code == kDtypeCodes.end()) {
    definition.refuse(
        operand, "has dtype code " + to_string(tensor.dtype.code) + " with " + to_string(tensor.dtype.bits) +
                     " bits, which is none of bool, u8, i8, i16, i32, i64, f16, bf16, f32 and f64");
  }

  const auto rank = static_cast<std::size_t>(tensor.ndim);
  const shapejit::Dims shape(std::span(tensor.shape, rank));
  return {static_cast<shapejit::DType>(code - kDtypeCodes.begin()), shape,
          tensor.strides != nullptr ? shapejit::Dims(std::span(tensor.strides, rank))
                                    : shapejit::runtime::row_major_strides(shape)};
}
