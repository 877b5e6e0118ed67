#include <shapejit/tensor.hpp>

#include <sys/mman.h>

#include <bit>
#include <cstddef>
#include <cstdlib>
#include <string>

#include "runtime/footprint.hpp"

namespace shapejit {
namespace {

constexpr std::size_t kTensorAlignment = 64;
constexpr std::size_t kTensorPageBytes = 4096;
// From this size on, faulting in 4 KB pages takes longer than most kernels that fill them.
constexpr std::size_t kHugeTensorBytes = std::size_t{4} << 20U;

}  // namespace

Tensor::Tensor(DType dtype, const Dims& shape) : View(nullptr, dtype, shape) { allocate(); }

Tensor::Tensor(DType dtype, const Dims& shape, const Dims& strides) : View(nullptr, dtype, shape, strides) {
  allocate();
}

void Tensor::allocate() {
  if (dtype_ > DType::kF64) throw Error("Tensor: the value given for its dtype is no DType");
  const ops::Layout layout{dtype_, shape_, strides_};
  if (const char* const fault = runtime::find_fault(layout))
    throw Error("Tensor: " + runtime::layout_text(layout) + " " + fault);
  const runtime::Span span = runtime::span_of(layout);
  if (span.begin < 0) throw Error("Tensor: " + runtime::layout_text(layout) + " has a negative stride");

  // Aligning by hand keeps small tensors on malloc's fast path, which aligned_alloc leaves.
  const auto bytes = static_cast<std::size_t>(span.end);
  auto* const block = static_cast<std::byte*>(std::malloc(bytes + kTensorAlignment));
  if (block == nullptr) throw Error("Tensor: out of memory for " + runtime::layout_text(layout));
  buffer_ = std::shared_ptr<void>(block, std::free);
  const auto address = std::bit_cast<std::uintptr_t>(block);
  data_ = block + (-address % kTensorAlignment);
  if (bytes >= kHugeTensorBytes)
    madvise(block + (-address % kTensorPageBytes), bytes - kTensorPageBytes, MADV_HUGEPAGE);
}

}  // namespace shapejit
