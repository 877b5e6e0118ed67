#include "api/array_argument.hpp"

#include <shapejit/operand.hpp>
#include <shapejit/tensor.hpp>

#include <bit>
#include <cstdint>

#include "ir/dtypes.hpp"
#include "runtime/safety/footprint.hpp"

namespace shapejit::api {

ArrayArgument::ArrayArgument(std::string_view operation, std::string_view name, const View& view)
    : operation_(operation), name_(name), view_(view) {
  if (!view.defined()) throw Error(fmt::format("{}: {} has not been given", operation, name));
  if (!is_known(view.dtype()))
    throw Error(fmt::format("{}: the value given for the dtype of {} is no DType", operation, name));
  if (const char* const fault = runtime::find_fault({view.dtype(), view.shape(), view.strides()}))
    refuse(fmt::format("it {}", fault));
  if (view.data() == nullptr && view.numel() != 0) refuse("it has null data");
}

void ArrayArgument::refuse(const std::string& reason) const {
  throw Error(fmt::format("{}: {} is {}{}; {}", operation_, name_, view_.dtype(), view_.shape(), reason));
}

View ArrayArgument::dense(DType dtype) const {
  const bool is_aligned = std::bit_cast<std::uintptr_t>(view_.data()) % size_of(dtype) == 0;
  if (view_.dtype() == dtype && is_aligned && runtime::is_row_major({dtype, view_.shape(), view_.strides()}))
    return view_;
  return Tensor(dtype, view_.shape()).copy_(view_);
}

}  // namespace shapejit::api
