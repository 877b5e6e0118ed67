#include "x86/narrow_gather.hpp"

#include <algorithm>
#include <numeric>

#include "x86/bytes.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::x86 {

NarrowGather::NarrowGather(const Request& request) : request_(request), best_(cover(chunks())) {
  for (int width = chunks() / 2; width > 0 && best_.count > 1; width /= 2) {
    Layers layers = cover(width);
    if (layers.half_shuffles < best_.half_shuffles) best_ = std::move(layers);
  }
}

NarrowGather::Layers NarrowGather::cover(int width) const {
  const auto& [begin, end] = request_.readable;
  const int lanes_each = kChunkBytes * width / request_.lane_bytes;
  const int lanes = static_cast<int>(request_.offsets.size());
  Layers layers{.width = width};
  std::vector<std::int64_t> wanted;
  int reads = 0;
  for (int first = 0; first < lanes; first += lanes_each) {
    wanted.clear();
    for (const std::int64_t offset : request_.offsets.subspan(first, std::min(lanes_each, lanes - first))) {
      for (int plane = 0; plane < request_.planes; ++plane)
        wanted.push_back(offset + plane * request_.plane_stride);
    }
    std::ranges::sort(wanted);
    std::vector<std::int64_t>& starts = layers.starts[first / lanes_each];
    for (const std::int64_t offset : wanted) {
      if (starts.empty() || offset + request_.element_bytes > starts.back() + kChunkBytes)
        starts.push_back(std::max(begin, std::min(offset, end - kChunkBytes)));
    }
    layers.count = std::max(layers.count, static_cast<int>(starts.size()));
    reads += static_cast<int>(starts.size());
  }
  // Each layer costs each result a shuffle, and all but the first an `or`.
  layers.half_shuffles = request_.planes * (3 * layers.count - 1) + reads - layers.count;
  return layers;
}

Vec NarrowGather::read_layer(Listing& code, Address address, int layer) const {
  const int bytes = request_.vector_bytes;
  const auto& [begin, end] = request_.readable;
  if (end - begin < kChunkBytes) {
    const Vec chunk = read_bytes(code, address + begin, static_cast<int>(end - begin), kChunkBytes);
    Vec vector = chunk.as(bytes);
    for (int i = 1; i < chunks(); ++i) vector = insert_chunk(code, vector, i, {.b = chunk});
    return vector;
  }
  Vec vector;
  for (int run = 0; run * best_.width < chunks(); ++run) {
    if (layer >= std::ssize(best_.starts[run])) continue;
    const Address start = address + best_.starts[run][layer];
    if (!vector.valid()) {
      vector = read_repeated(code, start, kChunkBytes, bytes);
    } else if (best_.width == 1) {
      vector = insert_chunk(code, vector, run, {.address = start});
    } else {
      constexpr std::uint64_t kUpperHalf = 0xFF00;
      vector = code.define(bytes, {.mnemonic = Mnemonic::vbroadcastf32x4,
                                   .tied = vector,
                                   .mask = code.mask_constant(kUpperHalf),
                                   .address = start});
    }
  }
  return vector;
}

Vec NarrowGather::read_each_element(Listing& code, Address address) const {
  std::array<Vec, 4> parts;
  for (int lane = 0; lane < std::ssize(request_.offsets); ++lane) {
    const int byte = lane * request_.lane_bytes + request_.position;
    Vec& chunk = parts[byte / kChunkBytes];
    chunk = insert_bytes(code, chunk, byte % kChunkBytes, address + request_.offsets[lane],
                         request_.element_bytes);
  }
  Vec vector = parts[0].as(request_.vector_bytes);
  for (int i = 1; i < chunks(); ++i)
    vector = insert_chunk(code, vector, i, {.b = parts[i].valid() ? parts[i] : code.zero(kChunkBytes)});
  return vector;
}

std::vector<Vec> NarrowGather::emit(Listing& code, Address address) const {
  const int lanes = static_cast<int>(request_.offsets.size());
  std::vector<Vec> results(request_.planes);
  if (request_.readable.begin == request_.readable.end) {
    for (int plane = 0; plane < request_.planes; ++plane)
      results[plane] = read_each_element(code, address + plane * request_.plane_stride);
    return results;
  }
  for (int layer = 0; layer < best_.count; ++layer) {
    const Vec source = read_layer(code, address, layer);
    for (int plane = 0; plane < request_.planes; ++plane) {
      BytePicks picks;
      picks.fill(kZeroByte);
      bool any = false;
      for (int lane = 0; lane < lanes; ++lane) {
        const std::vector<std::int64_t>& starts = best_.starts[run_of(lane, best_.width)];
        if (layer >= std::ssize(starts)) continue;
        const std::int64_t from = request_.offsets[lane] + plane * request_.plane_stride - starts[layer];
        if (from < 0 || from + request_.element_bytes > kChunkBytes) continue;
        std::uint8_t* first = &picks[lane * request_.lane_bytes + request_.position];
        std::iota(first, first + request_.element_bytes, static_cast<std::uint8_t>(from));
        any = true;
      }
      if (!any) continue;
      // An element that two layers hold is taken twice, to no harm.
      const Vec part = shuffle_bytes(code, source, picks);
      results[plane] = results[plane].valid() ? code.op(Mnemonic::vorps, results[plane], part) : part;
    }
  }
  return results;
}

}  // namespace shapejit::x86
