#pragma once

#include <shapejit/dtype.hpp>

#include <bit>
#include <cstdint>

namespace shapejit::bench {

/// Enough of bf16 to make operands, which are truncated, and to read results.
class BFloat16 {
 public:
  BFloat16() = default;
  explicit BFloat16(double value)
      : bits_(static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16)) {}
  explicit operator double() const { return std::bit_cast<float>(std::uint32_t{bits_} << 16); }

 private:
  std::uint16_t bits_ = 0;
};

/// Calls `body` with a value of the type that holds f32, f64 or bf16.
template <class Body>
auto with_element_type(DType dtype, Body body) {
  if (dtype == DType::kF64) return body(double{});
  if (dtype == DType::kBF16) return body(BFloat16{});
  return body(float{});
}

/// Values between -1 and 1 from Knuth's 64-bit linear congruential generator, which fills hundreds of
/// megabytes in a fraction of the time that <random> takes.
class RandomValues {
 public:
  explicit RandomValues(std::int64_t seed) : state_(static_cast<std::uint64_t>(seed)) {}

  double operator()() { return static_cast<double>(static_cast<std::int64_t>(bits())) * 0x1p-63; }

  /// The high ones are the most random.
  std::uint64_t bits() { return state_ = state_ * 6364136223846793005U + 1442695040888963407U; }

 private:
  std::uint64_t state_;
};

}  // namespace shapejit::bench
