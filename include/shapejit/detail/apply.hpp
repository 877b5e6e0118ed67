#pragma once

#include <shapejit/export.h>
#include <shapejit/dims.hpp>
#include <shapejit/dtype.hpp>
#include <shapejit/expr.hpp>
#include <shapejit/fuse.hpp>
#include <shapejit/literals.hpp>
#include <shapejit/operand.hpp>
#include <shapejit/tensor.hpp>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

// What the functions of operators.hpp are made of. Not for direct use.
namespace shapejit::detail {

// Borrows one argument of an operator.
class Argument {
 public:
  enum class Kind : std::uint8_t {
    kAbsent,
    kView,
    kPacked,
    kNumber,
    kExpr,
    kInteger,
    kDType,
    kText,
    kList,
    kFlag,
    kViews,
    kExprs,
    kIndexViews,
    kIndexExprs
  };

  Argument(const View& view) : Argument(Kind::kView, &view) {}
  Argument(const Scalar& number) : Argument(Kind::kNumber, &number) {}
  Argument(const InputRef& input)
      : Argument(input.view() != nullptr     ? Argument(Kind::kView, input.view())
                 : input.packed() != nullptr ? Argument(Kind::kPacked, input.packed())
                                             : Argument(input.scalar())) {}
  Argument(const Expr& expr) : Argument(Kind::kExpr, &expr) {}
  Argument(const Integer& integer) : Argument(Kind::kInteger, &integer) {}
  Argument(const DType& dtype) : Argument(Kind::kDType, &dtype) {}
  Argument(const Choice& text) : Argument(Kind::kText, &text) {}
  Argument(const Dims& list) : Argument(Kind::kList, &list) {}
  Argument(const DimList& list) : Argument(list.dims()) {}
  Argument(const AllIfEmpty& given)
      : Argument(given.list.dims().empty() ? Argument(std::nullopt) : Argument(given.list)) {}
  Argument(const Sizes& sizes)
      : Argument(sizes.for_all() != nullptr    ? Argument(*sizes.for_all())
                 : sizes.for_each() != nullptr ? Argument(*sizes.for_each())
                                               : Argument(std::nullopt)) {}
  Argument(const Padding& padding)
      : Argument(padding.word() != nullptr ? Argument(*padding.word())
                                           : Argument(static_cast<const Sizes&>(padding))) {}
  Argument(const Flag& flag) : Argument(Kind::kFlag, &flag) {}
  Argument(const InputList& views) : Argument(Kind::kViews, &views) {}
  Argument(const ExprList& exprs) : Argument(Kind::kExprs, &exprs) {}
  Argument(const IndexList& views) : Argument(Kind::kIndexViews, &views) {}
  Argument(const ExprIndexList& exprs) : Argument(Kind::kIndexExprs, &exprs) {}
  Argument(std::nullopt_t /*none*/) : Argument(Kind::kAbsent, nullptr) {}
  template <class T>
  Argument(const std::optional<T>& given) : Argument(given ? Argument(*given) : Argument(std::nullopt)) {}

  Kind kind() const { return kind_; }
  template <class T>
  const T& as() const {
    return *static_cast<const T*>(value_);
  }

 private:
  Argument(Kind kind, const void* value) : kind_(kind), value_(value) {}

  Kind kind_;
  const void* value_;
};

template <class T>
concept Viewable = std::derived_from<T, View> || std::same_as<T, Expr>;

// Each takes the arguments in the order of the operator's C++ parameters, then its options.
SHAPEJIT_API Tensor run(std::string_view name, std::initializer_list<Argument> arguments);
SHAPEJIT_API void run(std::string_view name, std::initializer_list<Argument> arguments, OutputRef out);
// The same for an operator with two results.
SHAPEJIT_API std::pair<Tensor, Tensor> run_pair(std::string_view name,
                                                std::initializer_list<Argument> arguments);
SHAPEJIT_API void run_pair(std::string_view name, std::initializer_list<Argument> arguments, OutputRef first,
                           OutputRef second);

}  // namespace shapejit::detail
