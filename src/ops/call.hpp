#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ops/argument.hpp"
#include "ops/dialect.hpp"
#include "ops/layout.hpp"
#include "ops/schema.hpp"

namespace shapejit::ops {

// Why an operator that works in `dtype` refuses a number, or a pair of them. Empty if it does not.
using NumberRule = std::string (*)(const Scalar& number, const Scalar& other, DType dtype);

// A rule, and the arguments that it is about. For one number, both are the same.
struct NumberCheck {
  const Schema* schema;
  NumberRule rule;
  DType dtype;
  std::array<std::size_t, 2> positions;
  std::array<Argument, 2> numbers;

  // Throws Error.
  void apply(const Scalar& number, const Scalar& other) const;
};

// One use of an operator, as its shape and dtype rules see it. Arguments are numbered as in the schema.
class Call {
 public:
  // `layouts` is indexed by Ref::node. Checks that must wait for a run-time scalar go to `later`, if any.
  Call(const Schema& schema, std::span<const Argument> arguments, std::span<const Layout> layouts,
       Dialect dialect = {}, int result = 0, std::vector<NumberCheck>* later = nullptr)
      : schema_(&schema),
        arguments_(arguments),
        layouts_(layouts),
        dialect_(dialect),
        result_(result),
        later_(later) {}

  // A call of another operator on the same graph's tensors.
  Call of_part(const Schema& schema, std::span<const Argument> arguments) const {
    return {schema, arguments, layouts_, dialect_, 0, later_};
  }

  const Schema& schema() const { return *schema_; }
  Dialect dialect() const { return dialect_; }
  // The one that is asked for, if the operator has several.
  int result() const { return result_; }
  std::span<const Argument> arguments() const { return arguments_; }
  std::size_t size() const { return arguments_.size(); }
  const Argument& operator[](std::size_t i) const { return arguments_[i]; }
  bool has(std::size_t i) const { return !std::holds_alternative<None>(arguments_[i]); }
  // Null unless the argument is a literal number.
  const Scalar* number(std::size_t i) const { return std::get_if<Scalar>(&arguments_[i]); }
  std::int64_t integer(std::size_t i) const { return std::get<Scalar>(arguments_[i]).to<std::int64_t>(); }

  // A list of one entry may be given as that entry.
  IntList integers(std::size_t i) const;

  // Of a tensor or a number, which has rank 0.
  const Layout& layout(std::size_t i) const {
    const auto* ref = std::get_if<Ref>(&arguments_[i]);
    return ref != nullptr ? layout_of(*ref) : layout_of(std::get<Scalar>(arguments_[i]));
  }
  const Layout& layout_of(Ref tensor) const { return layouts_[tensor.node]; }
  static const Layout& layout_of(const Scalar& number);
  DType dtype(std::size_t i) const { return layout(i).dtype; }
  const Dims& shape(std::size_t i) const { return layout(i).shape; }
  std::size_t rank(std::size_t i) const { return shape(i).size(); }

  std::string_view name(std::size_t i) const { return schema_->parameters[i].name; }

  // Each throws "mm: self is f32[2, 3] and mat2 is f64[3, 4]; <reason>".
  [[noreturn]] void refuse_index(std::initializer_list<std::size_t> culprits,
                                 const std::string& reason) const;
  [[noreturn]] void refuse_all(std::span<const std::size_t> culprits, const std::string& reason) const;
  template <class... Values>
  [[noreturn]] void refuse(std::initializer_list<std::size_t> culprits,
                           fmt::format_string<const Values&...> reason, const Values&... values) const {
    refuse_all(culprits, fmt::format(reason, values...));
  }
  // Applies the rule now to literals, and at each call to run-time scalars. Other arguments pass.
  void require(NumberRule rule, DType dtype, std::size_t i, std::size_t other) const;
  void require(NumberRule rule, DType dtype, std::size_t i) const { require(rule, dtype, i, i); }
  void require_same_dtype(std::size_t a, std::size_t b) const;
  void require_floats(std::size_t i) const;
  void require_rank(std::size_t i, std::size_t rank) const;
  // One of `count` dimensions that argument `i` names, where -1 is the last.
  std::size_t dimension(std::size_t i, std::int64_t dim, std::size_t count) const;
  // The same among those of argument 0. As in ATen, a tensor of rank 0 takes 0 and -1.
  std::size_t dimension(std::size_t i, std::int64_t dim) const;
  // All those that argument `i` names. None may come twice.
  std::bitset<kMaxRank> dimensions(std::size_t i) const;
  // Of a result whose rank argument 1 decides.
  void require_allowed_rank(std::size_t rank) const;
  // Checks that the result can be addressed, before its strides are worked out.
  void require_addressable(const Dims& shape) const;

 private:
  std::string describe_argument(std::size_t i) const;
  std::string refusal(std::span<const std::size_t> culprits, const std::string& reason) const;

  const Schema* schema_;
  std::span<const Argument> arguments_;
  std::span<const Layout> layouts_;
  Dialect dialect_;
  int result_;
  std::vector<NumberCheck>* later_;
};

}  // namespace shapejit::ops
