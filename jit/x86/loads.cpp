#include <algorithm>
#include <array>
#include <bit>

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
    case DType::kBF16:
      return vpmovzxwd;
    default:
      return vpmovzxbd;
  }
}

// Puts `size` bytes, a power of two up to 8, at byte `position` of a chunk. A new chunk is otherwise zero.
Vec insert_bytes(Listing& code, Vec chunk, int position, Address address, int size) {
  if (!chunk.valid() && size >= 4) return code.load(kChunkBytes, size == 8 ? vmovsd : vmovss, address);
  constexpr std::array kInserts{vpinsrb, vpinsrw, vpinsrd, vpinsrq};
  return code.define(kChunkBytes, {.mnemonic = kInserts[std::countr_zero(static_cast<unsigned>(size))],
                                   .immediate = position / size,
                                   .a = chunk.valid() ? chunk : code.zero(kChunkBytes),
                                   .address = address});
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

// Exactly `size` bytes, and zeros after them.
Vec Loader::read_bytes(Address address, int size, int bytes) {
  Listing& code = vectors_.code;
  const bool power_of_two = std::has_single_bit(static_cast<unsigned>(size));
  if (power_of_two && size >= kChunkBytes) return code.load(size, vmovups, address).as(bytes);
  if (power_of_two && size >= 4) return insert_bytes(code, {}, 0, address, size).as(bytes);
  if (code.avx512()) {
    const bool words = size % 4 == 0;
    const Vec mask = code.mask_constant((std::uint64_t{1} << (words ? size / 4 : size)) - 1);
    return code.define(bytes, {.mnemonic = words ? vmovups : vmovdqu8, .mask = mask, .address = address});
  }
  if (size % 4 == 0) {
    std::array<std::int32_t, 8> mask{};
    std::fill_n(mask.begin(), size / 4, -1);
    return code.define(bytes,
                       {.mnemonic = vmaskmovps, .a = code.constant(bytes, mask.data()), .address = address});
  }
  // AVX2 has no masked loads of bytes, but only narrow dtypes come here, and they fit in one chunk.
  Vec chunk;
  for (int done = 0; done < size;) {
    const auto piece = static_cast<int>(std::bit_floor(static_cast<unsigned>(size - done)));
    chunk = insert_bytes(code, chunk, done, address + done, piece);
    done += piece;
  }
  return chunk.as(bytes);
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

Vec Loader::contiguous(DType dtype, Address address, int count) {
  const int size = size_of(dtype);
  return finish(dtype, widen(dtype, read_bytes(address, count * size, vectors_.bytes(size))));
}

Vec Loader::repeated(Address address, int period_bytes, int bytes) {
  Listing& code = vectors_.code;
  switch (period_bytes) {
    case 1:
      return code.load(bytes, vpbroadcastb, address);
    case 2:
      return code.load(bytes, vpbroadcastw, address);
    case 4:
      return code.load(bytes, vbroadcastss, address);
    case 8:
      return code.load(bytes, bytes == kChunkBytes ? vmovddup : vbroadcastsd, address);
    case 16:
      return code.load(bytes, code.avx512() ? vbroadcastf32x4 : vbroadcastf128, address);
    default:
      return code.load(bytes, vbroadcastf32x8, address);
  }
}

Vec Loader::broadcast(DType dtype, Address address) {
  const int size = size_of(dtype);
  if (dtype == DType::kBF16) return finish(dtype, repeated(address, size, vectors_.bytes(4)));
  return finish(dtype, widen(dtype, repeated(address, size, vectors_.bytes(size))));
}

Vec Loader::by_chunks(Address address, const Offsets& offsets, int element_bytes) {
  Listing& code = vectors_.code;
  const int per_chunk = kChunkBytes / element_bytes;
  Vec result;
  for (int first = 0; first < offsets.count; first += per_chunk) {
    const int count = std::min(per_chunk, offsets.count - first);
    Vec chunk;
    if (count > 1 && offsets.has_stride(element_bytes, first, count)) {
      chunk = read_bytes(address + offsets[first], count * element_bytes, kChunkBytes);
    } else if (offsets.has_stride(0, first, count)) {
      chunk = repeated(address + offsets[first], element_bytes, kChunkBytes);
    } else {
      for (int i = 0; i < count; ++i)
        chunk = insert_bytes(code, chunk, i * element_bytes, address + offsets[first + i], element_bytes);
    }
    result = first == 0 ? chunk.as(vectors_.bytes(element_bytes))
                        : insert_chunk(code, result, first / per_chunk, {.b = chunk});
  }
  return result;
}

Vec Loader::follow(const Gather& plan, DType dtype, Address address, const Offsets& offsets) {
  const int size = size_of(dtype);
  if (plan.kind == Gather::Kind::kRepeated)
    return repeated(address + offsets[0], plan.period * size, vectors_.bytes(size));
  if (plan.kind == Gather::Kind::kChunks)
    return finish(dtype, widen(dtype, by_chunks(address, offsets, size)));
  const Windows& windows = plan.windows;
  std::array<Vec, kMaxLanes> sources;
  for (int i = 0; i < windows.count; ++i) {
    const Address start = address + windows.starts[i];
    sources[i] = shared(windows_, {dtype, start, {.count = windows.lengths[i]}}, [&] {
      return widen(dtype, read_bytes(start, windows.lengths[i] * size, vectors_.bytes(size)));
    });
  }
  return finish(dtype, permute(vectors_.code, std::span(sources.data(), windows.count), std::max(4, size),
                               windows.map));
}

Vec Loader::gather(DType dtype, Address address, const Offsets& offsets, Readable readable) {
  const Gather plan = plan_gather(offsets, size_of(dtype), vectors_.lanes, vectors_.code.avx512(), readable);
  if (plan.kind == Gather::Kind::kBroadcast) return broadcast(dtype, address + offsets[0]);
  return shared(gathered_, {dtype, address, offsets}, [&] {
    if (plan.kind != Gather::Kind::kContiguous) return follow(plan, dtype, address, offsets);
    // Reading on into the idle lanes, where that is allowed, saves a mask.
    const bool whole = offsets[0] + std::int64_t{vectors_.lanes} * size_of(dtype) <= readable.end &&
                       readable.begin != readable.end;
    return contiguous(dtype, address + offsets[0], whole ? vectors_.lanes : offsets.count);
  });
}

std::vector<Vec> Loader::transposed(DType dtype, Address address, const Offsets& offsets) {
  Listing& code = vectors_.code;
  const int size = size_of(dtype);
  const int word_bytes = std::max(4, size);
  const int side = kChunkBytes / word_bytes;
  // Inserting from memory does the part of the transposition that crosses chunks, off the shuffle port.
  std::vector<Vec> words(side);
  for (int lane = 0; lane < offsets.count; ++lane) {
    Vec& vector = words[lane % side];
    vector = lane < side
                 ? code.load(kChunkBytes, vmovups, address + offsets[lane]).as(vectors_.bytes(word_bytes))
                 : insert_chunk(code, vector, lane / side, {.address = address + offsets[lane]});
  }
  for (int i = offsets.count; i < side; ++i) words[i] = words[0];
  transpose_chunks(code, words);
  if (size >= 4) return words;

  // Narrow elements travel as words, and are taken apart afterwards.
  std::vector<Vec> elements;
  const int bits = 8 * size;
  for (const Vec word : words) {
    for (int low = 0; low < 32; low += bits) {
      const Vec top = low + bits == 32 ? word : code.op(vpslld, word, 32 - bits - low);
      if (dtype == DType::kBF16) {
        elements.push_back(low == 0 ? top
                                    : code.op(vandps, top, vectors_.constant(ir::Type::kI32, 0xFFFF0000)));
        continue;
      }
      const Vec element =
          code.op(dtype == DType::kI8 || dtype == DType::kI16 ? vpsrad : vpsrld, top, 32 - bits);
      elements.push_back(dtype == DType::kF16 ? widen(dtype, pack_lanes(vectors_, element, size))
                                              : finish(dtype, element));
    }
  }
  return elements;
}

}  // namespace shapejit::x86
