#include "runtime/pages.hpp"

#include <shapejit/error.hpp>

#include <sys/mman.h>

#include <fmt/format.h>

namespace shapejit::runtime {
namespace {

std::byte* try_map(std::size_t bytes) {
  void* const mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mapping != MAP_FAILED ? static_cast<std::byte*>(mapping) : nullptr;
}

}  // namespace

PageBlock try_map_huge_pages(std::size_t bytes) {
  std::byte* const mapping = try_map(bytes + kHugePageBytes);
  if (mapping == nullptr) return {};
  const std::size_t lead = -std::bit_cast<std::uintptr_t>(mapping) % kHugePageBytes;
  unmap_block({mapping, lead});
  unmap_block({mapping + lead + bytes, kHugePageBytes - lead});
  madvise(mapping + lead, bytes, MADV_HUGEPAGE);
  return {mapping + lead, bytes};
}

PageBlock map_block(std::size_t bytes) {
  std::byte* const data = try_map(bytes);
  if (data == nullptr) throw Error(fmt::format("out of memory: this call needs {} bytes of scratch", bytes));
  return {data, bytes};
}

void unmap_block(PageBlock block) {
  if (block.bytes != 0) munmap(block.data, block.bytes);
}

// Unmapping alone leaves a huge page whole until memory runs short. This advice splits it at once.
void unmap_part_of_huge_pages(PageBlock block) {
  madvise(block.data, block.bytes, MADV_FREE);
  unmap_block(block);
}

}  // namespace shapejit::runtime
