#include <bit>
#include <cmath>
#include <cstring>

#include "cli/operands.hpp"

namespace shapejit::cli {
namespace {

constexpr int kIntegerBound = 100;  // fits every integer dtype

// Knuth's linear congruential generator. Its upper bits are random enough, and it fills gigabytes quickly.
double next_fraction(std::uint64_t& state) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return static_cast<double>(state >> 11) * 0x1p-53;
}

// Scaling by 2^-112 lines f32's exponent up with f16's, subnormals included. The value is truncated.
std::uint16_t f16_bits(double value) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value * 0x1p-112));
  return static_cast<std::uint16_t>((bits >> 16 & 0x8000) | (bits >> 13 & 0x7fff));
}

double f16_value(std::uint32_t bits) {
  const std::uint32_t moved = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13;
  if ((bits & 0x7c00) == 0x7c00) return std::bit_cast<float>(moved | 0x7f800000);
  return std::bit_cast<float>(moved) * 0x1p112;
}

template <class T, class Convert>
void fill(const Tensor& tensor, std::uint64_t seed, Interval interval, Convert convert) {
  auto* data = static_cast<T*>(tensor.data());
  std::uint64_t state = seed * 0x9e3779b97f4a7c15U;  // neighbouring seeds start far apart
  const std::int64_t count = span_of(tensor);
  for (std::int64_t i = 0; i < count; ++i) {
    double value = interval.low + (interval.high - interval.low) * next_fraction(state);
    if (interval.grain != 0) value = std::floor(value / interval.grain) * interval.grain;
    data[i] = static_cast<T>(convert(value));
  }
}

}  // namespace

std::int64_t span_of(const View& view) {
  if (view.numel() == 0) return 0;
  std::int64_t span = 1;
  for (std::size_t i = 0; i < view.rank(); ++i) span += (view.shape()[i] - 1) * view.strides()[i];
  return span;
}

Tensor random_tensor(const View& layout, std::uint64_t seed, Interval interval) {
  Tensor tensor(layout.dtype(), layout.shape(), layout.strides());
  const Interval integers{interval.low < 0 ? -kIntegerBound : 0.0, kIntegerBound, 1};
  const auto same = [](double value) { return value; };
  const auto bf16_bits = [](double value) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16;
  };
  switch (layout.dtype()) {
    case DType::kBool:
      fill<bool>(tensor, seed, {0, 2, 1}, same);
      break;
    case DType::kU8:
      fill<std::uint8_t>(tensor, seed, {0, kIntegerBound, 1}, same);
      break;
    case DType::kI8:
      fill<std::int8_t>(tensor, seed, integers, same);
      break;
    case DType::kI16:
      fill<std::int16_t>(tensor, seed, integers, same);
      break;
    case DType::kI32:
      fill<std::int32_t>(tensor, seed, integers, same);
      break;
    case DType::kI64:
      fill<std::int64_t>(tensor, seed, integers, same);
      break;
    case DType::kF16:
      fill<std::uint16_t>(tensor, seed, interval, f16_bits);
      break;
    case DType::kBF16:
      fill<std::uint16_t>(tensor, seed, interval, bf16_bits);
      break;
    case DType::kF32:
      fill<float>(tensor, seed, interval, same);
      break;
    case DType::kF64:
      fill<double>(tensor, seed, interval, same);
      break;
  }
  return tensor;
}

double element_at(const View& view, std::int64_t offset) {
  const auto load = [&]<class T>(T value) {
    std::memcpy(&value, static_cast<const std::byte*>(view.data()) + offset * size_of(view.dtype()),
                sizeof(T));
    return value;
  };
  switch (view.dtype()) {
    case DType::kBool:
    case DType::kU8:
      return load(std::uint8_t{});
    case DType::kI8:
      return load(std::int8_t{});
    case DType::kI16:
      return load(std::int16_t{});
    case DType::kI32:
      return load(std::int32_t{});
    case DType::kI64:
      return static_cast<double>(load(std::int64_t{}));
    case DType::kF16:
      return f16_value(load(std::uint16_t{}));
    case DType::kBF16:
      return std::bit_cast<float>(std::uint32_t{load(std::uint16_t{})} << 16);
    case DType::kF32:
      return load(float{});
    case DType::kF64:
      break;
  }
  return load(double{});
}

}  // namespace shapejit::cli
