#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

// Memory straight from the system.

namespace shapejit::runtime {

inline constexpr std::size_t kPageBytes = 4096;
inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20U;
// From this size on, faulting in 4 KB pages takes longer than most kernels that fill them.
inline constexpr std::size_t kHugeTensorBytes = std::size_t{4} << 20U;

// Address space whose pages cost nothing until they are touched.
struct PageBlock {
  std::byte* data = nullptr;
  std::size_t bytes = 0;
};

inline std::size_t whole_pages(std::size_t bytes) { return bytes + (-bytes % kPageBytes); }

// Throws Error if there is no room.
PageBlock map_block(std::size_t bytes);
// For a multiple of kHugePageBytes. The block is empty if there is no room.
PageBlock try_map_huge_pages(std::size_t bytes);
void unmap_block(PageBlock block);
// For a block whose first and last huge pages hold other data too.
void unmap_part_of_huge_pages(PageBlock block);

// Holds one block or none. A block's address and size share a word, so that both change at once.
class BlockSlot {
 public:
  std::size_t bytes() const { return unpack(word_.load(std::memory_order_relaxed)).bytes; }
  PageBlock exchange(PageBlock block) { return unpack(word_.exchange(pack(block))); }

 private:
  // Addresses have 47 bits, of which the low 12 are zero here.
  static constexpr unsigned kPageNumberBits = 40;

  static std::uint64_t pack(PageBlock block) {
    const std::uint64_t first_page = std::bit_cast<std::uintptr_t>(block.data) / kPageBytes;
    return first_page | (whole_pages(block.bytes) / kPageBytes << kPageNumberBits);
  }

  static PageBlock unpack(std::uint64_t word) {
    const std::uint64_t first_page = word % (std::uint64_t{1} << kPageNumberBits);
    return {std::bit_cast<std::byte*>(first_page * kPageBytes), (word >> kPageNumberBits) * kPageBytes};
  }

  std::atomic<std::uint64_t> word_{0};
};

}  // namespace shapejit::runtime
