#include "x86/shuffles.hpp"

#include <algorithm>
#include <optional>

namespace shapejit::x86 {
namespace {

using enum Mnemonic;

// Every shuffle is done on 4-byte words.
LaneMap word_map(const LaneMap& map, int lane_bytes, int words) {
  LaneMap result{};
  for (int word = 0; word < words; ++word) {
    const int lane = lane_bytes == 8 ? map[word / 2] : map[word];
    result[word] = lane_bytes == 8 && lane != kAnyLane ? 2 * lane + word % 2 : lane;
  }
  return result;
}

// The immediate of vpermilps, if every chunk rearranges its own words in one way.
std::optional<int> in_chunk_selector(const LaneMap& map, int words) {
  std::array<int, 4> pattern{kAnyLane, kAnyLane, kAnyLane, kAnyLane};
  for (int word = 0; word < words; ++word) {
    if (map[word] == kAnyLane) continue;
    int& choice = pattern[word % 4];
    if (map[word] / 4 != word / 4 || (choice != kAnyLane && choice != map[word] % 4)) return std::nullopt;
    choice = map[word] % 4;
  }
  int selector = 0;
  for (int i = 0; i < 4; ++i) selector |= (pattern[i] == kAnyLane ? i : pattern[i]) << (2 * i);
  return selector;
}

// Idle lanes copy a whole element. Two halves of different doubles could make a subnormal, which is slow.
Vec index_vector(Listing& code, int bytes, LaneMap map) {
  for (int word = 0; word < kMaxLanes; ++word) map[word] = map[word] == kAnyLane ? word % 2 : map[word];
  return code.constant(bytes, map.data());
}

// With a mask, the other words come from `rest`.
Vec permute_one(Listing& code, Vec source, const LaneMap& map, Vec rest = {}, Vec mask = {}) {
  constexpr int kIdentity = 0b11100100;
  const auto selector = in_chunk_selector(map, source.bytes / 4);
  if (selector == kIdentity && !mask.valid()) return source;
  if (selector)
    return code.define(
        source.bytes,
        {.mnemonic = vpermilps, .immediate = *selector, .tied = rest, .b = source, .mask = mask});
  return code.define(source.bytes, {.mnemonic = vpermps,
                                    .tied = rest,
                                    .a = index_vector(code, source.bytes, map),
                                    .b = source,
                                    .mask = mask});
}

}  // namespace

Vec permute(Listing& code, std::span<const Vec> sources, int lane_bytes, const LaneMap& map) {
  const int bytes = sources[0].bytes;
  const int words = bytes / 4;
  const LaneMap wanted = word_map(map, lane_bytes, words);
  Vec result;
  for (int first = 0; first < std::ssize(sources);) {
    const int count = first == 0 && code.avx512() && sources.size() > 1 ? 2 : 1;
    LaneMap part{};
    int taken = 0;
    for (int word = 0; word < words; ++word) {
      const int index = wanted[word] - first * words;
      const bool here = index >= 0 && index < count * words;
      part[word] = here ? index : kAnyLane;
      taken |= here ? 1 << word : 0;
    }
    if (count == 2) {
      result = code.define(
          bytes,
          {.mnemonic = vpermi2ps, .tied = index_vector(code, bytes, part), .a = sources[0], .b = sources[1]});
    } else if (first == 0) {
      result = permute_one(code, sources[0], part);
    } else if (code.avx512()) {
      result = permute_one(code, sources[first], part, result, code.mask_constant(taken));
    } else {
      result = code.op(vblendps, result, permute_one(code, sources[first], part), taken);
    }
    first += count;
  }
  return result;
}

Vec blend_words(Listing& code, Vec a, Vec b, std::uint32_t chosen) {
  if (!code.avx512()) return code.op(vblendps, a, b, static_cast<int>(chosen));
  return code.define(a.bytes, {.mnemonic = vblendmps, .a = a, .b = b, .mask = code.mask_constant(chosen)});
}

Vec shuffle_bytes(Listing& code, Vec source, const BytePicks& picks) {
  return code.op(vpshufb, source, code.constant(source.bytes, picks.data()));
}

Vec extract_chunk(Listing& code, Vec vector, int chunk) {
  if (chunk == 0) return vector.as(kChunkBytes);
  return code.resize(kChunkBytes, code.avx512() ? vextractf32x4 : vextractf128, vector, chunk);
}

Vec insert_chunk(Listing& code, Vec vector, int chunk, Instruction source) {
  source.mnemonic = code.avx512() ? vinsertf32x4 : vinsertf128;
  source.immediate = chunk;
  source.a = vector;
  return code.define(vector.bytes, source);
}

Vec upper_half(Listing& code, Vec vector) {
  if (vector.bytes == 64) return code.resize(32, vextractf32x8, vector, 1);
  return vector.bytes == 32 ? extract_chunk(code, vector, 1) : code.op(vpsrldq, vector, 8);
}

Vec join_halves(Listing& code, Vec lower, Vec upper) {
  return code.op(code.avx512() ? vinsertf32x8 : vinsertf128, lower.as(code.target().vector_bytes()), upper,
                 1);
}

void transpose_chunks(Listing& code, std::span<Vec> vectors) {
  if (vectors.size() == 4) {
    const std::array pairs{
        code.op(vunpcklps, vectors[0], vectors[1]), code.op(vunpcklps, vectors[2], vectors[3]),
        code.op(vunpckhps, vectors[0], vectors[1]), code.op(vunpckhps, vectors[2], vectors[3])};
    std::ranges::copy(pairs, vectors.begin());
  }
  for (std::size_t i = 0; i < vectors.size(); i += 2) {
    const Vec low = code.op(vunpcklpd, vectors[i], vectors[i + 1]);
    vectors[i + 1] = code.op(vunpckhpd, vectors[i], vectors[i + 1]);
    vectors[i] = low;
  }
}

Vec sum_lanes(Listing& code, std::span<const Vec> vectors, int lane_bytes, Mnemonic add) {
  return fold_lanes(code, vectors, lane_bytes,
                    [&](Vec a, Vec b) { return code.op(sized(add, lane_bytes == 8), a, b); });
}

Vec fold_lanes(Listing& code, std::span<const Vec> vectors, int lane_bytes,
               const std::function<Vec(Vec, Vec)>& combine) {
  const int bytes = vectors[0].bytes;
  const bool wide = lane_bytes == 8;
  std::array<Vec, kMaxLanes> level;
  std::ranges::copy(vectors, level.begin());
  int count = static_cast<int>(vectors.size());
  // Each step packs two vectors into one, with half as many partial sums for each result.
  for (int summed = lane_bytes; summed < bytes; summed *= 2) {
    for (int i = 0; i < count; i += 2) {
      const Vec a = level[i];
      const Vec b = level[std::min(i + 1, count - 1)];
      const auto half = [&](bool odd) {
        if (summed < kChunkBytes && wide) return code.op(odd ? vunpckhpd : vunpcklpd, a, b);
        if (summed < kChunkBytes) return code.op(vshufps, a, b, odd ? kOddQuarters : kEvenQuarters);
        if (!code.avx512()) return code.op(vperm2f128, a, b, odd ? kHighChunks : kLowChunks);
        return bytes == 64 ? code.op(vshuff32x4, a, b, odd ? kOddQuarters : kEvenQuarters)
                           : code.op(vshuff32x4, a, b, odd ? 3 : 0);
      };
      const Vec even = half(false);
      level[i / 2] = combine(even, half(true));
    }
    count = (count + 1) / 2;
  }
  return level[0];
}

}  // namespace shapejit::x86
