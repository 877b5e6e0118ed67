#pragma once

#include <shapejit/export.h>
#include <shapejit/expr.hpp>
#include <shapejit/function.hpp>
#include <shapejit/literals.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace shapejit {
namespace detail {

// The operators that this thread applies to Exprs while the object lives.
class SHAPEJIT_API Trace {
 public:
  explicit Trace(Integer parameter_count);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  std::vector<Expr> parameters() const;
  Function finish(std::span<const Expr> results);

  class Recording;

 private:
  std::unique_ptr<Recording> recording_;
};

inline constexpr std::size_t kDeduceCount = ~std::size_t{0};
inline constexpr std::size_t kMostDeduced = 64;

template <std::size_t>
using Parameter = Expr;

// Asking whether a generic lambda can be called compiles its body, so a mistake in there would look like a
// wrong number of parameters. Beside this rival, a call that suits the lambda is ambiguous instead: the rival
// is the better match for the object and the worse for the arguments.
template <class F>
struct Rival : F {
  using F::operator();
  Rival* operator()(...);
};

template <class F, class... Parameters>
constexpr bool takes() {
  if constexpr (sizeof...(Parameters) > 0 && std::is_class_v<F> && !std::is_final_v<F> &&
                !requires { &F::operator(); }) {
    return !requires(Rival<F> rival, Parameters... each) {
      { rival(static_cast<Parameters&&>(each)...) } -> std::same_as<Rival<F>*>;
    };
  } else {
    return std::is_invocable_v<F&, Parameters...>;
  }
}

// kDeduceCount if it takes no number of Exprs.
template <class F, std::size_t... kIndices>
constexpr std::size_t parameter_count(std::index_sequence<kIndices...> /*indices*/) {
  if constexpr (takes<F, Parameter<kIndices>...>()) {
    return sizeof...(kIndices);
  } else if constexpr (sizeof...(kIndices) == kMostDeduced) {
    return kDeduceCount;
  } else {
    return parameter_count<F>(std::make_index_sequence<sizeof...(kIndices) + 1>());
  }
}

template <class T>
concept ExprRange = requires(const T& range) {
  { *range.begin() } -> std::convertible_to<Expr>;
};

// `(call, Nothing())` is what the call returns, or this if that is void. Naming the call's type instead would
// follow a mistake in a lambda with false errors.
struct Nothing {
  template <class T>
  friend const T& operator,(const T& returned, Nothing /*nothing*/) {
    return returned;  // NOLINT(bugprone-return-const-ref-*): it is used within the same expression
  }
};

template <class T, std::size_t... kIndices>
constexpr bool holds_exprs(std::index_sequence<kIndices...> /*indices*/) {
  return (std::convertible_to<std::tuple_element_t<kIndices, T>, Expr> && ...);
}

template <class T>
concept ExprTuple = holds_exprs<T>(std::make_index_sequence<std::tuple_size<T>::value>());

template <class Results>
std::vector<Expr> list_results(const Results& results) {
  if constexpr (std::convertible_to<Results, Expr>) {
    return {results};
  } else if constexpr (ExprRange<Results>) {
    return {results.begin(), results.end()};
  } else if constexpr (ExprTuple<Results>) {
    return std::apply([](const auto&... each) { return std::vector<Expr>{each...}; }, results);
  } else {
    // GCC drops a return statement that has a mistake in it.
    constexpr bool kReturnsNothing = std::same_as<Results, Nothing>;
    static_assert(!kReturnsNothing, "what fuse calls has no valid return statement; it must return an Expr");
    static_assert(kReturnsNothing,
                  "what fuse calls must return an Expr, or several in a tuple, pair, array or vector; a "
                  "Tensor gets in only as a parameter");
    return {};
  }
}

template <class F, std::size_t... kIndices>
Function trace_call(F&& body, std::index_sequence<kIndices...> /*indices*/) {
  Trace trace(sizeof...(kIndices));
  const std::vector<Expr> parameters = trace.parameters();
  return trace.finish(list_results((std::forward<F>(body)(Expr(parameters[kIndices])...), Nothing())));
}

}  // namespace detail

/// Calls `body` once with an Expr for each parameter, and gives the operators that it applied as a Function.
/// It returns an Expr, or several in a tuple, pair, array or vector. A variadic `body` needs `kCount`.
template <std::size_t kCount = detail::kDeduceCount, class F>
Function fuse(F&& body) {
  if constexpr (kCount != detail::kDeduceCount) {
    return detail::trace_call(std::forward<F>(body), std::make_index_sequence<kCount>());
  } else {
    constexpr std::size_t kDeduced = detail::parameter_count<std::remove_cvref_t<F>>(std::index_sequence<>());
    static_assert(kDeduced != detail::kDeduceCount,
                  "fuse takes a callable of up to 64 parameters, each of which is auto, Expr or ScalarExpr");
    if constexpr (kDeduced != detail::kDeduceCount)
      return detail::trace_call(std::forward<F>(body), std::make_index_sequence<kDeduced>());
    return {};
  }
}

/// The same for a number of inputs that is known only now. `body` takes them as one std::vector<Expr>, or a
/// span of it. Before its first operator, it can declare one a run-time scalar: `ScalarExpr rate =
/// inputs[0]`.
template <class F>
Function fuse(Integer input_count, F&& body) {
  detail::Trace trace(input_count);
  std::vector<Expr> inputs = trace.parameters();
  return trace.finish(detail::list_results((std::forward<F>(body)(inputs), detail::Nothing())));
}

}  // namespace shapejit
