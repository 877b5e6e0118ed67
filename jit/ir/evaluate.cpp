#include "ir/evaluate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <type_traits>

namespace shapejit::ir {
namespace {

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <class T>
T from_lane(Lane lane) {
  return std::bit_cast<T>(static_cast<BitsOf<T>>(lane));
}

template <class T>
Lane to_lane(T value) {
  return std::bit_cast<BitsOf<T>>(value);
}

Lane to_lane(bool value) { return value ? 1 : 0; }

float widen_f16(std::uint16_t half) {
  const std::uint32_t magnitude = half & 0x7FFFU;
  const std::uint32_t sign = (half & 0x8000U) << 16U;
  if (magnitude < 0x0400) return from_lane<float>(sign | to_lane(static_cast<float>(magnitude) * 0x1p-24F));
  const std::uint32_t exponent_shift = magnitude >= 0x7C00 ? 255 - 31 : 127 - 15;
  return from_lane<float>(sign | ((magnitude << 13U) + (exponent_shift << 23U)));
}

std::uint16_t narrow_to_f16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t sign = (bits >> 16U) & 0x8000U;
  const int exponent = static_cast<int>((bits >> 23U) & 0xFFU) - 127;
  if (std::isnan(value)) return sign | 0x7E00U;
  if (exponent > 15) return sign | 0x7C00U;
  if (exponent < -25) return sign;
  const std::uint32_t significand = (bits & 0x7FFFFFU) | 0x800000U;
  const int dropped = 13 + std::max(0, -14 - exponent);
  const std::uint32_t rounded =
      (significand + (1U << (dropped - 1)) - 1 + ((significand >> dropped) & 1U)) >> dropped;
  // The leading bit adds one to the exponent field, and so does a carry out of the rounding.
  return sign | ((std::max(0, exponent + 14) << 10U) + rounded);
}

template <std::floating_point T>
T round_lane(T x, Rounding rounding) {
  switch (rounding) {
    case Rounding::kDown:
      // A compiler's inline floor subtracts, which gives -0 while the caller rounds down.
      return std::copysign(std::floor(x), x);
    case Rounding::kUp:
      return std::ceil(x);
    case Rounding::kTowardZero:
      return std::trunc(x);
    default: {
      // nearbyint would follow the caller's rounding mode.
      const bool tie = std::abs(x - std::trunc(x)) == T{0.5};
      return tie ? 2 * std::round(x / 2) : std::round(x);
    }
  }
}

template <std::floating_point T>
T scale_lane(T x, T n) {
  if (std::isnan(x) && std::isinf(n)) return n > 0 ? n : 0;  // as vscalef has it
  if (!std::isfinite(n)) return x * std::exp2(n);
  return std::ldexp(x, static_cast<int>(std::clamp<T>(std::floor(n), -5000, 5000)));
}

template <std::floating_point T>
T mantissa_lane(T x, Negative negative) {
  if (x < 0 && negative == Negative::kNaN) return std::numeric_limits<T>::quiet_NaN();
  int exponent = 0;
  return x == 0 || std::isinf(x) ? 1 : 2 * std::frexp(std::abs(x), &exponent);
}

template <class To, class From>
To convert_lane(From x) {
  if constexpr (std::floating_point<From> && std::integral<To>) {
    constexpr To kLowest = std::numeric_limits<To>::min();
    if (!(x > static_cast<From>(kLowest) && x < -static_cast<From>(kLowest))) return kLowest;
  }
  return static_cast<To>(x);
}

// Applies a function of one to three values of type T to every lane.
template <class T>
struct Lanes {
  template <class Function>
  void operator()(Function function) const {
    for (std::size_t i = 0; i < count; ++i) {
      const auto arg = [&](int n) { return from_lane<T>(args[n][i]); };
      if constexpr (std::invocable<Function, T>) {
        result[i] = to_lane(function(arg(0)));
      } else if constexpr (std::invocable<Function, T, T>) {
        result[i] = to_lane(function(arg(0), arg(1)));
      } else {
        result[i] = to_lane(function(arg(0), arg(1), arg(2)));
      }
    }
  }

  std::array<const Lane*, 3> args;
  Lane* result;
  std::size_t count;
};

template <std::floating_point T>
void evaluate_arithmetic(const Instruction& instruction, Lanes<T> each) {
  switch (instruction.op) {
    case Op::kAdd:
      return each([](T a, T b) { return a + b; });
    case Op::kSub:
      return each([](T a, T b) { return a - b; });
    case Op::kMul:
      return each([](T a, T b) { return a * b; });
    case Op::kDiv:
      return each([](T a, T b) { return a / b; });
    case Op::kFma:
      return each([](T a, T b, T c) { return std::fma(a, b, c); });
    case Op::kFms:
      return each([](T a, T b, T c) { return std::fma(a, b, -c); });
    case Op::kFnma:
      return each([](T a, T b, T c) { return std::fma(-a, b, c); });
    case Op::kMinimum:
      return each([](T a, T b) { return from_lane<T>(to_lane(a < b ? a : b) | to_lane(b < a ? b : a)); });
    case Op::kSqrt:
      return each([](T x) { return std::sqrt(x); });
    case Op::kRound:
      return each([&](T x) { return round_lane(x, static_cast<Rounding>(instruction.immediate)); });
    case Op::kRoundToF16:
      return each([](T x) { return widen_f16(narrow_to_f16(static_cast<float>(x))); });
    case Op::kScale:
      return each([](T x, T n) { return scale_lane(x, n); });
    case Op::kExponent:
      return each([](T x) { return std::logb(x); });
    case Op::kMantissa:
      return each([&](T x) { return mantissa_lane(x, static_cast<Negative>(instruction.immediate)); });
    case Op::kReciprocalEstimate:
      return each([](T x) { return 1 / x; });
    case Op::kRsqrtEstimate:
      return each([](T x) { return 1 / std::sqrt(x); });
    default:
      throw std::logic_error("IR: not an operation on floats");
  }
}

template <std::integral T>
void evaluate_arithmetic(const Instruction& instruction, Lanes<T> each) {
  using U = std::make_unsigned_t<T>;
  constexpr U kWidth = 8 * sizeof(T);
  switch (instruction.op) {
    case Op::kAdd:
      return each([](U a, U b) { return a + b; });
    case Op::kSub:
      return each([](U a, U b) { return a - b; });
    case Op::kMul:
      return each([](U a, U b) { return a * b; });
    case Op::kDiv:
      return each([](T a, T b) -> T {
        if (b == -1) return 0 - static_cast<U>(a);  // which wraps, where a division would trap
        return b == 0 ? 0 : a / b;
      });
    case Op::kMulHigh:
      return each([bits = instruction.immediate](U a, U b) {
        const U low = ~U{0} >> (kWidth - bits);
        return static_cast<U>(__uint128_t{a & low} * (b & low) >> bits);
      });
    case Op::kScaledReciprocal:
      return each([](U x) {
        return x == 0 ? 0 : static_cast<U>(((__uint128_t{std::bit_floor(x)} << kWidth) - 1) / x);
      });
    case Op::kShiftLeft:
      return each([](U x, U n) { return n < kWidth ? x << n : 0; });
    case Op::kShiftRight:
      return each([](U x, U n) { return n < kWidth ? x >> n : 0; });
    case Op::kShiftRightSigned:
      return each([](T x, U n) { return x >> std::min<U>(n, kWidth - 1); });
    case Op::kLookup: {
      const Table& table = instruction.table();
      return each([&](U index) {
        U entry = 0;
        std::memcpy(&entry, static_cast<const char*>(table.data) + index % table.size * sizeof(U), sizeof(U));
        return entry;
      });
    }
    case Op::kLookupBytes:
      return each([&entries = instruction.byte_table().entries](U indices) {
        U word = 0;
        for (U bit = 0; bit < 32; bit += 8) word |= U{entries[(indices >> bit) % entries.size()]} << bit;
        return word;
      });
    default:
      throw std::logic_error("IR: not an operation on integers");
  }
}

template <class T>
void evaluate_numbers(const Instruction& instruction, Lanes<T> each) {
  switch (instruction.op) {
    case Op::kMin:
      return each([](T a, T b) { return a < b ? a : b; });
    case Op::kMax:
      return each([](T a, T b) { return a > b ? a : b; });
    case Op::kEqual:
      return each([](T a, T b) { return a == b; });
    case Op::kNotEqual:
      return each([](T a, T b) { return a != b; });
    case Op::kLess:
      return each([](T a, T b) { return a < b; });
    case Op::kLessEqual:
      return each([](T a, T b) { return a <= b; });
    case Op::kNotLess:
      return each([](T a, T b) { return !(a < b); });
    case Op::kNotLessEqual:
      return each([](T a, T b) { return !(a <= b); });
    case Op::kConvert:
      switch (instruction.type) {
        case Type::kI32:
          return each([](T x) { return convert_lane<std::int32_t>(x); });
        case Type::kI64:
          return each([](T x) { return convert_lane<std::int64_t>(x); });
        case Type::kF32:
          return each([](T x) { return convert_lane<float>(x); });
        default:
          return each([](T x) { return convert_lane<double>(x); });
      }
    default:
      return evaluate_arithmetic(instruction, each);
  }
}

}  // namespace

void evaluate(const Instruction& instruction, Type source, std::array<const Lane*, 3> args, Lane* result,
              std::size_t count) {
  const Lanes<Lane> each{args, result, count};
  switch (instruction.op) {
    case Op::kConstant:
      return std::fill(result, result + count, instruction.immediate);
    case Op::kBitcast:
      return each([](Lane x) { return x; });
    case Op::kAnd:
      return each([](Lane a, Lane b) { return a & b; });
    case Op::kOr:
      return each([](Lane a, Lane b) { return a | b; });
    case Op::kXor:
      return each([](Lane a, Lane b) { return a ^ b; });
    case Op::kAndNot:
      return each([](Lane a, Lane b) { return a & ~b; });
    case Op::kXorAnd:
      return each([](Lane a, Lane b, Lane c) { return a ^ (b & c); });
    case Op::kSelect:
      return each([](Lane mask, Lane a, Lane b) { return mask != 0 ? a : b; });
    default:
      break;
  }
  switch (source) {
    case Type::kF32:
      return evaluate_numbers(instruction, Lanes<float>{args, result, count});
    case Type::kF64:
      return evaluate_numbers(instruction, Lanes<double>{args, result, count});
    case Type::kI64:
      return evaluate_numbers(instruction, Lanes<std::int64_t>{args, result, count});
    default:
      return evaluate_numbers(instruction, Lanes<std::int32_t>{args, result, count});
  }
}

Lane load_lane(DType dtype, const void* address) {
  Lane bits = 0;
  std::memcpy(&bits, address, size_of(dtype));
  switch (dtype) {
    case DType::kBool:
      return to_lane(bits != 0);
    case DType::kI8:
      return to_lane<std::int32_t>(static_cast<std::int8_t>(bits));
    case DType::kI16:
      return to_lane<std::int32_t>(static_cast<std::int16_t>(bits));
    case DType::kF16:
      return to_lane(widen_f16(bits));
    case DType::kBF16:
      return bits << 16U;
    default:
      return bits;
  }
}

void store_lane(DType dtype, void* address, Lane lane) {
  if (dtype == DType::kF16) lane = narrow_to_f16(from_lane<float>(lane));
  if (dtype == DType::kBF16) lane >>= 16U;
  std::memcpy(address, &lane, size_of(dtype));
}

}  // namespace shapejit::ir
