#pragma once

#include <shapejit/export.h>
#include <shapejit/kernel.hpp>
#include <shapejit/operand.hpp>
#include <shapejit/tensor.hpp>
#include <shapejit/view.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace shapejit {

namespace runtime {
class Definition;
}

/// A small graph of operators with no shapes in it. It is immutable, cheap to copy and safe to share between
/// threads. The first call with some dtypes, shapes and strides compiles; later ones find that code cached.
class SHAPEJIT_API Function {
 public:
  /// From the text form, such as "(x, b) -> gelu(x + b)".
  static Function parse(std::string_view text);

  // Without move operations, no Function is ever empty.
  Function(const Function&) = default;
  Function& operator=(const Function&) = default;
  ~Function() = default;

  std::size_t input_count() const;
  std::size_t output_count() const;

  /// Allocates and returns the result of a function that has one.
  template <std::convertible_to<detail::InputRef>... T>
  Tensor operator()(const T&... inputs) const {
    return call_for_one(std::array<detail::InputRef, sizeof...(T)>{detail::InputRef(inputs)...});
  }

  /// Allocates and returns every result.
  std::vector<Tensor> call(std::span<const Input> inputs) const;
  std::vector<Tensor> call(std::initializer_list<detail::InputRef> inputs) const;

  /// Writes the results to the caller's outputs, as if any input that they overlap had been copied first.
  void call(std::span<const Input> inputs, std::span<const Output> outputs) const;
  void call(std::initializer_list<detail::InputRef> inputs,
            std::initializer_list<detail::OutputRef> outputs) const;

  /// The dtype, shape and strides that each result would be allocated with, as Views of null data.
  /// Like specialize and explain, it ignores data pointers, which may be null.
  std::vector<View> infer(std::span<const Input> inputs) const;
  std::vector<View> infer(std::initializer_list<Input> inputs) const { return infer(std::span(inputs)); }

  /// Compiles for these dtypes, shapes and strides. Without outputs, they are those of infer().
  Kernel specialize(std::span<const Input> inputs, std::span<const Output> outputs = {}) const;
  Kernel specialize(std::initializer_list<Input> inputs, std::initializer_list<Output> outputs = {}) const {
    return specialize(std::span(inputs), std::span(outputs));
  }

  std::string explain(std::span<const Input> inputs, std::span<const Output> outputs = {}) const {
    return specialize(inputs, outputs).explain();
  }
  std::string explain(std::initializer_list<Input> inputs, std::initializer_list<Output> outputs = {}) const {
    return specialize(inputs, outputs).explain();
  }

 private:
  friend struct FunctionAccess;
  explicit Function(std::shared_ptr<const runtime::Definition> definition)
      : definition_(std::move(definition)) {}

  Tensor call_for_one(std::span<const detail::InputRef> inputs) const;

  std::shared_ptr<const runtime::Definition> definition_;
};

}  // namespace shapejit
