#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace shapejit {

/// The type of a tensor's elements. A bool takes one byte.
enum class DType : std::uint8_t {
  kBool,
  kU8,
  kI8,
  kI16,
  kI32,
  kI64,
  kF16,
  kBF16,
  kF32,
  kF64,
  kU16,
  kU32,
  kU64
};

namespace detail {

// How an element's bits are read. The values are DLPack's type codes.
enum class Encoding : std::uint8_t { kSigned = 0, kUnsigned = 1, kIeeeFloat = 2, kBrainFloat = 4, kBool = 6 };

struct DTypeRow {
  DType dtype;
  Encoding encoding;
  std::uint8_t size;      // in bytes
  std::uint8_t digits;    // of an integer's magnitude or a float's significand, in bits
  char letter;            // in NumPy and in Python's struct module; 0 if they lack the dtype
  const char* name;       // in the text form
  const char* long_name;  // in NumPy and PyTorch
};

// The one table of dtypes. A new one goes at the end, since released values stay; the order means nothing.
inline constexpr DTypeRow kDTypeRows[] = {
    {DType::kBool, Encoding::kBool, 1, 1, '?', "bool", "bool"},
    {DType::kU8, Encoding::kUnsigned, 1, 8, 'B', "u8", "uint8"},
    {DType::kI8, Encoding::kSigned, 1, 7, 'b', "i8", "int8"},
    {DType::kI16, Encoding::kSigned, 2, 15, 'h', "i16", "int16"},
    {DType::kI32, Encoding::kSigned, 4, 31, 'i', "i32", "int32"},
    {DType::kI64, Encoding::kSigned, 8, 63, 'l', "i64", "int64"},
    {DType::kF16, Encoding::kIeeeFloat, 2, 11, 'e', "f16", "float16"},
    {DType::kBF16, Encoding::kBrainFloat, 2, 8, 0, "bf16", "bfloat16"},
    {DType::kF32, Encoding::kIeeeFloat, 4, 24, 'f', "f32", "float32"},
    {DType::kF64, Encoding::kIeeeFloat, 8, 53, 'd', "f64", "float64"},
    {DType::kU16, Encoding::kUnsigned, 2, 16, 'H', "u16", "uint16"},
    {DType::kU32, Encoding::kUnsigned, 4, 32, 'I', "u32", "uint32"},
    {DType::kU64, Encoding::kUnsigned, 8, 64, 'L', "u64", "uint64"},
};

constexpr const DTypeRow& row_of(DType dtype) { return kDTypeRows[static_cast<std::size_t>(dtype)]; }

constexpr std::optional<DType> find_dtype(Encoding encoding, std::size_t bits) {
  for (const DTypeRow& row : kDTypeRows) {
    if (row.encoding == encoding && std::size_t{8} * row.size == bits) return row.dtype;
  }
  return std::nullopt;
}

}  // namespace detail

/// The size of one element in bytes.
constexpr int size_of(DType dtype) { return detail::row_of(dtype).size; }

/// The dtype's spelling in the text form, such as "f32".
constexpr std::string_view name_of(DType dtype) { return detail::row_of(dtype).name; }

constexpr bool is_floating(DType dtype) {
  const detail::Encoding encoding = detail::row_of(dtype).encoding;
  return encoding == detail::Encoding::kIeeeFloat || encoding == detail::Encoding::kBrainFloat;
}

namespace detail {

template <class T>
constexpr std::optional<DType> dtype_if_any() {
  constexpr Encoding kInteger = std::is_signed_v<T> ? Encoding::kSigned : Encoding::kUnsigned;
  if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return find_dtype(Encoding::kIeeeFloat, 8 * sizeof(T));
  } else if constexpr (std::is_integral_v<T>) {
    return find_dtype(kInteger, 8 * sizeof(T));
  } else {
    return std::nullopt;
  }
}

}  // namespace detail

/// A C++ type that is also a DType. f16 and bf16 have none: give a View their DType.
template <class T, class U = std::remove_const_t<T>>
concept Element = detail::dtype_if_any<U>().has_value();

template <Element T>
constexpr DType dtype_of() {
  return *detail::dtype_if_any<std::remove_const_t<T>>();
}

}  // namespace shapejit
