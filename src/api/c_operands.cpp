#include "api/c_operands.hpp"

#include <algorithm>
#include <span>

#include "formats/format.hpp"
#include "ir/dtypes.hpp"
#include "ir/formatting.hpp"
#include "runtime/safety/footprint.hpp"

namespace {

bool is_large_enough_for(const shapejit::formats::Format& format, const shapejit::Dims& shape) {
  if (format.holds_filters) return shape.size() >= 3 && shape.size() <= 5 && shape[0] > 1;
  return format.is_quantized() || std::min(shape.back(), shape.end()[-2]) > 1;
}

// Whether sj_pack or one of its kin could have made it.
bool fits_panels(const shapejit::ops::Layout& layout, std::uint32_t code) {
  const auto format = shapejit::formats::Format::from_code(code);
  if (!format || !format->holds(layout.dtype)) return false;
  if (layout.shape.size() < 2 || shapejit::runtime::find_fault(layout) != nullptr) return false;
  if (!format->is_packed()) return code == 0;
  return is_large_enough_for(*format, layout.shape) && !shapejit::runtime::span_of(layout).empty() &&
         layout.strides ==
             format->unpacked_strides(layout.shape, shapejit::formats::sums_last(layout.strides));
}

}  // namespace

shapejit::ops::Layout layout_of(const sj_tensor& tensor, const shapejit::runtime::Definition& definition,
                                std::size_t operand) {
  const bool is_packed = shapejit::api::is_packed(tensor);
  if (is_packed && operand >= definition.input_count())
    definition.refuse(operand, "is packed, so it can only be an input");
  if (tensor.device.device_type != SJ_DEVICE_CPU && !is_packed) {
    definition.refuse(
        operand, fmt::format("has device_type {}; it must be SJ_DEVICE_CPU (1)", tensor.device.device_type));
  }
  if (tensor.ndim < 0 || tensor.ndim > SJ_MAX_RANK) {
    definition.refuse(operand, fmt::format("has ndim {}; a rank is from 0 to 32", tensor.ndim));
  }
  if (tensor.shape == nullptr && tensor.ndim != 0) definition.refuse(operand, "has a null shape");
  if (tensor.dtype.lanes != 1) {
    definition.refuse(operand, fmt::format("has a dtype of {} lanes; it must have 1", tensor.dtype.lanes));
  }
  const auto dtype = shapejit::find_dtype(shapejit::Encoding{tensor.dtype.code}, tensor.dtype.bits);
  if (!dtype) {
    const std::span known = shapejit::kDTypes;
    definition.refuse(operand, fmt::format("has dtype code {} with {} bits, which is none of {} and {}",
                                           tensor.dtype.code, tensor.dtype.bits,
                                           fmt::join(known.first(known.size() - 1), ", "), known.back()));
  }

  const auto rank = static_cast<std::size_t>(tensor.ndim);
  const shapejit::Dims shape(std::span(tensor.shape, rank));
  const shapejit::Dims strides = tensor.strides != nullptr ? shapejit::Dims(std::span(tensor.strides, rank))
                                                           : shapejit::ops::row_major_strides(shape);
  const shapejit::ops::Layout layout{*dtype, shape, strides};
  if (is_packed && !fits_panels(layout, format_code(tensor)))
    definition.refuse(operand, "is packed, but its shape or strides have been changed");
  return layout;
}
