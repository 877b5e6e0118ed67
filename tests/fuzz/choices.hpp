#pragma once

#include <cstdint>
#include <iterator>
#include <random>
#include <span>

namespace shapejit::fuzz {

// Decisions that a fuzzer's bytes steer. Once those run out, they come from the seed.
class Choices {
 public:
  explicit Choices(std::span<const std::uint8_t> bytes, std::uint64_t seed = 0)
      : bytes_(bytes), random_(seed) {}

  // From 0 to count - 1, where count is at most 256.
  std::size_t below(std::size_t count) {
    if (bytes_.empty()) return random_() % count;
    const std::size_t byte = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return byte % count;
  }

  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(below(high - low + 1));
  }

  bool one_in(std::size_t count) { return below(count) == count - 1; }

  template <class Range>
  auto pick(const Range& range) {
    return range[below(std::size(range))];
  }
  template <class T>
  T pick(std::initializer_list<T> list) {
    return list.begin()[below(list.size())];
  }

 private:
  std::span<const std::uint8_t> bytes_;
  std::mt19937_64 random_;
};

}  // namespace shapejit::fuzz
