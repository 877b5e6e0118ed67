#include "text/folding.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace shapejit::text {
namespace {

using Wide = __int128;  // holds any integer Scalar, and any sum of two

constexpr const char* kBeyondRange = "this constant is beyond the range of i64 and u64";

Scalar narrow(Wide value) {
  if (value < INT64_MIN || value > UINT64_MAX) throw Error(kBeyondRange);
  return value < 0 ? Scalar(static_cast<std::int64_t>(value)) : Scalar(static_cast<std::uint64_t>(value));
}

Wide product(Wide a, Wide b) {
  Wide result = 0;
  if (__builtin_mul_overflow(a, b, &result)) throw Error(kBeyondRange);
  return result;
}

// A long double holds every integer and double exactly.
std::optional<Scalar> compare(std::string_view symbol, long double a, long double b) {
  if (symbol == "==") return a == b;
  if (symbol == "!=") return a != b;
  if (symbol == "<") return a < b;
  if (symbol == "<=") return a <= b;
  if (symbol == ">") return a > b;
  if (symbol == ">=") return a >= b;
  return std::nullopt;
}

Wide power(Wide base, Wide exponent) {
  Wide result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = product(result, base);
    if (exponent > 1) base = product(base, base);
  }
  return result;
}

std::optional<Scalar> fold_integers(std::string_view symbol, Wide a, Wide b) {
  if (symbol == "+") return narrow(a + b);
  if (symbol == "-") return narrow(a - b);
  if (symbol == "*") return narrow(product(a, b));
  if (symbol == "&") return narrow(a & b);
  if (symbol == "|") return narrow(a | b);
  if (symbol == "^") return narrow(a ^ b);
  if (symbol == "**" && b >= 0) return narrow(power(a, b));
  if (symbol == "//" || symbol == "%") {
    const Wide remainder = ((a % b) + b) % b;
    return narrow(symbol == "%" ? remainder : (a - remainder) / b);
  }
  if (symbol != "<<" && symbol != ">>") return std::nullopt;
  if (b < 0) throw Error("a shift count cannot be negative");
  const Wide count = b < 64 ? b : 64;
  return narrow(symbol == "<<" ? product(a, Wide{1} << count) : a >> count);
}

std::optional<Scalar> fold_reals(std::string_view symbol, double a, double b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "/") return a / b;
  if (symbol == "**") {
    const double result = std::pow(a, b);
    if (std::isfinite(a) && std::isfinite(b) && !std::isfinite(result)) {
      throw Error("this power of constants is no finite real number");
    }
    return result;
  }
  if (symbol != "//" && symbol != "%") return std::nullopt;
  const double truncated = std::fmod(a, b);
  const bool wraps = truncated != 0 && (truncated < 0) != (b < 0);
  if (symbol == "%") return std::copysign(wraps ? truncated + b : truncated, b);
  return std::copysign(std::round((a - truncated) / b) - (wraps ? 1 : 0), a / b);
}

std::optional<Scalar> fold_unary(std::string_view symbol, const Scalar& x) {
  if (x.dtype() == DType::kF64) {
    if (symbol == "~") return std::nullopt;
    return symbol == "-" ? -x.to<double>() : x.to<double>();
  }
  const Wide integer = x.to<Wide>();
  if (symbol == "~") return x.dtype() == DType::kBool ? Scalar(integer == 0) : narrow(~integer);
  return narrow(symbol == "-" ? -integer : integer);
}

bool divides(std::string_view symbol) { return symbol == "/" || symbol == "//" || symbol == "%"; }
bool is_bitwise(std::string_view symbol) { return symbol == "&" || symbol == "|" || symbol == "^"; }

std::optional<Scalar> fold_binary(std::string_view symbol, const Scalar& a, const Scalar& b) {
  if (const auto truth = compare(symbol, a.to<long double>(), b.to<long double>())) return truth;
  if (divides(symbol) && !b.to<bool>()) {
    throw Error("a constant is divided by zero; write inf or nan if that is meant");
  }
  if (a.dtype() != DType::kF64 && b.dtype() != DType::kF64) {
    if (const auto integer = fold_integers(symbol, a.to<Wide>(), b.to<Wide>())) {
      const bool gives_bool = a.dtype() == DType::kBool && b.dtype() == DType::kBool && is_bitwise(symbol);
      return gives_bool ? Scalar(integer->to<bool>()) : *integer;
    }
  }
  return fold_reals(symbol, a.to<double>(), b.to<double>());
}

}  // namespace

std::optional<ops::Argument> fold(std::string_view symbol, std::span<const ops::Argument> operands) {
  const auto* a = std::get_if<Scalar>(&operands.front());
  const auto* b = std::get_if<Scalar>(&operands.back());
  if (a != nullptr && b != nullptr)
    return operands.size() == 2 ? fold_binary(symbol, *a, *b) : fold_unary(symbol, *a);
  if (operands.size() == 2) return fold_sizes(symbol, operands);
  return fold_sizes(symbol, std::array<ops::Argument, 2>{Scalar(0), operands[0]});
}

std::optional<ops::Argument> fold_sizes(std::string_view symbol, std::span<const ops::Argument> operands) {
  const auto is_size = [](const ops::Argument& each) { return std::holds_alternative<ops::Size>(each); };
  if (operands.size() != 2 || !std::ranges::all_of(operands, ops::is_integer_argument) ||
      std::ranges::none_of(operands, is_size))
    return std::nullopt;
  return ops::Size::combine(symbol, ops::as_size(operands[0]), ops::as_size(operands[1]));
}

}  // namespace shapejit::text
