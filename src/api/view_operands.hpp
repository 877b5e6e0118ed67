#pragma once

#include <shapejit/operand.hpp>

#include <cstddef>
#include <cstdint>

#include "api/packed_access.hpp"
#include "runtime/call_table.hpp"
#include "runtime/definition.hpp"

// How api/dispatch.hpp reads the operands of the C++ interface.

namespace shapejit {

inline constexpr std::uint64_t kViewKind = ~std::uint64_t{0};

// Null for a number.
inline const View* described_view(const Input& input) {
  if (input.view() != nullptr) [[likely]]
    return input.view();
  return input.packed() != nullptr ? &PackedAccess::view(*input.packed()) : nullptr;
}

inline plan::PanelFormat panels_of(const Input& input) {
  return plan::PanelFormat::from_code(input.packed() != nullptr ? PackedAccess::format_code(*input.packed())
                                                                : 0);
}

inline runtime::RawOperand raw_view(const View& view, std::uint64_t kind) {
  return {(view.rank() << 8U) | static_cast<std::uint64_t>(view.dtype()), kind, view.rank(),
          view.shape().data(), view.strides().data()};
}

inline runtime::RawOperand raw_operand(const Input& input) {
  if (input.view() != nullptr) return raw_view(*input.view(), kViewKind);
  if (const Packed* packed = input.packed())
    return raw_view(PackedAccess::view(*packed), kViewKind - PackedAccess::format_code(*packed));
  return {static_cast<std::uint64_t>(input.scalar().dtype()), kViewKind, 0, nullptr, nullptr};
}

inline runtime::RawOperand raw_operand(const Output& output) {
  return raw_view(output.view(), kViewKind - (output.view().writable() ? 1 : 0));
}

inline ops::Layout layout_of(const Input& input, const runtime::Definition& definition, std::size_t operand) {
  const View* const view = described_view(input);
  if (view == nullptr) return {.dtype = input.scalar().dtype()};
  if (view->dtype() > DType::kF64) definition.refuse(operand, "has a value for its dtype that is no DType");
  return {view->dtype(), view->shape(), view->strides()};
}

inline ops::Layout layout_of(const Output& output, const runtime::Definition& definition,
                             std::size_t operand) {
  const ops::Layout layout = layout_of(Input(output.view()), definition, operand);
  if (!output.view().writable()) {
    definition.refuse(
        operand, "(" + runtime::layout_text(layout) + ") is a View of const data, which cannot be written");
  }
  return layout;
}

inline void* address_of(const Input& input) {
  const View* const view = described_view(input);
  return view != nullptr ? view->data() : const_cast<void*>(input.scalar().data());
}

inline void* address_of(const Output& output) { return output.view().data(); }

inline void* address_of(const View& view) { return view.data(); }

}  // namespace shapejit
