#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace shapejit::code {

// Executable memory. No page is ever writable and executable at once, and none is shared with a forked child.
//
// A page that holds running code cannot be made writable again, so each kernel gets whole pages. They come
// from a short run that was made writable and resident beforehand, which leaves one mprotect for each kernel.
// Freed pages stay executable until they are reused, so freeing never splits a mapping.
//
// One thread at a time may use a heap; any number may run its code.
class CodeHeap {
 public:
  static constexpr std::size_t kPageBytes = 4096;
  static constexpr std::size_t kAlignment = 64;

  CodeHeap() = default;
  ~CodeHeap();
  CodeHeap(const CodeHeap&) = delete;
  CodeHeap& operator=(const CodeHeap&) = delete;

  // An executable copy of `bytes`, which are not empty. The result is empty if the system forbids executable
  // memory. Running out of memory throws std::bad_alloc.
  std::span<const std::uint8_t> place(std::span<const std::uint8_t> bytes);
  void release(std::span<const std::uint8_t> code);
  // Gives the memory back, but keeps the addresses from ever holding other code.
  static void retire(std::span<const std::uint8_t> code);

  static std::size_t pages_for(std::size_t bytes) { return (bytes + kPageBytes - 1) / kPageBytes; }

 private:
  struct Slab {
    std::vector<bool> is_taken;  // for each page: it holds code, or is in the writable run
    std::size_t free_pages = 0;
  };

  void open_run(std::size_t pages);
  bool open_run_in(std::uint8_t* base, Slab& slab, std::size_t pages);
  void close_run();
  void free_pages(std::uint8_t* first, std::size_t pages);

  std::map<std::uint8_t*, Slab> slabs_;
  std::uint8_t* run_ = nullptr;  // the writable pages that the next kernels go to
  std::size_t run_pages_ = 0;
  std::size_t placed_ = 0;
  bool is_denied_ = false;  // once refused, it never asks again
};

}  // namespace shapejit::code
