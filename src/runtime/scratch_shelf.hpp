#pragma once

#include <cstddef>

#include "runtime/pages.hpp"

// The process keeps the large blocks of scratch that no call is using on one shelf, within one budget. Any
// thread may take or free any of them, so an idle thread pins none. Nothing here takes a lock.

namespace shapejit::runtime {

// Two of the largest blocks, for a call's copies and its temporaries, and some scratch for its stages.
inline constexpr std::size_t kShelfBudgetBytes = std::size_t{160} << 20U;

// Where a thread leaves a block and looks first, so that it gets the one that its caches hold.
struct ShelfPlace {
  std::size_t row = 0;    // the thread's; threads may share one
  std::size_t depth = 0;  // how many other blocks it holds
};

// A block of at least `bytes`, which is new if the shelf has none. Throws Error if there is no room.
PageBlock take_from_shelf(ShelfPlace place, std::size_t bytes);
void return_to_shelf(ShelfPlace place, PageBlock block);

void free_shelf_row(std::size_t row);
void free_idle_scratch();

}  // namespace shapejit::runtime
