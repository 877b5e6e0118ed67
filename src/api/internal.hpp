#pragma once

#include <shapejit/detail/apply.hpp>
#include <shapejit/function.hpp>

#include <cstdint>
#include <string>
#include <utility>

#include "formats/format.hpp"
#include "runtime/definition.hpp"
#include "runtime/plan_range.hpp"
#include "runtime/source.hpp"

// The library's own access to the private parts of its public classes.
namespace shapejit {

// Throws "mT: self is f32[3]; <reason>".
[[noreturn]] void refuse_view(std::string_view operation, const View& view, const std::string& reason);
// Throws for a View that has not been assigned, or whose dtype or layout is wrong in itself.
void require_sound(std::string_view operation, const View& view);

struct ViewAccess {
  // Row-major elements in memory that it keeps alive.
  static View owning(std::shared_ptr<void> buffer, DType dtype, const Dims& shape) {
    View view(buffer.get(), dtype, shape);
    view.buffer_ = std::move(buffer);
    return view;
  }
  // The memory of `whole` in another layout, from `offset` elements on. It shares the buffer.
  static View part_of(const View& whole, std::int64_t offset, const Dims& shape, const Dims& strides) {
    View part = whole;
    if (whole.data_ != nullptr)
      part.data_ = static_cast<char*>(whole.data_) + (offset * size_of(whole.dtype_));
    part.shape_ = shape;
    part.strides_ = strides;
    return part;
  }
  // The same for a layout that only describes what the memory holds in another way.
  static View standing_for(const View& memory, DType dtype, const Dims& shape, const Dims& strides) {
    View view = part_of(memory, 0, shape, strides);
    view.dtype_ = dtype;
    return view;
  }
};

struct PackedAccess {
  static Packed make(const View& view, formats::Format format) { return {view, format.code()}; }

  // With the strides of Format::unpacked_strides, which do not find its elements.
  static const View& view(const Packed& packed) { return packed.view_; }
  static std::uint32_t format_code(const Packed& packed) { return packed.format_; }
  static formats::Format format(const Packed& packed) {
    return formats::Format::from_code(packed.format_).value();
  }
};

struct FunctionAccess {
  static Function make(std::shared_ptr<const runtime::Definition> definition,
                       std::shared_ptr<const runtime::Source> source,
                       std::shared_ptr<const api::Weights> weights = nullptr) {
    Function function;
    function.weights_ = std::move(weights);
    function.definition_ = std::move(definition);
    function.source_ = std::move(source);
    return function;
  }
  // Functions of equal graphs share their plans. Finding that out takes a lock, so keep a Function that is
  // hot.
  static Function make(graph::Graph graph) {
    return make(runtime::Definition::intern(std::move(graph)), nullptr);
  }

  static const runtime::Definition& definition(const Function& function) {
    if (!function.defined()) [[unlikely]]
      refuse_unassigned();
    return *function.definition_;
  }
  static const std::shared_ptr<const runtime::Source>& source(const Function& function) {
    return function.source_;
  }
  static const std::shared_ptr<const api::Weights>& weights(const Function& function) {
    return function.weights_;
  }
  static const api::Weights& weights_of_model(const Function& function) {
    if (function.weights_ == nullptr) throw Error("this Function is no loaded model");
    return *function.weights_;
  }
  [[noreturn]] static void refuse_unassigned();

  // Calls of a function of one operator, on as many borrowed inputs as it takes.
  static Tensor call_for_one(const Function& function, std::span<const detail::InputRef> inputs) {
    return function.call_for_one(inputs);
  }
  static std::vector<Tensor> call_for_all(const Function& function, std::span<const detail::InputRef> inputs);
  static void call_into(const Function& function, std::span<const detail::InputRef> inputs,
                        std::span<const detail::OutputRef> outputs);
};

struct KernelAccess {
  static Kernel make(std::shared_ptr<const runtime::Plan> plan, const Function& function);
  static KernelRange make_range(const runtime::SizeGrid& grid,
                                std::span<const std::shared_ptr<const runtime::Plan>> plans,
                                const Function& function);
};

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

[[noreturn]] inline void refuse_number_in_list(std::string_view name) {
  throw Error(fmt::format("{}: the list must hold only tensors, not numbers", name));
}

inline void require_few_indices(std::string_view name, std::size_t count) {
  if (count > kMaxRank)
    throw Error(fmt::format("{}: indices has {} entries; the most is {}", name, count, kMaxRank));
}

}  // namespace shapejit
