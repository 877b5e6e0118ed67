#include "runtime/scratch.hpp"

#include <atomic>

#include "runtime/per_thread.hpp"
#include "runtime/scratch_shelf.hpp"

namespace shapejit::runtime {
namespace {

// Calls that need no more are too short to pay for the shelf's atomic operations.
constexpr std::size_t kOwnScratchBytes = std::size_t{64} << 10U;

constinit std::atomic<std::size_t> next_shelf_row{0};

}  // namespace

struct Scratch::Store {
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store() {
    free_shelf_row(place.row);
    unmap_block(own);
  }

  PageBlock own = map_block(kOwnScratchBytes);
  std::size_t used_bytes = 0;  // whole pages of it
  ShelfPlace place{.row = next_shelf_row++};
};

void Scratch::take_own(std::size_t bytes) {
  store_ = &PerThread<Store>::get();
  if (bytes <= kOwnScratchBytes - store_->used_bytes) {
    data_ = store_->own.data + store_->used_bytes;
    store_->used_bytes += whole_pages(bytes);
    return;
  }
  borrowed_ = take_from_shelf(store_->place, bytes);
  data_ = borrowed_.data;
  ++store_->place.depth;
}

void Scratch::return_own() {
  if (borrowed_.data == nullptr) {
    store_->used_bytes = static_cast<std::size_t>(data_ - store_->own.data);
    return;
  }
  --store_->place.depth;
  return_to_shelf(store_->place, borrowed_);
}

}  // namespace shapejit::runtime
