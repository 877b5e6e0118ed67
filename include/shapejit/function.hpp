#pragma once

#include <shapejit/export.h>
#include <shapejit/kernel.hpp>
#include <shapejit/kernel_range.hpp>
#include <shapejit/operand.hpp>
#include <shapejit/tensor.hpp>
#include <shapejit/view.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shapejit {

namespace runtime {
class Definition;
class Source;
}  // namespace runtime

/// A small graph of operators with no shapes in it. It is immutable, cheap to copy and safe to share between
/// threads. The first call with some dtypes, shapes and strides compiles; later ones find that code cached.
class SHAPEJIT_API Function {
 public:
  /// From the text form, such as "(x, b) -> gelu(x + b)".
  static Function parse(std::string_view text);

  /// Refuses every call until it is assigned.
  Function() = default;
  // Without move operations, no Function is ever left empty.
  Function(const Function&) = default;
  Function& operator=(const Function&) = default;
  ~Function() = default;

  bool defined() const { return definition_ != nullptr; }
  std::size_t input_count() const;
  std::size_t output_count() const;

  /// Allocates and returns the result of a function that has one.
  template <std::convertible_to<detail::InputRef>... T>
  Tensor operator()(const T&... inputs) const {
    return call_for_one(std::array<detail::InputRef, sizeof...(T)>{detail::InputRef(inputs)...});
  }

  /// Allocates and returns every result. A list of operands is in braces, or is any container of them.
  std::vector<Tensor> call(const detail::InputList& inputs) const;

  /// Writes the results to the caller's outputs, as if any input that they overlap had been copied first.
  void call(const detail::InputList& inputs, const detail::OutputList& outputs) const;

  /// The dtype, shape and strides that each result would be allocated with, as Views of null data.
  /// Like specialize and explain, it ignores data pointers, which may be null.
  std::vector<View> infer(const detail::InputList& inputs) const;

  /// Compiles for these dtypes, shapes and strides. Without outputs, they are those of infer().
  Kernel specialize(const detail::InputList& inputs, const detail::OutputList& outputs = {}) const;

  /// Compiles for every size of a range, or every pair from two, so that none stalls later.
  /// `operands_for` gives what specialize() would take for one of them.
  KernelRange specialize_range(SizeRange sizes,
                               const std::function<Operands(std::int64_t)>& operands_for) const;
  KernelRange specialize_range(SizeRange first_sizes, SizeRange second_sizes,
                               const std::function<Operands(std::int64_t, std::int64_t)>& operands_for) const;

  std::string explain(const detail::InputList& inputs, const detail::OutputList& outputs = {}) const {
    return specialize(inputs, outputs).explain();
  }

 private:
  friend struct FunctionAccess;

  Tensor call_for_one(std::span<const detail::InputRef> inputs) const;

  std::shared_ptr<const runtime::Definition> definition_;
  std::shared_ptr<const runtime::Source> source_;  // null if its operators have no places
  std::shared_ptr<const api::Weights> weights_;    // null unless it was loaded
};

namespace detail {

// The function under the rules of a Python library: "numpy", or the name of PyTorch's default dtype.
// With it the shapejit command repeats a call that Python made.
SHAPEJIT_API Function promoting_as(const Function& function, std::string_view rules);

}  // namespace detail
}  // namespace shapejit
