#pragma once

#include <shapejit/detail/apply.hpp>
#include <shapejit/expr.hpp>

#include <cstdint>
#include <string>

#include "ops/argument.hpp"

// What eager and traced calls of an operator share.
namespace shapejit {

struct ExprAccess {
  static Expr make(std::uint64_t trace, std::int32_t node) {
    Expr expr(0);
    expr.trace_ = trace;
    expr.node_ = node;
    return expr;
  }

  // Null unless it is a plain number.
  static const Scalar* number(const Expr& expr) { return expr.trace_ == 0 ? &expr.number_ : nullptr; }
  static std::uint64_t trace(const Expr& expr) { return expr.trace_; }
  static std::int32_t node(const Expr& expr) { return expr.node_; }
};

// For an argument that is neither a View nor an Expr.
inline ops::Argument literal_of(const detail::Argument& argument) {
  using enum detail::Argument::Kind;
  switch (argument.kind()) {
    case kNumber:
      return argument.as<Scalar>();
    case kInteger:
      return Scalar(std::int64_t{argument.as<Integer>()});
    case kFlag:
      return Scalar(bool{argument.as<Flag>()});
    case kDType:
      return argument.as<DType>();
    case kText:
      return std::string(argument.as<Choice>().word());
    case kList:
      return ops::IntList(argument.as<Dims>().begin(), argument.as<Dims>().end());
    default:
      return ops::None{};
  }
}

}  // namespace shapejit
