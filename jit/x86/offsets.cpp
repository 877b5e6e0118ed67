#include "x86/offsets.hpp"

#include <algorithm>
#include <span>

namespace shapejit::x86 {
namespace {

// Windows from the lowest lane up. On the grid, they are the same for every vector that reads the range.
Windows place_windows(const Offsets& offsets, std::span<const std::int64_t> sorted,
                      std::int64_t element_bytes, int lanes, Readable readable, bool on_grid,
                      std::int64_t pitch = 0) {
  const std::int64_t window_bytes = lanes * element_bytes;
  Windows windows;
  for (const std::int64_t offset : sorted) {
    if (windows.count > 0 && offset < windows.starts[windows.count - 1] + window_bytes) continue;
    const std::int64_t into_run = pitch == 0 ? offset - readable.begin : (offset - readable.begin) % pitch;
    std::int64_t start = on_grid ? offset - into_run % window_bytes : offset;
    start = std::max(readable.begin, std::min(start, readable.end - window_bytes));
    windows.starts[windows.count] = start;
    windows.lengths[windows.count++] =
        static_cast<int>(std::min(window_bytes, readable.end - start) / element_bytes);
  }
  windows.map.fill(kAnyLane);
  for (int lane = 0; lane < offsets.count; ++lane) {
    int window = 0;
    while (offsets[lane] >= windows.starts[window] + window_bytes) ++window;
    windows.map[lane] =
        window * lanes + static_cast<int>((offsets[lane] - windows.starts[window]) / element_bytes);
  }
  return windows;
}

int repeat_period(const Offsets& offsets, int element_bytes) {
  for (int period = 2; period < offsets.count && element_bytes >= 4; period *= 2) {
    if (!offsets.has_stride(element_bytes, 0, period) || !offsets.share_index()) break;
    if (std::equal(offsets.bytes.begin() + period, offsets.bytes.begin() + offsets.count,
                   offsets.bytes.begin()))
      return period;
  }
  return 0;
}

}  // namespace

bool Offsets::has_stride(std::int64_t stride, int first, int length) const {
  for (int lane = first + 1; lane < std::min(count, first + length); ++lane) {
    if (bytes[lane] - bytes[lane - 1] != stride || indices[lane] != indices[lane - 1]) return false;
  }
  return true;
}

Windows cover_with_windows(const Offsets& offsets, int element_bytes, int lanes, Readable readable,
                           std::int64_t pitch) {
  if (!offsets.share_index()) return {};
  auto storage = offsets.bytes;
  const std::span sorted(storage.data(), offsets.count);
  std::ranges::sort(sorted);
  const bool shared = readable.begin != readable.end;
  if (!shared) readable = {sorted.front(), sorted.back() + element_bytes};

  if (std::ranges::any_of(sorted, [&](std::int64_t offset) {
        return ((offset - readable.begin) & (element_bytes - 1)) != 0;
      }))
    return {};
  const Windows tight = place_windows(offsets, sorted, element_bytes, lanes, readable, false);
  if (!shared) return tight;
  const Windows grid = place_windows(offsets, sorted, element_bytes, lanes, readable, true, pitch);
  return grid.count <= tight.count ? grid : tight;
}

int chunk_moves(const Offsets& offsets, int element_bytes) {
  const int per_chunk = kChunkBytes / element_bytes;
  int moves = 0;
  for (int first = 0; first < offsets.count; first += per_chunk) {
    const bool whole = offsets.has_stride(element_bytes, first, per_chunk);
    moves += whole ? 1 : std::min(per_chunk, offsets.count - first);
  }
  return moves;
}

Gather plan_gather(const Offsets& offsets, int element_bytes, int lanes, bool avx512, Readable readable,
                   std::int64_t pitch) {
  if (offsets.count > 1 && offsets.has_stride(element_bytes)) return {Gather::Kind::kContiguous};
  if (offsets.has_stride(0)) return {Gather::Kind::kBroadcast};
  if (const int period = repeat_period(offsets, element_bytes)) return {Gather::Kind::kRepeated, period};
  const Windows windows = cover_with_windows(offsets, element_bytes, lanes, readable, pitch);
  // AVX-512 takes its first two windows in one permute; AVX2 blends each one in; narrow elements are widened.
  const int permutes = avx512 ? std::max(1, windows.count - 1) : windows.count + (windows.count - 1) / 2;
  const int window_shuffles = permutes + (element_bytes < 4 ? windows.count : 0);
  const int chunk_shuffles = chunk_moves(offsets, element_bytes) - (element_bytes < 4 ? 0 : 1);
  if (windows.count == 0 || chunk_shuffles < window_shuffles)
    return {Gather::Kind::kChunks, 0, chunk_shuffles};
  return {Gather::Kind::kWindows, 0, window_shuffles, windows};
}

}  // namespace shapejit::x86
