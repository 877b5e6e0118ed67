#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace shapejit {

/// The type of a tensor's elements. A bool takes one byte.
enum class DType : std::uint8_t { kBool, kU8, kI8, kI16, kI32, kI64, kF16, kBF16, kF32, kF64 };

/// The size of one element in bytes.
constexpr int size_of(DType dtype) {
  constexpr std::array kSizes{1, 1, 1, 2, 4, 8, 2, 2, 4, 8};
  return kSizes[static_cast<std::size_t>(dtype)];
}

/// The dtype's spelling in the text form, such as "f32".
constexpr std::string_view name_of(DType dtype) {
  constexpr std::array kNames{"bool", "u8", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"};
  return kNames[static_cast<std::size_t>(dtype)];
}

constexpr bool is_floating(DType dtype) { return dtype >= DType::kF16; }

}  // namespace shapejit
