#include "code/code_heap.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <iterator>
#include <new>
#include <utility>

namespace shapejit::code {
namespace {

// A slab takes at most two mappings, so 256 MB of code takes at most about 500 of a process's 65,530.
constexpr std::size_t kSlabPages = 256;
// Pages made writable and resident at once. More would amortize the two system calls better, but would stall
// the compilation that has to make them.
constexpr std::size_t kRunPages = 16;
// Each kernel starts this many cache lines later in its page than the one before. If all started at offset 0,
// they would compete for the same few sets of the instruction cache.
constexpr std::size_t kStaggerLines = 11;
constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older C libraries do not name

std::uint8_t* first_page_of(std::span<const std::uint8_t> code) {
  const auto address = std::bit_cast<std::uintptr_t>(code.data());
  return std::bit_cast<std::uint8_t*>(address - (address % CodeHeap::kPageBytes));
}

bool protect(std::uint8_t* first, std::size_t pages, int access) {
  return mprotect(first, pages * CodeHeap::kPageBytes, PROT_READ | access) == 0;
}

}  // namespace

CodeHeap::~CodeHeap() {
  for (const auto& [base, slab] : slabs_) munmap(base, slab.is_taken.size() * kPageBytes);
}

std::span<const std::uint8_t> CodeHeap::place(std::span<const std::uint8_t> bytes) {
  if (is_denied_) return {};
  const std::size_t pages = pages_for(bytes.size());
  if (run_pages_ < pages) {
    close_run();
    open_run(pages);
  }
  const std::size_t spare_lines = ((pages * kPageBytes) - bytes.size()) / kAlignment;
  std::uint8_t* const code = run_ + (placed_++ * kStaggerLines % (spare_lines + 1) * kAlignment);
  std::memcpy(code, bytes.data(), bytes.size());
  if (!protect(run_, pages, PROT_EXEC)) {
    if (errno == ENOMEM) throw std::bad_alloc();
    is_denied_ = true;
    return {};
  }
  run_ += pages * kPageBytes;
  run_pages_ -= pages;
  return {code, bytes.size()};
}

void CodeHeap::release(std::span<const std::uint8_t> code) {
  free_pages(first_page_of(code), pages_for(code.size()));
}

void CodeHeap::retire(std::span<const std::uint8_t> code) {
  madvise(first_page_of(code), pages_for(code.size()) * kPageBytes, MADV_DONTNEED);
}

void CodeHeap::open_run(std::size_t pages) {
  for (auto& [base, slab] : slabs_) {
    if (slab.free_pages >= pages && open_run_in(base, slab, pages)) return;
  }
  const std::size_t slab_pages = std::max(pages, kSlabPages);
  // The slab's entry is allocated before its mapping, so that running out of memory leaks no mapping.
  std::map<std::uint8_t*, Slab> fresh{{nullptr, {std::vector<bool>(slab_pages), slab_pages}}};
  void* const mapping =
      mmap(nullptr, slab_pages * kPageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  auto record = fresh.extract(nullptr);
  record.key() = static_cast<std::uint8_t*>(mapping);
  auto& [base, slab] = *slabs_.insert(std::move(record)).position;
  open_run_in(base, slab, pages);
}

// Takes the start of the slab's first gap of at least `pages`.
bool CodeHeap::open_run_in(std::uint8_t* base, Slab& slab, std::size_t pages) {
  const auto first = std::search_n(slab.is_taken.begin(), slab.is_taken.end(), pages, false);
  if (first == slab.is_taken.end()) return false;
  const auto gap = static_cast<std::size_t>(std::find(first, slab.is_taken.end(), true) - first);
  const std::size_t length = std::min(gap, std::max(pages, kRunPages));
  std::uint8_t* const run = base + (static_cast<std::size_t>(first - slab.is_taken.begin()) * kPageBytes);

  if (!protect(run, length, PROT_WRITE)) throw std::bad_alloc();
  madvise(run, length * kPageBytes, kPopulateWrite);  // where it fails, the pages fault in one by one
  std::fill_n(first, length, true);
  slab.free_pages -= length;
  run_ = run;
  run_pages_ = length;
  return true;
}

void CodeHeap::close_run() {
  if (run_pages_ == 0) return;
  protect(run_, run_pages_, PROT_EXEC);  // to join its neighbours' mapping
  free_pages(run_, std::exchange(run_pages_, 0));
}

void CodeHeap::free_pages(std::uint8_t* first, std::size_t pages) {
  const auto found = std::prev(slabs_.upper_bound(first));
  auto& [base, slab] = *found;
  std::fill_n(slab.is_taken.begin() + ((first - base) / std::ptrdiff_t{kPageBytes}), pages, false);
  slab.free_pages += pages;
  if (slab.free_pages == slab.is_taken.size()) {
    munmap(base, slab.free_pages * kPageBytes);
    slabs_.erase(found);
  }
}

}  // namespace shapejit::code
