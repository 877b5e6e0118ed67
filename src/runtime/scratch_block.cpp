#include "runtime/scratch_block.hpp"

#include <shapejit/error.hpp>

#include <sys/mman.h>

#include <fmt/format.h>

#include <bit>
#include <cstdint>
#include <string>

namespace shapejit::runtime {
namespace {

std::byte* try_map(std::size_t bytes) {
  void* const mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mapping != MAP_FAILED ? static_cast<std::byte*>(mapping) : nullptr;
}

}  // namespace

ScratchBlock map_block(std::size_t bytes) {
  std::byte* const data = try_map(bytes);
  if (data == nullptr) throw Error(fmt::format("out of memory: this call needs {} bytes of scratch", bytes));
  return {data, bytes};
}

ScratchBlock try_map_huge_pages(std::size_t bytes) {
  std::byte* const mapping = try_map(bytes + kHugePageBytes);
  if (mapping == nullptr) return {};
  const std::size_t lead = -std::bit_cast<std::uintptr_t>(mapping) % kHugePageBytes;
  unmap_block({mapping, lead});
  unmap_block({mapping + lead + bytes, kHugePageBytes - lead});
  madvise(mapping + lead, bytes, MADV_HUGEPAGE);
  return {mapping + lead, bytes};
}

void unmap_block(ScratchBlock block) {
  if (block.bytes != 0) munmap(block.data, block.bytes);
}

}  // namespace shapejit::runtime
