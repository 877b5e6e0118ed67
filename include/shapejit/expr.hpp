#pragma once

#include <shapejit/export.h>
#include <shapejit/detail/list_ref.hpp>
#include <shapejit/detail/methods.hpp>
#include <shapejit/detail/site.hpp>
#include <shapejit/dims.hpp>
#include <shapejit/literals.hpp>
#include <shapejit/scalar.hpp>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <type_traits>

namespace shapejit {

class Expr;

namespace detail {

class Argument;
class Term;

// What stands in square brackets, with its place, as a Term has.
struct Subscript {
  template <IntegerLike T>
  Subscript(T given, Site place = Site::here()) : value(given), site(place) {}
  template <std::same_as<Expr> T>
  Subscript(const T& given, Site place = Site::here()) : tensor(&given), site(place) {}

  Integer value = 0;
  const Expr* tensor = nullptr;
  Site site;
};

// The Mode of Methods in which they are recorded.
struct SHAPEJIT_API Traced {
  using Self = Expr;
  using Result = Expr;
  using Operand = Expr;
  using Number = Expr;
  using Term = detail::Term;
  using Target = Expr&;

  static Expr apply(std::string_view name, std::initializer_list<Argument> arguments, Site site);
  static std::pair<Expr, Expr> apply_pair(std::string_view name, std::initializer_list<Argument> arguments,
                                          Site site);
  static Expr apply(std::string_view name, const Term& a);
  static Expr apply(std::string_view name, const Term& a, const Term& b);
  static Target update(std::string_view name, Target a, const Term& b);
};

}  // namespace detail

/// A value inside fuse(): a parameter, the result of an operator, or a number, which becomes a constant in
/// the code. It has no shape or dtype yet, and is valid until that fuse() returns, on that thread.
///
/// It has a View's methods and symbols, but for those that read or write elements.
class SHAPEJIT_API Expr : public detail::Methods<detail::Traced> {
  using Site = detail::Site;

 public:
  Expr(Scalar number) : number_(number) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Expr(T number) : number_(number) {}
  Expr(const Expr&) = default;
  ~Expr() = default;

  /// Only a name can be assigned: `x.select(0, 1) = y` would change nothing.
  Expr& operator=(const Expr&) & = default;

  explicit operator bool() const = delete;  // not known while tracing: choose with where(), and use & | ~

  /// As the functions in tensor.hpp, but stored nowhere. `value` may be a run-time scalar.
  static Expr zeros(const Dims& shape, DType dtype = DType::kF32, Site site = Site::here());
  static Expr ones(const Dims& shape, DType dtype = DType::kF32, Site site = Site::here());
  static Expr full(const Dims& shape, const Expr& value, std::optional<DType> dtype = {},
                   Site site = Site::here());
  static Expr arange(Scalar start, Scalar end, Scalar step, std::optional<DType> dtype = {},
                     Site site = Site::here());
  static Expr arange(Scalar start, Scalar end, std::optional<DType> dtype = {}, Site site = Site::here()) {
    return arange(start, end, 1, dtype, site);
  }
  static Expr arange(Scalar end, std::optional<DType> dtype = {}, Site site = Site::here()) {
    return arange(0, end, 1, dtype, site);
  }

  /// As View's.
  Expr mT(Site site = Site::here()) const;
  Expr transpose(Integer dim0, Integer dim1, Site site = Site::here()) const;
  Expr permute(const Dims& dims, Site site = Site::here()) const;
  Expr unsqueeze(Integer dim, Site site = Site::here()) const;
  Expr broadcast_to(const Dims& size, Site site = Site::here()) const;
  Expr squeeze(Integer dim, Site site = Site::here()) const;
  Expr select(Integer dim, Integer index, Site site = Site::here()) const;
  /// `select(0, i)` for an integer, and `index({i})` for a tensor.
  Expr operator[](detail::Subscript i) const;
  Expr slice(Integer dim = 0, std::optional<Integer> start = {}, std::optional<Integer> end = {},
             Integer step = 1, Site site = Site::here()) const;
  Expr reshape(const Dims& shape, Site site = Site::here()) const;

 private:
  friend struct ExprAccess;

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

// One side of a symbol. A symbol takes no default argument, so it learns its place from this conversion.
class Term {
 public:
  template <std::convertible_to<Expr> T>
  Term(const T& given, Site place = Site::here()) : value(given), site(place) {}

  Expr value;
  Site site;
};

using ExprList = ListRef<Expr>;
using ExprIndexList = ListRef<std::optional<Expr>>;

}  // namespace detail
}  // namespace shapejit
