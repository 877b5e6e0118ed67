#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "x86/listing.hpp"

namespace shapejit::x86 {

inline constexpr int kMaxLanes = 16;
inline constexpr int kChunkBytes = 16;  // the part of a vector within which shuffles are cheap

// For each lane of a result, the source lane that it takes, counted through all sources; or kAnyLane.
using LaneMap = std::array<int, kMaxLanes>;
inline constexpr int kAnyLane = -1;

// Immediates that take half of each of two vectors: of vshufps, or of vshuff32x4 on four chunks,
inline constexpr int kEvenQuarters = 0x88;
inline constexpr int kOddQuarters = 0xDD;
// and of vperm2f128.
inline constexpr int kLowChunks = 0x20;
inline constexpr int kHighChunks = 0x31;

// The general shuffle, of 4- or 8-byte lanes from vectors of one width.
Vec permute(Listing& code, std::span<const Vec> sources, int lane_bytes, const LaneMap& map);

// `chosen` has a bit for each word that comes from `b`.
Vec blend_words(Listing& code, Vec a, Vec b, std::uint32_t chosen);

// For each byte of a result, the byte that it takes from its own chunk of the source, or kZeroByte.
using BytePicks = std::array<std::uint8_t, 64>;
inline constexpr std::uint8_t kZeroByte = 0x80;
Vec shuffle_bytes(Listing& code, Vec source, const BytePicks& picks);

Vec extract_chunk(Listing& code, Vec vector, int chunk);
// `source` has B, or the address, of the chunk.
Vec insert_chunk(Listing& code, Vec vector, int chunk, Instruction source);
Vec upper_half(Listing& code, Vec vector);
// The target's widest vector, from two of half that width.
Vec join_halves(Listing& code, Vec lower, Vec upper);

// Transposes, in every chunk, the square that 4 vectors of 4-byte lanes or 2 vectors of 8-byte lanes form.
void transpose_chunks(Listing& code, std::span<Vec> vectors);

// Lane i of the result is the sum of the lanes of vectors[i], added in an order that depends on nothing else.
// `add` is the 32-bit form of the addition.
Vec sum_lanes(Listing& code, std::span<const Vec> vectors, int lane_bytes, Mnemonic add);
// The same for any other way to combine two vectors lane by lane.
Vec fold_lanes(Listing& code, std::span<const Vec> vectors, int lane_bytes,
               const std::function<Vec(Vec, Vec)>& combine);

}  // namespace shapejit::x86
