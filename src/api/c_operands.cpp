#include "api/c_operands.hpp"

#include <algorithm>
#include <span>
#include <string>

#include "runtime/safety/footprint.hpp"

namespace {

// Whether sj_pack could have made it.
bool fits_panels(const shapejit::ops::Layout& layout, shapejit::plan::PanelFormat format) {
  if (layout.shape.size() < 2 || shapejit::runtime::find_fault(layout) != nullptr) return false;
  if (format.columns == 0) return true;
  const bool sums_last = layout.strides.back() != 1;
  return !shapejit::runtime::span_of(layout).empty() &&
         std::min(layout.shape.back(), layout.shape[layout.shape.size() - 2]) > 1 &&
         layout.strides == shapejit::plan::packed_strides(layout.shape, sums_last, format);
}

}  // namespace

shapejit::ops::Layout layout_of(const sj_tensor& tensor, const shapejit::runtime::Definition& definition,
                                std::size_t operand) {
  using shapejit::api::kDtypeCodes;
  using std::to_string;
  const bool is_packed = shapejit::api::is_packed(tensor);
  if (is_packed && operand >= definition.input_count())
    definition.refuse(operand, "is packed, so it can only be an input");
  if (tensor.device.device_type != SJ_DEVICE_CPU && !is_packed) {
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
  const shapejit::ops::Layout layout{static_cast<shapejit::DType>(code - kDtypeCodes.begin()), shape,
                                     tensor.strides != nullptr
                                         ? shapejit::Dims(std::span(tensor.strides, rank))
                                         : shapejit::runtime::row_major_strides(shape)};
  if (is_packed && !fits_panels(layout, panels_of(tensor)))
    definition.refuse(operand, "is packed, but its shape or strides have been changed");
  return layout;
}
