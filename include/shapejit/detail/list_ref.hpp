#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <type_traits>

namespace shapejit::detail {

// A range that holds its items, so that they can be borrowed. One that makes them as it goes does not.
template <class Range, class Item>
concept ListOf = requires(const Range& range) {
  std::size(range);
  requires std::is_lvalue_reference_v<decltype(*std::begin(range))>;
  requires std::is_class_v<std::remove_reference_t<decltype(*std::begin(range))>>;
  { *std::begin(range) } -> std::convertible_to<Item>;
};

// A parameter that takes items in braces, or any container of what converts to them. It only points to them.
template <class Item>
class ListRef {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  ListRef() = default;
  ListRef(std::initializer_list<Item> items) : source_(std::data(items)), size_(items.size()) {}
  template <ListOf<Item> Range>
  ListRef(const Range& range)
      : source_(std::addressof(range)), size_(std::size(range)), convert_(convert<Range>) {}
  // NOLINTEND(google-explicit-constructor)

  std::size_t size() const { return size_; }
  // If not, data() gives the items.
  bool needs_converting() const { return convert_ != nullptr; }
  const Item* data() const { return static_cast<const Item*>(source_); }

  // Into uninitialized memory.
  void copy_to(Item* items) const {
    if (needs_converting()) return convert_(source_, items);
    std::uninitialized_copy_n(data(), size_, items);
  }

 private:
  template <class Range>
  static void convert(const void* range, Item* items) {
    for (const auto& each : *static_cast<const Range*>(range)) std::construct_at(items++, each);
  }

  const void* source_ = nullptr;
  std::size_t size_ = 0;
  void (*convert_)(const void* range, Item* items) = nullptr;
};

}  // namespace shapejit::detail
