#include <algorithm>
#include <array>
#include <vector>

#include "x86/bytes.hpp"
#include "x86/interleaving.hpp"
#include "x86/memory.hpp"

namespace shapejit::x86 {
namespace {

using enum Mnemonic;

// The elements side by side, as memory has them.
Vec narrow(Vectors vectors, DType dtype, Vec lanes) {
  if (size_of(dtype) >= 4) return lanes;
  if (dtype == DType::kF16) return vectors.code.resize(vectors.bytes(2), vcvtps2ph, lanes, 0);
  return pack_lanes(vectors, dtype == DType::kBF16 ? vectors.code.op(vpsrld, lanes, 16) : lanes,
                    size_of(dtype));
}

// AVX2 packs two vectors into one in each step, with saturation. These are up to 4 vectors' elements of one
// byte, or 2 vectors' of two.
Vec pack_together(Vectors vectors, DType dtype, std::span<const Vec> values) {
  Listing& code = vectors.code;
  const bool is_mask = dtype == DType::kBool;
  std::vector<Vec> words;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (is_mask && vectors.wide) {
      if (i % 2 == 1) continue;  // masks of 64 bits go in pairs
      const Vec pairs =
          code.op(vshufps, values[i], values[std::min(i + 1, values.size() - 1)], kEvenQuarters);
      words.push_back(code.op(vpermq, pairs, 0b11'01'10'00));
    } else if (dtype == DType::kBF16) {
      words.push_back(code.op(vpsrld, values[i], 16));
    } else if (is_mask) {
      words.push_back(values[i]);
    } else {
      words.push_back(
          code.op(vandps, values[i], vectors.constant(ir::Type::kI32, size_of(dtype) == 1 ? 0xFF : 0xFFFF)));
    }
  }
  const auto pair_from = [&](std::size_t i) {
    return code.op(is_mask ? vpackssdw : vpackusdw, words[i], words[std::min(i + 1, words.size() - 1)]);
  };
  Vec packed = pair_from(0);
  const bool has_two_chunks = packed.bytes > kChunkBytes;
  if (size_of(dtype) == 2) return has_two_chunks ? code.op(vpermq, packed, 0b11'01'10'00) : packed;
  packed = code.op(is_mask ? vpacksswb : vpackuswb, packed, words.size() > 2 ? pair_from(2) : packed);
  if (has_two_chunks) packed = permute(code, {&packed, 1}, 4, {0, 4, 1, 5, 2, 6, 3, 7});
  return is_mask ? code.op(vandps, packed, code.splat(packed.bytes, 4, 0x01010101)) : packed;
}

void write_by_chunks(Listing& code, Address address, const Offsets& offsets, int size, Vec packed) {
  const int per_chunk = kChunkBytes / size;
  for (int first = 0; first < offsets.count; first += per_chunk) {
    const int end = std::min(first + per_chunk, offsets.count);
    if (first > 0 && end - first == per_chunk && offsets.has_stride(size, first, per_chunk)) {
      code.store(code.avx512() ? vextractf32x4_store : vextractf128_store, offsets.address_of(first, address),
                 packed, first / per_chunk);
      continue;
    }
    const Vec chunk = extract_chunk(code, packed, first / per_chunk);
    for (int lane = first; lane < end;) {
      int run = 1;
      while (lane + run < end && offsets.has_stride(size, lane + run - 1, 2)) ++run;
      write_from_chunk(code, offsets.address_of(lane, address), chunk, (lane - first) * size, run * size);
      lane += run;
      while (lane < end && offsets.has_stride(0, lane - 1, 2)) ++lane;
    }
  }
}

// Of adjacent elements, which write_by_chunks stores together.
int runs_in_chunks(const Offsets& offsets, int size) {
  int runs = 0;
  for (int lane = 0; lane < offsets.count; ++lane) {
    const bool continues = lane % (kChunkBytes / size) != 0 &&
                           (offsets.has_stride(size, lane - 1, 2) || offsets.has_stride(0, lane - 1, 2));
    runs += continues ? 0 : 1;
  }
  return runs;
}

// `elements` has a bit for each element to write.
void write_masked(Listing& code, Address address, unsigned elements, int size, Vec packed) {
  const int bits_each = size >= 4 ? size / 4 : size;
  std::uint64_t mask = 0;
  for (int i = 0; i < kMaxLanes; ++i)
    mask |= (elements >> i & 1U) * ((std::uint64_t{1} << bits_each) - 1) << (i * bits_each);
  code.append({.mnemonic = size >= 4 ? vmovups_store : vmovdqu8_store,
               .a = packed,
               .mask = code.mask_constant(mask),
               .address = address});
}

}  // namespace

Vec as_lanes(Vectors vectors, DType dtype, Vec value) {
  if (dtype != DType::kBool) return value;
  return vectors.select(ir::Type::kI32, value, vectors.constant(ir::Type::kI32, 1),
                        vectors.constant(ir::Type::kI32, 0));
}

Vec pack_lanes(Vectors vectors, Vec words, int element_bytes) {
  Listing& code = vectors.code;
  if (code.avx512())
    return code.resize(vectors.bytes(element_bytes), element_bytes == 1 ? vpmovdb : vpmovdw, words);
  BytePicks picks{};
  for (int i = 0; i < 4 * element_bytes; ++i)
    picks[i] = picks[kChunkBytes + i] = i / element_bytes * 4 + i % element_bytes;
  const Vec packed = shuffle_bytes(code, words, picks);
  if (words.bytes == kChunkBytes) return packed;
  return code.op(element_bytes == 1 ? vunpcklps : vunpcklpd, packed.as(kChunkBytes),
                 upper_half(code, packed));
}

Vec join_parts(Vectors vectors, DType dtype, std::span<const Vec> parts) {
  Listing& code = vectors.code;
  if (dtype == DType::kF16) {
    const Vec low = narrow(vectors, dtype, parts[0]).as(vectors.bytes(4));
    return code.op(code.avx512() ? vinsertf32x8 : vinsertf128, low, narrow(vectors, dtype, parts[1]), 1);
  }
  const auto masked = [&](Vec lanes, std::uint32_t bits) {
    return code.op(vandps, lanes, vectors.constant(ir::Type::kI32, bits));
  };
  if (dtype == DType::kBF16)
    return code.op(vorps, code.op(vpsrld, parts[0], 16), masked(parts[1], 0xFFFF0000));
  const int bits = 8 * size_of(dtype);
  Vec dense;
  for (int index = 0; index < std::ssize(parts); ++index) {
    Vec lanes = as_lanes(vectors, dtype, parts[index]);
    if (dtype != DType::kBool && index + 1 < std::ssize(parts)) lanes = masked(lanes, (1U << bits) - 1);
    dense = index == 0 ? lanes : code.op(vorps, dense, code.op(vpslld, lanes, index * bits));
  }
  return dense;
}

void store_counted(Vectors vectors, DType dtype, Address address, Gpr count, Vec value) {
  write_counted(vectors.code, address, count, size_of(dtype),
                narrow(vectors, dtype, as_lanes(vectors, dtype, value)));
}

void store_contiguous(Vectors vectors, DType dtype, Address address, int count, Vec value) {
  write_bytes(vectors.code, address, count * size_of(dtype),
              narrow(vectors, dtype, as_lanes(vectors, dtype, value)));
}

void store_vectors(Vectors vectors, DType dtype, Address address, std::span<const Vec> values) {
  const int size = size_of(dtype);
  const bool packs = !vectors.code.avx512() && size < 4 && dtype != DType::kF16;
  while (!values.empty()) {
    const std::size_t count = packs ? std::min<std::size_t>(4 / size, values.size()) : 1;
    const int bytes = static_cast<int>(count) * vectors.lanes * size;
    if (count == 1) {
      store_contiguous(vectors, dtype, address, vectors.lanes, values[0]);
    } else {
      write_bytes(vectors.code, address, bytes, pack_together(vectors, dtype, values.first(count)));
    }
    address = address + bytes;
    values = values.subspan(count);
  }
}

void store_fields(Vectors vectors, DType dtype, Address address, std::vector<Vec> fields) {
  for (Vec& field : fields) field = as_lanes(vectors, dtype, field);
  store_vectors(vectors, dtype == DType::kBool ? DType::kU8 : dtype, address,
                join_into_records(vectors.code, fields, std::max(4, size_of(dtype))));
}

void store_streaming(Vectors vectors, DType dtype, Address address, Vec value) {
  vectors.code.store(vmovntps, address, narrow(vectors, dtype, as_lanes(vectors, dtype, value)));
}

void scatter(Vectors vectors, DType dtype, Address address, const Offsets& offsets, Vec value) {
  Listing& code = vectors.code;
  const int size = size_of(dtype);
  if (offsets.has_stride(size))
    return store_contiguous(vectors, dtype, offsets.address_of(0, address), offsets.count, value);
  const Vec lanes = as_lanes(vectors, dtype, value);

  // A window costs a permute and a store. AVX2 has no cheap masked store, so there it must have no gaps.
  const Windows windows = cover_with_windows(offsets, size, vectors.lanes, {});
  const bool dense = windows.count == 1 && windows.lengths[0] == offsets.count && !offsets.repeats();
  if (!dense && (!code.avx512() || windows.count == 0 || 2 * windows.count > runs_in_chunks(offsets, size))) {
    return write_by_chunks(code, address, offsets, size, narrow(vectors, dtype, lanes));
  }
  for (int window = 0; window < windows.count; ++window) {
    LaneMap map;
    map.fill(kAnyLane);
    unsigned elements = 0;
    for (int lane = 0; lane < offsets.count; ++lane) {
      if (windows.map[lane] / vectors.lanes != window) continue;
      map[windows.map[lane] % vectors.lanes] = lane;
      elements |= 1U << (windows.map[lane] % vectors.lanes);
    }
    const Vec packed = narrow(vectors, dtype, permute(code, std::span(&lanes, 1), std::max(4, size), map));
    const Address start = offsets.address_of(0, address) + (windows.starts[window] - offsets[0]);
    if (dense) return write_bytes(code, start, offsets.count * size, packed);
    write_masked(code, start, elements, size, packed);
  }
}

}  // namespace shapejit::x86
