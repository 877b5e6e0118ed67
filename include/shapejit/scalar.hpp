#pragma once

#include <shapejit/dtype.hpp>
#include <shapejit/error.hpp>

#include <bit>
#include <concepts>
#include <cstdint>

namespace shapejit {

/// A number that keeps its kind (bool, integer or double) and its exact value. It promotes as a Python
/// number does: it can raise a result from bool to integer or to float, but never widens it.
class Scalar {
 public:
  template <std::same_as<bool> T>
  constexpr Scalar(T value) : bits_(value ? 1 : 0), dtype_(DType::kBool) {}

  template <std::integral T>
    requires(!std::same_as<T, bool>)
  constexpr Scalar(T value)
      : bits_(static_cast<std::uint64_t>(value)),
        dtype_(std::unsigned_integral<T> && bits_ > INT64_MAX ? DType::kU64 : DType::kI64) {}

  template <std::floating_point T>
  constexpr Scalar(T value)
      : bits_(std::bit_cast<std::uint64_t>(static_cast<double>(value))), dtype_(DType::kF64) {}

  /// kBool, kI64 or kF64; or kU64 for an integer that is too large for an int64.
  constexpr DType dtype() const { return dtype_; }
  /// The value as one element of that dtype, as Kernel::run takes it.
  constexpr const void* data() const { return &bits_; }

  /// The value converted as by static_cast.
  template <typename T>
  constexpr T to() const {
    if (dtype_ == DType::kF64) return static_cast<T>(std::bit_cast<double>(bits_));
    return dtype_ == DType::kU64 ? static_cast<T>(bits_) : static_cast<T>(static_cast<std::int64_t>(bits_));
  }

  /// Whether kind and bits are the same: 1 differs from 1.0, and a NaN equals itself.
  friend constexpr bool operator==(const Scalar&, const Scalar&) = default;

 private:
  std::uint64_t bits_;
  DType dtype_;
};

}  // namespace shapejit
