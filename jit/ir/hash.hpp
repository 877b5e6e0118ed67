#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <type_traits>

// The hash of every table in the library. It spends one multiplication on each word, which leaves the best
// bits at the top. So a table of its own takes a bucket from bucket_of(), never from the low bits.
namespace shapejit {

template <class Word>
  requires std::integral<Word> || std::is_enum_v<Word> || std::is_pointer_v<Word> ||
           std::same_as<Word, double>
constexpr std::uint64_t hash_word(Word word) {
  if constexpr (std::is_pointer_v<Word> || std::same_as<Word, double>) {
    return std::bit_cast<std::uint64_t>(word);
  } else {
    return static_cast<std::uint64_t>(word);
  }
}

// Continues `hash` with further integers, enumerators, pointers or doubles.
constexpr std::uint64_t mix(std::uint64_t hash, auto... words) {
  constexpr std::uint64_t kMultiplier = 0x9e37'79b9'7f4a'7c15U;  // 2^64 over the golden ratio
  ((hash = (hash ^ hash_word(words)) * kMultiplier), ...);
  return hash;
}

// An extent and a stride are small, so they can share one multiplication.
constexpr std::uint64_t mix_dimension(std::uint64_t hash, std::int64_t extent, std::int64_t stride) {
  return mix(hash, hash_word(extent) + std::rotl(hash_word(stride), 20));
}

inline std::uint64_t hash_text(std::string_view text) { return std::hash<std::string_view>{}(text); }

// A number below `count`, which is at most 2^32.
constexpr std::size_t bucket_of(std::uint64_t hash, std::size_t count) {
  return ((hash >> 32U) * count) >> 32U;
}

}  // namespace shapejit
