// Aligning by hand keeps malloc's reuse of a block that was just freed, which aligned_alloc loses.
#include "aligned_blocks.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace shapejit::python {
namespace {

constexpr std::size_t kLineBytes = 64;
constexpr std::size_t kPageBytes = 4096;
// From this size on, NumPy too asks for huge pages, which make the first touch several times cheaper.
constexpr std::size_t kHugeBlockBytes = 4 << 20;

// Lies just before its block.
struct BlockHeader {
  void* allocation;
  std::size_t bytes;
};

BlockHeader& header_of(void* block) { return static_cast<BlockHeader*>(block)[-1]; }

std::byte* align_up(std::byte* address, std::size_t alignment) {
  return address + (-std::bit_cast<std::uintptr_t>(address) % alignment);
}

}  // namespace

void* allocate_block(std::size_t bytes) {
  auto* const allocation = static_cast<std::byte*>(std::malloc(sizeof(BlockHeader) + kLineBytes + bytes));
  if (allocation == nullptr) return nullptr;
  std::byte* const block = align_up(allocation + sizeof(BlockHeader), kLineBytes);
  header_of(block) = {allocation, bytes};
  if (bytes >= kHugeBlockBytes) madvise(align_up(block, kPageBytes), bytes - kPageBytes, MADV_HUGEPAGE);
  return block;
}

void* allocate_zeroed_block(std::size_t bytes) {
  void* const block = allocate_block(bytes);
  return block != nullptr ? std::memset(block, 0, bytes) : nullptr;
}

void* resize_block(void* block, std::size_t bytes) {
  void* const resized = allocate_block(bytes);
  if (resized == nullptr || block == nullptr) return resized;
  std::memcpy(resized, block, std::min(bytes, header_of(block).bytes));
  free_block(block);
  return resized;
}

void free_block(void* block) {
  if (block != nullptr) std::free(header_of(block).allocation);
}

}  // namespace shapejit::python
