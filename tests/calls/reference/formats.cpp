#include "calls/reference/formats.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace shapejit::test {
namespace {

Real power_of_two(int exponent) { return std::ldexp(1.0L, exponent); }

// The exponent of the value's binade, with the subnormals in the lowest.
int binade_of(Real value, FloatFormat format) { return std::max(std::ilogb(value), 1 - format.max_exponent); }

Real round_to_half(Real value, FloatFormat format) {
  if (value == 0 || !std::isfinite(value)) return value;
  const Real spacing = power_of_two(binade_of(value, format) - format.precision + 1);
  const Real rounded = std::rint(value / spacing) * spacing;
  return std::fabs(rounded) > format.largest() ? std::copysign(HUGE_VALL, value) : rounded;
}

Real decode_half(unsigned bits, FloatFormat format) {
  const unsigned one = 1U << (format.precision - 1);
  const unsigned fraction = bits % one;
  const int field = static_cast<int>((bits & 0x7fff) / one);
  Real magnitude = fraction == 0 ? HUGE_VALL : NAN;
  if (field == 0) {
    magnitude = fraction * format.smallest();
  } else if (field <= 2 * format.max_exponent) {
    magnitude = (one + fraction) * power_of_two(field - format.max_exponent - format.precision + 1);
  }
  return bits >= 0x8000 ? -magnitude : magnitude;
}

std::uint16_t encode_half(Real value, FloatFormat format) {
  const unsigned one = 1U << (format.precision - 1);
  const unsigned sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return sign + 0x7fff;
  if (std::isinf(value)) return sign + (2 * format.max_exponent + 1) * one;
  if (value == 0) return sign;
  const int binade = binade_of(value, format);
  const auto significand = static_cast<unsigned>(std::ldexp(std::fabs(value), format.precision - 1 - binade));
  return sign + (binade + format.max_exponent - 1) * one + significand;
}

template <class T>
T load_as(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
void store_as(T value, std::byte* bytes) {
  std::memcpy(bytes, &value, sizeof value);
}

}  // namespace

Real FloatFormat::epsilon() const { return power_of_two(1 - precision); }
Real FloatFormat::smallest() const { return power_of_two(2 - max_exponent - precision); }
Real FloatFormat::largest() const { return (2 - epsilon()) * power_of_two(max_exponent); }

FloatFormat float_format(DType dtype) {
  if (dtype == DType::kF16) return {11, 15};
  if (dtype == DType::kBF16) return {8, 127};
  return dtype == DType::kF32 ? FloatFormat{24, 127} : FloatFormat{53, 1023};
}

bool is_unsigned_integer(DType dtype) { return name_of(dtype).starts_with('u'); }

Real lowest_of(DType dtype) {
  if (dtype == DType::kBool || is_unsigned_integer(dtype)) return 0;
  return is_floating(dtype) ? -highest_of(dtype) : -highest_of(dtype) - 1;
}

Real highest_of(DType dtype) {
  if (dtype == DType::kBool) return 1;
  if (is_unsigned_integer(dtype)) return UINT64_MAX >> (64 - 8 * size_of(dtype));
  return is_floating(dtype) ? float_format(dtype).largest() : INT64_MAX >> (64 - 8 * size_of(dtype));
}

DType compute_type(DType dtype) {
  return dtype == DType::kF16 || dtype == DType::kBF16 ? DType::kF32 : dtype;
}

Real wrap(Wide value, DType dtype) {
  if (dtype == DType::kBool) return value != 0 ? 1 : 0;
  const int unused_bits = 64 - 8 * size_of(dtype);
  const std::uint64_t at_top = static_cast<std::uint64_t>(value) << unused_bits;
  if (is_unsigned_integer(dtype)) return at_top >> unused_bits;
  return static_cast<std::int64_t>(at_top) >> unused_bits;
}

Real convert(Real value, DType from, DType to) {
  if (to == DType::kF32) return static_cast<float>(value);
  if (to == DType::kF64) return static_cast<double>(value);
  if (is_floating(to)) return round_to_half(value, float_format(to));
  if (to == DType::kBool) return value != 0 ? 1 : 0;
  if (is_floating(from)) value = std::isnan(value) ? 0 : std::clamp(value, lowest_of(to), highest_of(to));
  return wrap(as_wide(value), to);
}

Real decode(const std::byte* bytes, DType dtype) {
  if (dtype == DType::kF32) return load_as<float>(bytes);
  if (dtype == DType::kF64) return load_as<double>(bytes);
  if (is_floating(dtype)) return decode_half(load_as<std::uint16_t>(bytes), float_format(dtype));
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, size_of(dtype));
  return wrap(bits, dtype == DType::kBool ? DType::kU8 : dtype);
}

void encode(Real value, DType dtype, std::byte* bytes) {
  if (dtype == DType::kF32) return store_as(static_cast<float>(value), bytes);
  if (dtype == DType::kF64) return store_as(static_cast<double>(value), bytes);
  if (is_floating(dtype)) return store_as(encode_half(value, float_format(dtype)), bytes);
  const auto bits = static_cast<std::uint64_t>(as_wide(value));
  std::memcpy(bytes, &bits, size_of(dtype));
}

}  // namespace shapejit::test
