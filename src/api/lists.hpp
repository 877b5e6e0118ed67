#pragma once

#include <shapejit/detail/list_ref.hpp>

#include <alloca.h>

#include <span>

namespace shapejit::api {

// Gives what use(span of the items) does, without allocating. The caller has checked that the list is within
// a function's limits, which holds the stack that this takes to 32 KB.
template <class Item, class Use>
[[gnu::noinline]] auto with_items(const detail::ListRef<Item>& list, const Use& use) {
  if (!list.needs_converting()) return use(std::span(list.data(), list.size()));
  auto* const items = static_cast<Item*>(alloca(list.size() * sizeof(Item)));
  list.copy_to(items);
  return use(std::span<const Item>(items, list.size()));
}

}  // namespace shapejit::api
