#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "end_to_end/array.hpp"
#include "end_to_end/buffer.hpp"

namespace shapejit::test {

// SplitMix64. Unlike the standard distributions, it gives a seed the same draws on every platform.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits();
  std::int64_t between(std::int64_t low, std::int64_t high);  // both included
  bool percent(int chance) { return between(0, 99) < chance; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }
  template <class T>
  const T& pick(const std::vector<T>& choices) {
    return choices[bits() % choices.size()];
  }

 private:
  std::uint64_t state_;
};

// How many cases a random test runs: `usual`, times the environment variable SHAPEJIT_TEST_SCALE.
int case_count(int usual);

// Rank 0 to 5, with extents that favour 1, short rows and the neighbours of vector widths. A few are empty.
Shape random_shape(Random& random, std::int64_t max_elements);
// A shape that broadcasts to this one.
Shape random_broadcast_source(Random& random, Shape shape);

enum class Role : std::uint8_t { kInput, kOutput };

// Row-major or permuted; then perhaps stepped, padded, reversed, misaligned, or, for an input, broadcast.
// Unit dimensions may carry any stride.
Layout random_layout(Random& random, DType dtype, const Shape& shape, Role role);

enum class Values : std::uint8_t {
  kSmallWhole,  // sums of products of these are exact in any order
  kOrdinary,    // floats in [-4, 4); integers of any size
  kWithSpecial  // and a few zeros, infinities, NaNs, subnormals and extremes
};

Array random_array(Random& random, DType dtype, const Shape& shape, Values values);

}  // namespace shapejit::test
