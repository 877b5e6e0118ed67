#pragma once

#include <shapejit/shapejit.h>
#include <shapejit/view.hpp>

#include <memory>
#include <string>

#include "calls/reference/formats.hpp"

namespace shapejit::test {

using FunctionHandle = std::unique_ptr<sj_function, decltype(&sj_function_release)>;
using KernelHandle = std::unique_ptr<sj_kernel, decltype(&sj_kernel_release)>;
using PackedHandle = std::unique_ptr<sj_packed, decltype(&sj_packed_release)>;

// Null if the text is refused.
inline FunctionHandle parse_in_c(const std::string& text) {
  sj_function* function = nullptr;
  sj_parse(text.c_str(), &function);
  return {function, sj_function_release};
}

inline sj_dtype c_dtype(DType dtype) {
  std::uint8_t code = is_floating(dtype) ? SJ_FLOAT : SJ_INT;
  if (dtype == DType::kBF16) code = SJ_BFLOAT;
  if (is_unsigned_integer(dtype)) code = SJ_UINT;
  if (dtype == DType::kBool) code = SJ_BOOL;
  return {code, static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

// It borrows the view's shape and strides.
inline sj_tensor c_tensor(const View& view) {
  return {.data = view.data(),
          .device = {SJ_DEVICE_CPU, 0},
          .ndim = static_cast<std::int32_t>(view.rank()),
          .dtype = c_dtype(view.dtype()),
          .shape = const_cast<std::int64_t*>(view.shape().data()),
          .strides = const_cast<std::int64_t*>(view.strides().data())};
}

}  // namespace shapejit::test
