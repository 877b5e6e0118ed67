#include <algorithm>
#include <array>
#include <cstring>

#include "ir/positions.hpp"
#include "x86/bytes.hpp"
#include "x86/interleaving.hpp"
#include "x86/memory.hpp"

namespace shapejit::x86 {
namespace {

using enum Mnemonic;

Mnemonic widening_of(DType dtype) {
  switch (dtype) {
    case DType::kI8:
      return vpmovsxbd;
    case DType::kI16:
      return vpmovsxwd;
    case DType::kF16:
      return vcvtph2ps;
    case DType::kU16:
    case DType::kBF16:
      return vpmovzxwd;
    default:
      return vpmovzxbd;
  }
}

bool is_signed_narrow(DType dtype) { return dtype == DType::kI8 || dtype == DType::kI16; }

Offsets evenly_spaced(int count, std::int64_t stride, std::int32_t index) {
  Offsets offsets;
  offsets.indices.fill(index);
  while (offsets.count < count) offsets.push_back(offsets.count * stride);
  return offsets;
}

Vec constant_of_lanes(Vectors vectors, int lane_bytes, const auto& value_of) {
  std::array<char, kMaxLanes * sizeof(std::int32_t)> data{};
  for (int lane = 0; lane < vectors.lanes; ++lane) {
    const std::int64_t value = value_of(lane);
    std::memcpy(&data[static_cast<std::size_t>(lane) * lane_bytes], &value, lane_bytes);
  }
  return vectors.code.constant(vectors.bytes(lane_bytes), data.data());
}

}  // namespace

template <class Load>
Vec Loader::shared(std::vector<Loaded>& loaded, const Loaded& key, const Load& load) {
  if (epoch_ != vectors_.code.epoch()) {
    epoch_ = vectors_.code.epoch();
    windows_.clear();
    gathered_.clear();
  }
  // An older load would have left its register by now, and loading again is cheaper than a spill.
  constexpr std::size_t kRemembered = 32;
  for (std::size_t i = loaded.size() - std::min(loaded.size(), kRemembered); i < loaded.size(); ++i) {
    if (loaded[i].address == key.address && loaded[i].dtype == key.dtype && loaded[i].offsets == key.offsets)
      return loaded[i].value;
  }
  const Vec value = load();
  loaded.push_back({key.dtype, key.address, key.offsets, value});
  return value;
}

Vec Loader::widen(DType dtype, Vec packed) {
  const int size = size_of(dtype);
  return size >= 4
             ? packed
             : vectors_.code.resize(vectors_.bytes(4), widening_of(dtype), packed.as(vectors_.bytes(size)));
}

// What is left to do once the elements are in their lanes.
Vec Loader::finish(DType dtype, Vec widened) {
  Listing& code = vectors_.code;
  if (dtype == DType::kBF16) return code.op(vpslld, widened, 16);
  if (dtype != DType::kBool) return widened;
  if (code.avx512())
    return code.define(Vec::kMaskRegister, {.mnemonic = vptestmd, .a = widened, .b = widened});
  return vectors_.to_mask(code.op(vpcmpgtd, widened, code.zero(widened.bytes)), ir::Type::kI32);
}

// The pointer's register is spread once for all the vectors near it, each of which adds a constant.
Vec Loader::positions(DType dtype, Address address, const Offsets& offsets) {
  Listing& code = vectors_.code;
  const int size = size_of(dtype);
  const Mnemonic add = sized(vpaddd, size == 8);
  Vec sum = constant_of_lanes(vectors_, size, [&](int lane) {
    return (address.offset + offsets[lane < offsets.count ? lane : 0] - ir::kPositionsOrigin) / size;
  });
  const auto indices = std::span(offsets.indices).first(offsets.count);
  for (auto index = indices.begin(); index != indices.end(); ++index) {
    if (std::find(indices.begin(), index, *index) != index) continue;
    const Address pointer(address.base, 0, *index);
    Vec spread = shared(windows_, {dtype, pointer, {}},
                        [&] { return code.spread_address(vectors_.bytes(size), size, pointer); });
    if (!offsets.share_index()) {
      const auto has_index = [&](int lane) {
        return indices[lane < offsets.count ? lane : 0] == *index ? -1 : 0;
      };
      spread = code.op(vandps, spread, constant_of_lanes(vectors_, size, has_index));
    }
    sum = code.op(add, spread, sum);
  }
  return offsets.has_stride(0) ? code.as_uniform(sum) : sum;
}

Vec Loader::contiguous(DType dtype, Address address, int count) {
  const int size = size_of(dtype);
  if (address.is_position) return positions(dtype, address, evenly_spaced(count, size, address.index));
  return finish(dtype, widen(dtype, read_bytes(vectors_.code, address, count * size, vectors_.bytes(size))));
}

Vec Loader::counted(DType dtype, Address address, Gpr count) {
  if (address.is_position) return contiguous(dtype, address, vectors_.lanes);
  const int size = size_of(dtype);
  return finish(dtype, widen(dtype, read_counted(vectors_.code, address, count, size, vectors_.bytes(size))));
}

std::vector<Vec> Loader::fields(DType dtype, Address address, int count, int last_count) {
  const int size = size_of(dtype);
  const int lanes = vectors_.lanes;
  std::vector<Vec> vectors(count);
  if (address.is_position) {
    const Offsets records = evenly_spaced(lanes, std::int64_t{count} * size, address.index);
    for (int i = 0; i < count; ++i) vectors[i] = positions(dtype, address + std::int64_t{i} * size, records);
    return vectors;
  }
  for (int i = 0; i < count; ++i) {
    const int elements = std::min(lanes, ((lanes - 1) * count) + last_count - (i * lanes));
    vectors[i] = elements <= 0
                     ? vectors[0]
                     : widen(dtype, read_bytes(vectors_.code, address + (std::int64_t{i} * lanes * size),
                                               elements * size, vectors_.bytes(size)));
  }
  vectors = split_into_fields(vectors_.code, vectors, std::max(4, size));
  for (Vec& field : vectors) field = finish(dtype, field);
  return vectors;
}

Vec Loader::broadcast(DType dtype, Address address) {
  if (address.is_position) return positions(dtype, address, evenly_spaced(1, 0, address.index));
  const int size = size_of(dtype);
  const Vec lanes = dtype == DType::kBF16
                        ? read_repeated(vectors_.code, address, size, vectors_.bytes(4))
                        : widen(dtype, read_repeated(vectors_.code, address, size, vectors_.bytes(size)));
  return vectors_.code.as_uniform(finish(dtype, lanes));
}

Vec Loader::by_chunks(Address address, const Offsets& offsets, int element_bytes) {
  Listing& code = vectors_.code;
  const int per_chunk = kChunkBytes / element_bytes;
  Vec result;
  for (int first = 0; first < offsets.count; first += per_chunk) {
    const int count = std::min(per_chunk, offsets.count - first);
    Vec chunk;
    if (count > 1 && offsets.has_stride(element_bytes, first, count)) {
      chunk =
          read_bytes(vectors_.code, offsets.address_of(first, address), count * element_bytes, kChunkBytes);
    } else if (offsets.has_stride(0, first, count)) {
      chunk = read_repeated(vectors_.code, offsets.address_of(first, address), element_bytes, kChunkBytes);
    } else {
      for (int i = 0; i < count; ++i)
        chunk = insert_bytes(code, chunk, i * element_bytes, offsets.address_of(first + i, address),
                             element_bytes);
    }
    result = first == 0 ? chunk.as(vectors_.bytes(element_bytes))
                        : insert_chunk(code, result, first / per_chunk, {.b = chunk});
  }
  return result;
}

Vec Loader::one_by_one(DType dtype, int count, const std::function<Address(int lane)>& address_of) {
  Listing& code = vectors_.code;
  const int size = size_of(dtype);
  const int per_chunk = kChunkBytes / size;
  Vec result;
  for (int first = 0; first < count; first += per_chunk) {
    Vec chunk;
    for (int lane = first; lane < std::min(first + per_chunk, count); ++lane)
      chunk = insert_bytes(code, chunk, (lane - first) * size, address_of(lane), size);
    result = first == 0 ? chunk.as(vectors_.bytes(size))
                        : insert_chunk(code, result, first / per_chunk, {.b = chunk});
  }
  return finish(dtype, widen(dtype, result));
}

Vec Loader::follow(const Gather& plan, DType dtype, Address address, const Offsets& offsets) {
  const int size = size_of(dtype);
  if (plan.kind == Gather::Kind::kRepeated)
    return read_repeated(vectors_.code, offsets.address_of(0, address), plan.period * size,
                         vectors_.bytes(size));
  if (plan.kind == Gather::Kind::kChunks)
    return finish(dtype, widen(dtype, by_chunks(address, offsets, size)));
  const Windows& windows = plan.windows;
  std::array<Vec, kMaxLanes> sources;
  for (int i = 0; i < windows.count; ++i) {
    const Address start = offsets.address_of(0, address) + (windows.starts[i] - offsets[0]);
    sources[i] = shared(windows_, {dtype, start, {.count = windows.lengths[i]}}, [&] {
      return widen(dtype, read_bytes(vectors_.code, start, windows.lengths[i] * size, vectors_.bytes(size)));
    });
  }
  return finish(dtype, permute(vectors_.code, std::span(sources.data(), windows.count), std::max(4, size),
                               windows.map));
}

// An element goes straight to the end of its lane that is nearest to what it must become.
NarrowGather Loader::plan_narrow(DType dtype, const Offsets& offsets, Readable readable, int planes,
                                 std::int64_t plane_stride) const {
  const int size = size_of(dtype);
  const int lane_bytes = dtype == DType::kF16 ? size : 4;
  return NarrowGather({.offsets = offsets.lanes(),
                       .element_bytes = size,
                       .lane_bytes = lane_bytes,
                       .position = dtype == DType::kBF16 || is_signed_narrow(dtype) ? 4 - size : 0,
                       .vector_bytes = vectors_.bytes(lane_bytes),
                       .readable = readable,
                       .planes = planes,
                       .plane_stride = plane_stride});
}

Vec Loader::finish_narrow(DType dtype, Vec gathered) {
  if (is_signed_narrow(dtype)) return vectors_.code.op(vpsrad, gathered, 32 - 8 * size_of(dtype));
  if (dtype == DType::kF16) return widen(dtype, gathered);
  return dtype == DType::kBF16 ? gathered : finish(dtype, gathered);
}

std::vector<Vec> Loader::planes(DType dtype, Address address, const Offsets& offsets, int count,
                                std::int64_t stride, Readable readable) {
  std::vector<Vec> values = plan_narrow(dtype, offsets, readable, count, stride).emit(vectors_.code, address);
  for (Vec& value : values) value = finish_narrow(dtype, value);
  return values;
}

Vec Loader::gather(DType dtype, Address address, const Offsets& offsets, Readable readable,
                   std::int64_t pitch) {
  if (address.is_position) return positions(dtype, address, offsets);
  const Gather plan =
      plan_gather(offsets, size_of(dtype), vectors_.lanes, vectors_.code.avx512(), readable, pitch);
  if (plan.kind == Gather::Kind::kBroadcast) return broadcast(dtype, offsets.address_of(0, address));
  return shared(gathered_, {dtype, address, offsets}, [&] {
    if (plan.shuffles > 0 && size_of(dtype) < 4 && readable.end - readable.begin >= kChunkBytes) {
      const NarrowGather narrow = plan_narrow(dtype, offsets, readable);
      if (narrow.shuffles() < plan.shuffles)
        return finish_narrow(dtype, narrow.emit(vectors_.code, address)[0]);
    }
    if (plan.kind != Gather::Kind::kContiguous) return follow(plan, dtype, address, offsets);
    // Reading on into the idle lanes, where that is allowed, saves a mask.
    const bool whole = offsets[0] + std::int64_t{vectors_.lanes} * size_of(dtype) <= readable.end &&
                       readable.begin != readable.end;
    return contiguous(dtype, offsets.address_of(0, address), whole ? vectors_.lanes : offsets.count);
  });
}

Vec Loader::part(DType dtype, Vec dense, int index) {
  Listing& code = vectors_.code;
  const int size = size_of(dtype);
  const bool is_top = (index + 1) * size == 4;
  if (dtype == DType::kF16) return widen(dtype, is_top ? upper_half(code, dense) : dense);
  if (dtype == DType::kBF16 && is_top)
    return code.op(vandps, dense, vectors_.constant(ir::Type::kI32, 0xFFFF0000));
  if (dtype == DType::kBF16 || is_signed_narrow(dtype))
    return finish_narrow(dtype, is_top ? dense : code.op(vpslld, dense, 32 - 8 * size * (index + 1)));
  const Vec low = index == 0 ? dense : code.op(vpsrld, dense, 8 * size * index);
  const unsigned own_bits = (1U << (8 * size)) - 1;
  return finish(dtype, is_top ? low : code.op(vandps, low, vectors_.constant(ir::Type::kI32, own_bits)));
}

std::vector<Vec> Loader::transposed(DType dtype, Address address, const Offsets& offsets) {
  const int size = size_of(dtype);
  if (address.is_position) {
    std::vector<Vec> elements;
    for (int byte = 0; byte < kChunkBytes; byte += size)
      elements.push_back(positions(dtype, address + byte, offsets));
    return elements;
  }
  // Other narrow elements travel as words, and are taken apart afterwards.
  const int moved = dtype == DType::kF16 ? size : std::max(4, size);
  std::array<Address, kMaxLanes> lanes;
  for (int lane = 0; lane < offsets.count; ++lane) lanes[lane] = offsets.address_of(lane, address);
  std::vector<Vec> vectors =
      read_transposed(vectors_.code, std::span(lanes).first(offsets.count), moved, vectors_.bytes(moved));
  if (size >= 4) return vectors;
  std::vector<Vec> elements;
  for (const Vec vector : vectors) {
    for (int index = 0; index < moved / size; ++index) elements.push_back(part(dtype, vector, index));
  }
  return elements;
}

}  // namespace shapejit::x86
