#pragma once

#include <shapejit/operand.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>

#include "api/internal.hpp"
#include "ir/dtypes.hpp"
#include "runtime/cache/call_table.hpp"
#include "runtime/definition.hpp"

// How api/dispatch.hpp reads the operands of the C++ interface.

namespace shapejit {
namespace detail {

template <class T>
concept AnyInput = std::same_as<T, Input> || std::same_as<T, InputRef>;
template <class T>
concept AnyOutput = std::same_as<T, Output> || std::same_as<T, OutputRef>;

inline constexpr std::uint64_t kViewKind = ~std::uint64_t{0};

// Null for a number.
template <AnyInput In>
[[gnu::always_inline]] inline const View* described_view(const In& input) {
  if (input.view() != nullptr) [[likely]]
    return input.view();
  return input.packed() != nullptr ? &PackedAccess::view(*input.packed()) : nullptr;
}

template <AnyInput In>
inline std::uint32_t format_code(const In& input) {
  return input.packed() != nullptr ? PackedAccess::format_code(*input.packed()) : 0;
}

[[gnu::always_inline]] inline runtime::RawOperand raw_view(const View& view, std::uint64_t kind) {
  return {(view.rank() << 8U) | static_cast<std::uint64_t>(view.dtype()), kind, view.rank(),
          view.shape().data(), view.strides().data()};
}

template <AnyInput In>
[[gnu::always_inline]] inline runtime::RawOperand raw_operand(const In& input) {
  if (input.view() != nullptr) return raw_view(*input.view(), kViewKind);
  if (const Packed* packed = input.packed())
    return raw_view(PackedAccess::view(*packed), kViewKind - PackedAccess::format_code(*packed));
  return {static_cast<std::uint64_t>(input.scalar().dtype()), kViewKind, 0, nullptr, nullptr};
}

template <AnyOutput Out>
[[gnu::always_inline]] inline runtime::RawOperand raw_operand(const Out& output) {
  return raw_view(output.view(), kViewKind - (output.view().writable() ? 1 : 0));
}

template <AnyInput In>
inline ops::Layout layout_of(const In& input, const runtime::Definition& definition, std::size_t operand) {
  const View* const view = described_view(input);
  if (view == nullptr) return {.dtype = input.scalar().dtype()};
  if (!view->defined()) definition.refuse(operand, "has not been assigned");
  if (!is_known(view->dtype())) definition.refuse(operand, "has a value for its dtype that is no DType");
  return {view->dtype(), view->shape(), view->strides()};
}

template <AnyOutput Out>
inline ops::Layout layout_of(const Out& output, const runtime::Definition& definition, std::size_t operand) {
  const ops::Layout layout = layout_of(InputRef(output.view()), definition, operand);
  if (!output.view().writable()) {
    definition.refuse(operand, fmt::format("({}) is a View of const data, which cannot be written",
                                           runtime::layout_text(layout)));
  }
  return layout;
}

template <AnyInput In>
[[gnu::always_inline]] inline void* address_of(const In& input) {
  const View* const view = described_view(input);
  return view != nullptr ? view->data() : const_cast<void*>(input.scalar().data());
}

template <AnyOutput Out>
[[gnu::always_inline]] inline void* address_of(const Out& output) {
  return output.view().data();
}

}  // namespace detail

// Input and Output find them here.
using detail::address_of;
using detail::described_view;
using detail::format_code;
using detail::layout_of;
using detail::raw_operand;

inline void* address_of(const View& view) { return view.data(); }

}  // namespace shapejit
