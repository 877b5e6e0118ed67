#include <shapejit/operators.hpp>
#include <shapejit/quantized.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "cli/operands.hpp"

namespace shapejit::cli {
namespace {

constexpr int kIntegerBound = 100;  // fits every integer dtype

bool is_signed_integer(DType dtype) { return detail::row_of(dtype).encoding == detail::Encoding::kSigned; }

// Knuth's linear congruential generator. Its upper bits are random enough, and it fills gigabytes quickly.
double next_fraction(std::uint64_t& state) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return static_cast<double>(state >> 11) * 0x1p-53;
}

// An element's bytes are the low ones of the result.
std::uint64_t bits_of(DType dtype, double value) {
  if (dtype == DType::kF32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (dtype == DType::kF64) return std::bit_cast<std::uint64_t>(value);
  if (dtype == DType::kF16) return std::bit_cast<std::uint16_t>(static_cast<_Float16>(value));
  if (dtype == DType::kBF16) return bits_of(DType::kF32, value) >> 16;
  return static_cast<std::int64_t>(value);
}

Interval interval_for(DType dtype, Interval of_floats) {
  if (is_floating(dtype)) return of_floats;
  if (dtype == DType::kBool) return {0, 2, 1};
  if (of_floats.index_end != 0)
    return {0,
            std::min(static_cast<double>(of_floats.index_end), std::ldexp(1.0, detail::row_of(dtype).digits)),
            1};
  return {is_signed_integer(dtype) && of_floats.low < 0 ? -kIntegerBound : 0.0, kIntegerBound, 1};
}

}  // namespace

std::int64_t span_of(const View& view) {
  if (view.numel() == 0) return 0;
  std::int64_t span = 1;
  for (std::size_t i = 0; i < view.rank(); ++i) span += (view.shape()[i] - 1) * std::abs(view.strides()[i]);
  return span;
}

Tensor random_tensor(const View& layout, std::uint64_t seed, Interval interval) {
  Tensor tensor(layout.dtype(), layout.shape(), layout.strides());
  const DType dtype = layout.dtype();
  const auto [low, high, grain, index_end] = interval_for(dtype, interval);
  std::uint64_t state = seed * 0x9e3779b97f4a7c15U;  // neighbouring seeds start far apart
  auto* element = static_cast<std::byte*>(tensor.data());
  for (std::int64_t left = span_of(tensor); left > 0; --left, element += size_of(dtype)) {
    const double value = low + (high - low) * next_fraction(state);
    const std::uint64_t bits = bits_of(dtype, grain != 0 ? std::floor(value / grain) * grain : value);
    std::memcpy(element, &bits, size_of(dtype));
  }
  return tensor;
}

Packed random_weight(const View& layout, const Packing& packing, std::uint64_t seed, Interval interval) {
  const View row_major(nullptr, layout.dtype(), layout.shape());
  if (packing.groups) return pack_filters(random_tensor(row_major, seed, interval), *packing.groups);
  const std::int64_t sum_dim = packing.sum_dim.value();
  if (packing.format.empty()) return pack(random_tensor(row_major, seed, interval), sum_dim);
  if (layout.dtype() != DType::kF32 || layout.rank() < 2 || (sum_dim != -1 && sum_dim != -2))
    throw Error("a quantized weight is f32, has at least 2 dimensions, and is packed along -1 or -2");
  Dims shape = (sum_dim == -1 ? row_major : row_major.mT()).shape();
  shape.back() = quantized_row_bytes(packing.format, shape.back());
  // Any scale that these bytes make is finite, and not subnormal.
  const Tensor bytes = random_tensor(View(nullptr, DType::kU8, shape), seed).remainder(16) + 40;
  Quantized weight{packing.format == "int8" ? bytes.to(DType::kI8) : bytes, packing.format};
  if (packing.format.starts_with("int")) weight.scales = ones({shape[0]});
  const Packed packed = pack_quantized(weight, packing.activations);
  return sum_dim == -1 ? packed : packed.mT();
}

double element_at(const View& view, std::int64_t offset) {
  const DType dtype = view.dtype();
  std::uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const std::byte*>(view.data()) + offset * size_of(dtype), size_of(dtype));
  if (dtype == DType::kF32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (dtype == DType::kF64) return std::bit_cast<double>(bits);
  if (dtype == DType::kF16) return std::bit_cast<_Float16>(static_cast<std::uint16_t>(bits));
  if (dtype == DType::kBF16) return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
  if (!is_signed_integer(dtype)) return static_cast<double>(bits);
  const int spare_bits = 64 - 8 * size_of(dtype);
  return static_cast<double>(static_cast<std::int64_t>(bits << spare_bits) >> spare_bits);
}

}  // namespace shapejit::cli
