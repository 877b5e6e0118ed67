#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "x86/listing.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::x86 {

// Where each lane of a vector lies in memory, in bytes from some address. Lanes past `count` are idle.
struct Offsets {
  int count = 0;
  std::array<std::int64_t, kMaxLanes> bytes{};
  std::array<std::int32_t, kMaxLanes> indices{};  // what symbols add to each lane, as in Address

  std::int64_t operator[](int lane) const { return bytes[lane]; }
  std::span<const std::int64_t> lanes() const { return std::span(bytes).first(count); }
  void push_back(std::int64_t offset) { bytes[count++] = offset; }
  // `from` has no index.
  Address address_of(int lane, Address from) const {
    return {from.base, from.offset + bytes[lane], indices[lane], from.is_position};
  }
  // Whether the distances between all lanes are known.
  bool share_index() const {
    return std::count(indices.begin(), indices.begin() + count, indices[0]) == count;
  }
  // Whether the lanes from `first`, up to `length` of them, lie `stride` apart.
  bool has_stride(std::int64_t stride, int first = 0, int length = kMaxLanes) const;
  // Whether some lane is the same element as the lane before it.
  bool repeats() const {
    return std::adjacent_find(bytes.begin(), bytes.begin() + count) != bytes.begin() + count;
  }
  bool operator==(const Offsets&) const = default;
};

// Bytes from an address that may all be read. An empty range stands for just what the lanes span.
struct Readable {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

// Runs of contiguous elements, each one vector long at most, that hold every lane between them.
struct Windows {
  int count = 0;
  std::array<std::int64_t, kMaxLanes> starts{};
  std::array<int, kMaxLanes> lengths{};  // in elements
  LaneMap map{};                         // each lane's place, counted through all windows
};

// The cheapest way to bring lanes from memory. Planners read its cost, and Loader follows it.
struct Gather {
  enum class Kind : std::uint8_t {
    kBroadcast,  // one element
    kContiguous,
    kRepeated,  // a contiguous run of `period` elements, over and over
    kWindows,   // whole vectors, permuted
    kChunks,    // 16 bytes at a time where they are contiguous, and else element by element
  };

  Kind kind;
  int period = 0;
  int shuffles = 0;
  Windows windows;
};

// If `pitch` is not 0, the readable bytes hold runs of contiguous elements that start so far apart.
Gather plan_gather(const Offsets& offsets, int element_bytes, int lanes, bool avx512, Readable readable = {},
                   std::int64_t pitch = 0);

// No window is given where the lanes are not a whole number of elements apart.
Windows cover_with_windows(const Offsets& offsets, int element_bytes, int lanes, Readable readable,
                           std::int64_t pitch = 0);

// The inserts or extracts that it takes to move the lanes 16 bytes or one element at a time.
int chunk_moves(const Offsets& offsets, int element_bytes);

}  // namespace shapejit::x86
