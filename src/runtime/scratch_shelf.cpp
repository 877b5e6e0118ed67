#include "runtime/scratch_shelf.hpp"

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
// Enough for a model's temporaries at a large batch. A larger block goes back to the system when its call
// ends.
constexpr std::size_t kLargestKeptBytes = std::size_t{128} << 20U;

alignas(64) constinit std::array<std::array<BlockSlot, kShelfDepths>, kShelfRows> shelf;
// Signed, since a block may be taken before the thread that left it has counted it.
alignas(64) constinit std::atomic<std::int64_t> shelved_bytes{0};

BlockSlot& slot_at(std::size_t row, std::size_t depth) {
  return shelf[row % kShelfRows][depth % kShelfDepths];
}

PageBlock exchange_block(BlockSlot& slot, PageBlock block) {
  const PageBlock old = slot.exchange(block);
  shelved_bytes += static_cast<std::int64_t>(whole_pages(block.bytes)) - static_cast<std::int64_t>(old.bytes);
  return old;
}

void free_slot(BlockSlot& slot) {
  if (slot.bytes() != 0) unmap_block(exchange_block(slot, {}));
}

bool shelf_is_over_budget() { return shelved_bytes > static_cast<std::int64_t>(kShelfBudgetBytes); }

// Sizes that are kept double, so that a series of growing calls maps few blocks.
PageBlock map_block_for(std::size_t bytes) {
  if (bytes < kHugeFromBytes) return map_block(std::bit_ceil(bytes));
  const PageBlock huge =
      try_map_huge_pages(bytes > kLargestKeptBytes ? bytes + (-bytes % kHugePageBytes)
                                                   : std::bit_ceil(std::max(bytes, kHugePageBytes)));
  if (huge.data != nullptr) return huge;
  free_idle_scratch();
  return map_block(bytes);
}

}  // namespace

PageBlock take_from_shelf(ShelfPlace place, std::size_t bytes) {
  if (bytes > kLargestKeptBytes) return map_block_for(bytes);
  // The thread's own block goes if it is too small. Another's goes only if it changed after we looked.
  for (std::size_t i = 0; i < kShelfRows; ++i) {
    BlockSlot& slot = slot_at(place.row + i, place.depth);
    if (i != 0 && slot.bytes() < bytes) continue;
    const PageBlock block = exchange_block(slot, {});
    if (block.bytes >= bytes) return block;
    unmap_block(block);
  }
  return map_block_for(bytes);
}

void return_to_shelf(ShelfPlace place, PageBlock block) {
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
