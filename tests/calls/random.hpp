#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>

#include "calls/buffer.hpp"
#include "calls/reference/array.hpp"

namespace shapejit::test {

// The source of every choice: a fuzzer's bytes while they last, and then a seed. Bytes of 0 make the simplest
// choices. It uses SplitMix64, which unlike the standard distributions draws alike on every platform.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::span<const std::uint8_t> bytes = {})
      : state_(seed), bytes_(bytes) {}

  std::size_t below(std::size_t count);
  std::int64_t between(std::int64_t low, std::int64_t high);  // both included
  bool percent(int chance) { return between(0, 99) >= 100 - chance; }
  // Always from the seed, so that bulk data uses up none of a fuzzer's bytes.
  std::uint64_t bits();

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <class Range>
  decltype(auto) pick(const Range& choices) {
    return choices[below(std::size(choices))];
  }

 private:
  std::uint64_t state_;
  std::span<const std::uint8_t> bytes_;
};

// How many cases a random test runs: `usual`, times the environment variable SHAPEJIT_TEST_SCALE.
int case_count(int usual);

DType random_float_dtype(Random& random);
// Half of the time f32.
DType random_dtype(Random& random);
// The same without bool.
DType random_number_dtype(Random& random);

// It favours 1, short rows and the neighbours of vector widths.
std::int64_t random_extent(Random& random);
// Halves some of the extents until there are few enough elements.
Shape shrunk(Random& random, Shape shape, std::int64_t max_elements);
// Rank 0 to 5. A few are empty.
Shape random_shape(Random& random, std::int64_t max_elements);
// A shape that broadcasts to this one.
Shape random_broadcast_source(Random& random, Shape shape);

enum class Role : std::uint8_t { kInput, kOutput };

// Row-major or permuted; then perhaps stepped, padded, reversed, misaligned, or, for an input, broadcast.
// Unit dimensions may carry any stride.
Layout random_layout(Random& random, DType dtype, const Shape& shape, Role role);

inline constexpr int kLargestSmallWhole = 3;

enum class Values : std::uint8_t {
  kSmallWhole,   // sums of products of these are exact in any order
  kOrdinary,     // floats in [-4, 4); integers of any size
  kWithSpecial,  // and a few zeros, infinities, NaNs, subnormals and extremes
  kAnyBits       // some of each of those, and some of any bits at all
};

Array random_array(Random& random, DType dtype, const Shape& shape, Values values);

}  // namespace shapejit::test
