#include "runtime/scratch.hpp"

#include <shapejit/error.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/per_thread.hpp"

namespace shapejit::runtime {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20U;
constexpr std::size_t kSmallestBlockBytes = std::size_t{64} << 10U;
// Packed panels of this size must spread evenly over L2, which scattered 4 KB pages do not.
constexpr std::size_t kHugeFromBytes = std::size_t{256} << 10U;
// A larger block goes back to the system when its call ends, so that one huge call does not bloat a thread.
constexpr std::size_t kLargestKeptBytes = std::size_t{64} << 20U;

// Address space whose pages cost nothing until they are touched.
class ScratchBlock {
 public:
  ScratchBlock() = default;
  ScratchBlock(ScratchBlock&& other) noexcept
      : mapping_(other.mapping_), mapped_(other.mapped_), data_(other.data_), size_(other.size_) {
    other.mapping_ = nullptr;
  }
  ScratchBlock& operator=(ScratchBlock&&) = delete;
  ~ScratchBlock() { release(); }

  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }

  void grow(std::size_t bytes) {
    release();
    const bool kept = bytes <= kLargestKeptBytes;
    const bool huge = kept && bytes >= kHugeFromBytes;
    const std::size_t size =
        kept ? std::bit_ceil(std::max(bytes, huge ? kHugePageBytes : kSmallestBlockBytes)) : bytes;
    const std::size_t mapped = size + (huge ? kHugePageBytes : 0);
    void* const mapping = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) {
      throw Error("out of memory: this call needs " + std::to_string(bytes) + " bytes of scratch");
    }
    mapping_ = mapping;
    mapped_ = mapped;
    size_ = size;
    data_ = static_cast<std::byte*>(mapping);
    if (huge) {
      data_ += -std::bit_cast<std::uintptr_t>(mapping) % kHugePageBytes;
      madvise(data_, size, MADV_HUGEPAGE);
    }
  }

  void release() {
    if (mapping_ != nullptr) munmap(mapping_, mapped_);
    mapping_ = nullptr;
    size_ = 0;
  }

 private:
  void* mapping_ = nullptr;
  std::size_t mapped_ = 0;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

// One block for each depth of nesting, so that growing one never moves another.
struct ScratchStore {
  std::vector<ScratchBlock> blocks;
  std::size_t depth = 0;
};

}  // namespace

Scratch::Scratch(std::size_t bytes) {
  ScratchStore& store = PerThread<ScratchStore>::get();
  if (store.depth == store.blocks.size()) store.blocks.emplace_back();
  ScratchBlock& block = store.blocks[store.depth];
  if (block.size() < std::max<std::size_t>(bytes, 1)) block.grow(bytes);
  data_ = block.data();
  ++store.depth;
}

Scratch::~Scratch() {
  ScratchStore& store = PerThread<ScratchStore>::get();
  ScratchBlock& block = store.blocks[--store.depth];
  if (block.size() > kLargestKeptBytes) block.release();
}

}  // namespace shapejit::runtime
