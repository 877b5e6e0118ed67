#include <shapejit/tensor.hpp>

#include <sys/mman.h>

#include <bit>
#include <cstddef>
#include <new>

#include "ir/dtypes.hpp"
#include "runtime/pages.hpp"
#include "runtime/safety/footprint.hpp"

namespace shapejit {
namespace {

constexpr std::size_t kTensorAlignment = 64;

}  // namespace

Tensor::Tensor(DType dtype, const Dims& shape) : View(nullptr, dtype, shape) { allocate(); }

Tensor::Tensor(DType dtype, const Dims& shape, const Dims& strides) : View(nullptr, dtype, shape, strides) {
  allocate();
}

void Tensor::allocate() {
  if (!is_known(dtype_)) throw Error("Tensor: the value given for its dtype is no DType");
  const ops::Layout layout{dtype_, shape_, strides_};
  if (const char* const fault = runtime::find_fault(layout))
    throw Error(fmt::format("Tensor: {} {}", runtime::layout_text(layout), fault));
  const runtime::Span span = runtime::span_of(layout);
  if (span.begin < 0)
    throw Error(fmt::format("Tensor: {} has a negative stride", runtime::layout_text(layout)));

  // Aligning by hand lets the elements share one ordinary allocation with their reference count.
  const auto bytes = static_cast<std::size_t>(span.end);
  const std::size_t alignment =
      bytes >= runtime::kHugeTensorBytes ? runtime::kHugePageBytes : kTensorAlignment;
  try {
    buffer_ = std::make_shared_for_overwrite<std::byte[]>(bytes + alignment);
  } catch (const std::bad_alloc&) {
    throw Error("Tensor: out of memory for " + runtime::layout_text(layout));
  }
  auto* const block = static_cast<std::byte*>(buffer_.get());
  const auto address = std::bit_cast<std::uintptr_t>(block);
  data_ = block + (-address & (alignment - 1));
  if (bytes >= runtime::kHugeTensorBytes) madvise(data_, bytes, MADV_HUGEPAGE);
}

}  // namespace shapejit
