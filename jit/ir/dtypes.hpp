#pragma once

#include <shapejit/dtype.hpp>

#include <algorithm>
#include <array>
#include <cstddef>

// What the library asks of the table of dtypes, beyond what <shapejit/dtype.hpp> offers to everyone.
namespace shapejit {

using detail::DTypeRow;
using detail::Encoding;
using detail::find_dtype;
using detail::kDTypeRows;
using detail::row_of;

inline constexpr auto kDTypes = [] {
  std::array<DType, std::size(kDTypeRows)> dtypes{};
  std::ranges::transform(kDTypeRows, dtypes.begin(), &DTypeRow::dtype);
  return dtypes;
}();

// A caller can cast any byte to a DType.
constexpr bool is_known(DType dtype) { return static_cast<std::size_t>(dtype) < kDTypes.size(); }

constexpr bool is_signed(DType dtype) { return row_of(dtype).encoding == Encoding::kSigned; }
constexpr bool is_unsigned(DType dtype) { return row_of(dtype).encoding == Encoding::kUnsigned; }
// u32 and u64 fill the IR's signed lanes, where their upper half looks negative.
constexpr bool uses_sign_bit(DType dtype) { return is_unsigned(dtype) && size_of(dtype) >= 4; }
constexpr bool is_byte(DType dtype) { return dtype == DType::kI8 || dtype == DType::kU8; }
constexpr int digits_of(DType dtype) { return row_of(dtype).digits; }

}  // namespace shapejit
