#include "runtime/scratch_shelf.hpp"

#include <shapejit/error.hpp>

#include <sys/mman.h>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace shapejit::runtime {
namespace {

constexpr std::size_t kShelfRows = 256;
constexpr std::size_t kShelfDepths = 8;  // a row fills one cache line

// Packed panels of this size must spread evenly over L2, which scattered 4 KB pages do not.
constexpr std::size_t kHugeFromBytes = std::size_t{256} << 10U;
// A larger block goes back to the system when its call ends.
constexpr std::size_t kLargestKeptBytes = std::size_t{64} << 20U;

// Holds one block or none. A block's address and size share a word, so that both change at once.
class ShelfSlot {
 public:
  std::size_t bytes() const { return unpack(word_.load(std::memory_order_relaxed)).bytes; }
  ScratchBlock exchange(ScratchBlock block) { return unpack(word_.exchange(pack(block))); }

 private:
  // Addresses have 47 bits, of which the low 12 are zero here.
  static constexpr unsigned kPageNumberBits = 40;

  static std::uint64_t pack(ScratchBlock block) {
    const std::uint64_t first_page = std::bit_cast<std::uintptr_t>(block.data) / kScratchPageBytes;
    return first_page | (whole_pages(block.bytes) / kScratchPageBytes << kPageNumberBits);
  }

  static ScratchBlock unpack(std::uint64_t word) {
    const std::uint64_t first_page = word % (std::uint64_t{1} << kPageNumberBits);
    return {std::bit_cast<std::byte*>(first_page * kScratchPageBytes),
            (word >> kPageNumberBits) * kScratchPageBytes};
  }

  std::atomic<std::uint64_t> word_{0};
};

alignas(64) constinit std::array<std::array<ShelfSlot, kShelfDepths>, kShelfRows> shelf;
// Signed, since a block may be taken before the thread that left it has counted it.
alignas(64) constinit std::atomic<std::int64_t> shelved_bytes{0};

ShelfSlot& slot_at(std::size_t row, std::size_t depth) {
  return shelf[row % kShelfRows][depth % kShelfDepths];
}

ScratchBlock exchange_block(ShelfSlot& slot, ScratchBlock block) {
  const ScratchBlock old = slot.exchange(block);
  shelved_bytes += static_cast<std::int64_t>(whole_pages(block.bytes)) - static_cast<std::int64_t>(old.bytes);
  return old;
}

void free_slot(ShelfSlot& slot) {
  if (slot.bytes() != 0) unmap_block(exchange_block(slot, {}));
}

bool shelf_is_over_budget() { return shelved_bytes > static_cast<std::int64_t>(kShelfBudgetBytes); }

std::byte* try_map(std::size_t bytes) {
  void* const mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mapping != MAP_FAILED ? static_cast<std::byte*>(mapping) : nullptr;
}

// For a multiple of kHugePageBytes. The block is empty if there is no room.
ScratchBlock try_map_huge_pages(std::size_t bytes) {
  std::byte* const mapping = try_map(bytes + kHugePageBytes);
  if (mapping == nullptr) return {};
  const std::size_t lead = -std::bit_cast<std::uintptr_t>(mapping) % kHugePageBytes;
  unmap_block({mapping, lead});
  unmap_block({mapping + lead + bytes, kHugePageBytes - lead});
  madvise(mapping + lead, bytes, MADV_HUGEPAGE);
  return {mapping + lead, bytes};
}

// Sizes that are kept double, so that a series of growing calls maps few blocks.
ScratchBlock map_block_for(std::size_t bytes) {
  if (bytes < kHugeFromBytes) return map_block(std::bit_ceil(bytes));
  const ScratchBlock huge =
      try_map_huge_pages(bytes > kLargestKeptBytes ? bytes + (-bytes % kHugePageBytes)
                                                   : std::bit_ceil(std::max(bytes, kHugePageBytes)));
  if (huge.data != nullptr) return huge;
  free_idle_scratch();
  return map_block(bytes);
}

}  // namespace

ScratchBlock map_block(std::size_t bytes) {
  std::byte* const data = try_map(bytes);
  if (data == nullptr) throw Error(fmt::format("out of memory: this call needs {} bytes of scratch", bytes));
  return {data, bytes};
}

void unmap_block(ScratchBlock block) {
  if (block.bytes != 0) munmap(block.data, block.bytes);
}

ScratchBlock take_from_shelf(ShelfPlace place, std::size_t bytes) {
  if (bytes > kLargestKeptBytes) return map_block_for(bytes);
  // The thread's own block goes if it is too small. Another's goes only if it changed after we looked.
  for (std::size_t i = 0; i < kShelfRows; ++i) {
    ShelfSlot& slot = slot_at(place.row + i, place.depth);
    if (i != 0 && slot.bytes() < bytes) continue;
    const ScratchBlock block = exchange_block(slot, {});
    if (block.bytes >= bytes) return block;
    unmap_block(block);
  }
  return map_block_for(bytes);
}

void return_to_shelf(ShelfPlace place, ScratchBlock block) {
  if (block.bytes > kLargestKeptBytes) return unmap_block(block);
  // What a thread of the same row has left here moves on to the next.
  for (std::size_t i = 0; i < kShelfRows && block.data != nullptr; ++i)
    block = exchange_block(slot_at(place.row + i, place.depth), block);
  unmap_block(block);
  // The thread's own row goes last.
  for (std::size_t i = 1; i <= kShelfRows && shelf_is_over_budget(); ++i) {
    for (std::size_t depth = 0; depth < kShelfDepths && shelf_is_over_budget(); ++depth)
      free_slot(slot_at(place.row + i, depth));
  }
}

void free_shelf_row(std::size_t row) { std::ranges::for_each(shelf[row % kShelfRows], free_slot); }

void free_idle_scratch() {
  for (std::size_t row = 0; row < kShelfRows; ++row) free_shelf_row(row);
}

}  // namespace shapejit::runtime
