#pragma once

#include <cstddef>

namespace shapejit::runtime {

inline constexpr std::size_t kScratchPageBytes = 4096;
inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20U;

// Address space whose pages cost nothing until they are touched.
struct ScratchBlock {
  std::byte* data = nullptr;
  std::size_t bytes = 0;
};

inline std::size_t whole_pages(std::size_t bytes) { return bytes + (-bytes % kScratchPageBytes); }

// Throws Error if there is no room.
ScratchBlock map_block(std::size_t bytes);
// For a multiple of kHugePageBytes. The block is empty if there is no room.
ScratchBlock try_map_huge_pages(std::size_t bytes);
void unmap_block(ScratchBlock block);

}  // namespace shapejit::runtime
