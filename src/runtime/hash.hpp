#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <string_view>

#include "runtime/options.hpp"

namespace shapejit::runtime {

// One multiplication for each step. The high bits of the result are the good ones.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  return (hash ^ word) * 0x9e37'79b9'7f4a'7c15U;  // 2^64 over the golden ratio
}

constexpr std::uint64_t mix(std::uint64_t hash, std::int64_t extent, std::int64_t stride) {
  return mix(hash, static_cast<std::uint64_t>(extent) + std::rotl(static_cast<std::uint64_t>(stride), 20));
}

// Every table ands its hashes with this, so that a test can make them all collide.
inline std::uint64_t hash_mask() { return options().overrides.collide_hashes ? 0 : ~std::uint64_t{0}; }

inline std::uint64_t hash_text(std::string_view text) {
  return std::hash<std::string_view>{}(text)&hash_mask();
}

}  // namespace shapejit::runtime
