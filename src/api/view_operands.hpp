#pragma once

#include <shapejit/operand.hpp>

#include <cstddef>
#include <cstdint>

#include "runtime/call_table.hpp"
#include "runtime/definition.hpp"

// How api/dispatch.hpp reads the operands of the C++ interface.

namespace shapejit {

// The top bit sets these formats apart from those of the C interface.
inline std::uint64_t operand_format(DType dtype, std::size_t rank, bool is_const_output = false) {
  return (std::uint64_t{1} << 63U) | (rank << 16U) | (is_const_output ? 0x100U : 0U) |
         static_cast<std::uint64_t>(dtype);
}

inline runtime::RawOperand raw_operand(const Input& input) {
  const View* const view = input.view();
  if (view == nullptr) return {operand_format(input.scalar().dtype(), 0), 0, nullptr, nullptr};
  return {operand_format(view->dtype(), view->rank()), view->rank(), view->shape().data(),
          view->strides().data()};
}

inline runtime::RawOperand raw_operand(const Output& output) {
  const View& view = output.view();
  return {operand_format(view.dtype(), view.rank(), !view.writable()), view.rank(), view.shape().data(),
          view.strides().data()};
}

inline ops::Layout layout_of(const Input& input, const runtime::Definition& definition, std::size_t operand) {
  const View* const view = input.view();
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
  return input.view() != nullptr ? input.view()->data() : const_cast<void*>(input.scalar().data());
}

inline void* address_of(const Output& output) { return output.view().data(); }

inline void* address_of(const View& view) { return view.data(); }

}  // namespace shapejit
