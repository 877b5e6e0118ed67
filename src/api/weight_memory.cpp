#include "api/weight_memory.hpp"

#include <shapejit/tensor.hpp>

#include <memory>

#include "api/internal.hpp"
#include "runtime/pages.hpp"

namespace shapejit::api {
namespace {

// Whole pages waste at most an eighth of this.
constexpr double kLeastSharingBytes = 32 << 10;
// A block that is mapped for sharing holds at least eight weights.
constexpr std::size_t kSharedBlockBytes = 8 * runtime::kHugeTensorBytes;

// What is left of the latest block. A thread that finds it taken maps another.
constinit runtime::BlockSlot spare_pages;

// Empty if there is no room.
runtime::PageBlock take_shared_pages(std::size_t bytes) {
  runtime::PageBlock spare = spare_pages.exchange({});
  if (spare.bytes < bytes) {
    runtime::unmap_block(spare);
    spare = runtime::try_map_huge_pages(kSharedBlockBytes);
    if (spare.data == nullptr) return {};
  }
  runtime::unmap_block(spare_pages.exchange({spare.data + bytes, spare.bytes - bytes}));
  return {spare.data, bytes};
}

}  // namespace

View weight_memory(DType dtype, const Dims& shape) {
  double bytes = size_of(dtype);
  for (const std::int64_t extent : shape) bytes *= static_cast<double>(extent);
  if (bytes < kLeastSharingBytes || bytes >= runtime::kHugeTensorBytes) return Tensor(dtype, shape);
  const runtime::PageBlock pages = take_shared_pages(runtime::whole_pages(static_cast<std::size_t>(bytes)));
  if (pages.data == nullptr) return Tensor(dtype, shape);
  return ViewAccess::owning({pages.data, [pages](void*) { runtime::unmap_part_of_huge_pages(pages); }}, dtype,
                            shape);
}

}  // namespace shapejit::api
