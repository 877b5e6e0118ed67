#pragma once

#include <shapejit/export.h>
#include <shapejit/dims.hpp>
#include <shapejit/function.hpp>
#include <shapejit/literals.hpp>
#include <shapejit/scalar.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace shapejit {

namespace detail {
class Trace;
}

/// A value inside fuse(): a parameter, the result of an operator, or a number, which becomes a constant in
/// the code. It has no shape or dtype yet, and is valid until that fuse() returns, on that thread.
class SHAPEJIT_API Expr {
 public:
  Expr(Scalar number) : number_(number) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Expr(T number) : number_(number) {}

  /// The value is not known while tracing: choose with where(), and combine conditions with & | ~.
  explicit operator bool() const = delete;

  /// As View's.
  Expr mT() const;
  Expr transpose(Integer dim0, Integer dim1) const;
  Expr permute(const Dims& dims) const;
  Expr unsqueeze(Integer dim) const;
  Expr broadcast_to(const Dims& size) const;
  Expr squeeze(Integer dim) const;
  Expr select(Integer dim, Integer index) const;
  Expr slice(Integer dim = 0, std::optional<Integer> start = {}, std::optional<Integer> end = {},
             Integer step = 1) const;
  Expr reshape(const Dims& shape) const;

  /// As in the text form: `/` gives a float, and `%` has the sign of the divisor.
  friend Expr operator+(const Expr& a, const Expr& b) { return a.apply("add", b); }
  friend Expr operator-(const Expr& a, const Expr& b) { return a.apply("sub", b); }
  friend Expr operator*(const Expr& a, const Expr& b) { return a.apply("mul", b); }
  friend Expr operator/(const Expr& a, const Expr& b) { return a.apply("div", b); }
  friend Expr operator%(const Expr& a, const Expr& b) { return a.apply("remainder", b); }
  friend Expr operator&(const Expr& a, const Expr& b) { return a.apply("bitwise_and", b); }
  friend Expr operator|(const Expr& a, const Expr& b) { return a.apply("bitwise_or", b); }
  friend Expr operator^(const Expr& a, const Expr& b) { return a.apply("bitwise_xor", b); }
  friend Expr operator<<(const Expr& a, const Expr& b) { return a.apply("bitwise_left_shift", b); }
  friend Expr operator>>(const Expr& a, const Expr& b) { return a.apply("bitwise_right_shift", b); }
  friend Expr operator==(const Expr& a, const Expr& b) { return a.apply("eq", b); }
  friend Expr operator!=(const Expr& a, const Expr& b) { return a.apply("ne", b); }
  friend Expr operator<(const Expr& a, const Expr& b) { return a.apply("lt", b); }
  friend Expr operator<=(const Expr& a, const Expr& b) { return a.apply("le", b); }
  friend Expr operator>(const Expr& a, const Expr& b) { return a.apply("gt", b); }
  friend Expr operator>=(const Expr& a, const Expr& b) { return a.apply("ge", b); }
  Expr operator+() const { return apply("positive"); }
  Expr operator-() const { return apply("neg"); }
  Expr operator~() const { return apply("bitwise_not"); }

  /// Each makes this name stand for the new value; no tensor is changed.
  Expr& operator+=(const Expr& other) { return *this = *this + other; }
  Expr& operator-=(const Expr& other) { return *this = *this - other; }
  Expr& operator*=(const Expr& other) { return *this = *this * other; }
  Expr& operator/=(const Expr& other) { return *this = *this / other; }
  Expr& operator%=(const Expr& other) { return *this = *this % other; }
  Expr& operator&=(const Expr& other) { return *this = *this & other; }
  Expr& operator|=(const Expr& other) { return *this = *this | other; }
  Expr& operator^=(const Expr& other) { return *this = *this ^ other; }
  Expr& operator<<=(const Expr& other) { return *this = *this << other; }
  Expr& operator>>=(const Expr& other) { return *this = *this >> other; }

 private:
  friend struct ExprAccess;

  Expr apply(std::string_view name) const;
  Expr apply(std::string_view name, const Expr& other) const;

  Scalar number_;
  std::uint64_t trace_ = 0;  // 0 for a number
  std::int32_t node_ = 0;
};

/// As the type of a parameter of fuse()'s callable, declares a run-time scalar: the Function takes a number
/// there, and a new value compiles nothing.
class SHAPEJIT_API ScalarExpr : public Expr {
 public:
  ScalarExpr(const Expr& parameter);
};

namespace detail {

// The operators that this thread applies to Exprs while the object lives.
class SHAPEJIT_API Trace {
 public:
  explicit Trace(std::size_t parameter_count);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  Expr parameter(std::size_t index) const;
  Function finish(std::span<const Expr> results);

  class Recording;

 private:
  std::unique_ptr<Recording> recording_;
};

inline constexpr std::size_t kDeduceCount = ~std::size_t{0};

template <std::size_t>
using Parameter = Expr;

template <class F, std::size_t... kIndices>
constexpr std::size_t parameter_count(std::index_sequence<kIndices...> /*indices*/) {
  constexpr std::size_t kCount = sizeof...(kIndices);
  static_assert(kCount <= 64, "fuse takes a callable whose parameters are auto, Expr or ScalarExpr");
  if constexpr (kCount > 64 || std::is_invocable_v<F&, Parameter<kIndices>...>) {
    return kCount;
  } else {
    return parameter_count<F>(std::make_index_sequence<kCount + 1>());
  }
}

template <class Results>
std::vector<Expr> list_results(const Results& results) {
  if constexpr (std::convertible_to<Results, Expr>) {
    return {results};
  } else if constexpr (requires { results.begin(); }) {
    return std::vector<Expr>(results.begin(), results.end());
  } else {
    return std::apply([](const auto&... each) { return std::vector<Expr>{each...}; }, results);
  }
}

}  // namespace detail

/// Calls `body` once with an Expr for each parameter, and gives the operators that it applied as a Function.
/// It returns an Expr, or several in a tuple, pair, array or vector. A variadic `body` needs `kCount`.
template <std::size_t kCount = detail::kDeduceCount, class F>
Function fuse(F&& body) {
  if constexpr (kCount == detail::kDeduceCount) {
    return fuse<detail::parameter_count<F>(std::index_sequence<>())>(std::forward<F>(body));
  } else {
    detail::Trace trace(kCount);
    return [&]<std::size_t... kIndices>(std::index_sequence<kIndices...>) {
      return trace.finish(detail::list_results(std::forward<F>(body)(trace.parameter(kIndices)...)));
    }(std::make_index_sequence<kCount>());
  }
}

}  // namespace shapejit
