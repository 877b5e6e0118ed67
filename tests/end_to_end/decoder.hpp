#pragma once

#include <shapejit/shapejit.hpp>

#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace shapejit::test {

enum class KeyCache : std::uint8_t { kByHead, kByKey, kDense };
inline constexpr std::array kKeyCaches{KeyCache::kByHead, KeyCache::kByKey, KeyCache::kDense};

// The operands of a decoder's attention: q, k, v and a mask, all views of one run of numbers.
struct Decoder {
  std::string body;
  KeyCache cache = KeyCache::kByHead;
  std::int64_t batch = 2;
  std::int64_t heads = 12;
  std::int64_t key_heads = 12;
  std::int64_t queries = 1;
  std::int64_t depth = 64;
  std::int64_t capacity = 4096;
  const float* numbers = nullptr;

  Function function() const { return Function::parse("(q, k, v, m) -> " + body); }

  std::vector<View> operands(std::int64_t keys) const {
    const auto at = [&](int offset) { return numbers == nullptr ? nullptr : numbers + offset; };
    const std::int64_t room = cache == KeyCache::kDense ? keys : capacity;
    const Dims shape{batch, key_heads, keys, depth};
    const Dims strides = cache == KeyCache::kByKey
                             ? Dims{room * key_heads * depth, depth, key_heads * depth, 1}
                             : Dims{room * key_heads * depth, room * depth, depth, 1};
    return {View(at(0), {batch, heads, queries, depth}), View(at(1), shape, strides),
            View(at(2), shape, strides), View(at(3), {batch, 1, queries, keys})};
  }
};

inline const float* ordinary_numbers() {
  static const std::vector<float> numbers = [] {
    std::vector<float> values(1 << 17);
    std::minstd_rand engine(1);
    for (float& value : values) value = static_cast<float>(engine() % 2001) / 1000 - 1;
    return values;
  }();
  return numbers.data();
}

inline std::int64_t kernels_so_far() { return statistics().compilations + statistics().interpreted; }

}  // namespace shapejit::test
