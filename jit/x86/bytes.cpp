#include "x86/bytes.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "ir/powers_of_two.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::x86 {
namespace {

using enum Mnemonic;

int log2_of(int size) { return std::countr_zero(static_cast<unsigned>(size)); }

// A mask has a bit for each word of a size that is whole words, and else for each byte.
int mask_bits(int size) { return size % 4 == 0 ? size / 4 : size; }
Vec mask_for_size(Listing& code, int size) {
  return code.mask_constant((std::uint64_t{1} << mask_bits(size)) - 1);
}

Vec read_masked(Listing& code, Address address, Vec mask, int size, int bytes) {
  return code.define(bytes,
                     {.mnemonic = size % 4 == 0 ? vmovups : vmovdqu8, .mask = mask, .address = address});
}

void write_with_mask(Listing& code, Address address, Vec mask, int size, Vec vector) {
  code.append({.mnemonic = size % 4 == 0 ? vmovups_store : vmovdqu8_store,
               .a = vector,
               .mask = mask,
               .address = address});
}

// Interleaving the first half of n vectors with the second, log2(n) times, transposes every chunk.
void transpose_narrow_chunks(Listing& code, std::vector<Vec>& vectors, int element_bytes) {
  const std::size_t half = vectors.size() / 2;
  for (std::size_t done = 1; done < vectors.size(); done *= 2) {
    const std::vector<Vec> before = vectors;
    for (std::size_t i = 0; i < half; ++i) {
      vectors[2 * i] = code.op(sized(vpunpcklbw, element_bytes == 2), before[i], before[half + i]);
      vectors[2 * i + 1] = code.op(sized(vpunpckhbw, element_bytes == 2), before[i], before[half + i]);
    }
  }
}

}  // namespace

Vec insert_bytes(Listing& code, Vec chunk, int position, Address address, int size) {
  if (!chunk.valid() && size >= 4) return code.load(kChunkBytes, size == 8 ? vmovsd : vmovss, address);
  constexpr std::array kInserts{vpinsrb, vpinsrw, vpinsrd, vpinsrq};
  return code.define(kChunkBytes, {.mnemonic = kInserts[log2_of(size)],
                                   .immediate = position / size,
                                   .a = chunk.valid() ? chunk : code.zero(kChunkBytes),
                                   .address = address});
}

Vec read_bytes(Listing& code, Address address, int size, int bytes) {
  if (is_power_of_two(size) && size >= kChunkBytes) return code.load(size, vmovups, address).as(bytes);
  if (is_power_of_two(size) && size >= 4) return insert_bytes(code, {}, 0, address, size).as(bytes);
  if (code.avx512()) return read_masked(code, address, mask_for_size(code, size), size, bytes);
  if (size % 4 == 0) {
    std::array<std::int32_t, 8> mask{};
    std::fill_n(mask.begin(), size / 4, -1);
    return code.define(bytes,
                       {.mnemonic = vmaskmovps, .a = code.constant(bytes, mask.data()), .address = address});
  }
  // AVX2 has no masked loads of bytes.
  const int whole = size / kChunkBytes * kChunkBytes;
  Vec chunk;
  for (int done = whole; done < size;) {
    const int piece = power_of_two_at_most(size - done);
    chunk = insert_bytes(code, chunk, done - whole, address + done, piece);
    done += piece;
  }
  if (whole == 0) return chunk.as(bytes);
  return insert_chunk(code, code.load(kChunkBytes, vmovups, address).as(bytes), 1, {.b = chunk});
}

Vec read_repeated(Listing& code, Address address, int period_bytes, int bytes) {
  if (period_bytes == bytes) return code.load(bytes, vmovups, address);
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

std::vector<Vec> read_transposed(Listing& code, std::span<const Address> addresses, int element_bytes,
                                 int bytes) {
  const int side = kChunkBytes / element_bytes;
  const int lanes = static_cast<int>(addresses.size());
  // Inserting from memory does the part of the transposition that crosses chunks, off the shuffle port.
  std::vector<Vec> vectors(side);
  for (int lane = 0; lane < lanes; ++lane) {
    Vec& vector = vectors[lane % side];
    vector = lane < side ? code.load(kChunkBytes, vmovups, addresses[lane]).as(bytes)
                         : insert_chunk(code, vector, lane / side, {.address = addresses[lane]});
  }
  for (int i = lanes; i < side; ++i) vectors[i] = vectors[0];
  if (element_bytes >= 4) {
    transpose_chunks(code, vectors);
  } else {
    transpose_narrow_chunks(code, vectors, element_bytes);
  }
  return vectors;
}

void write_from_chunk(Listing& code, Address address, Vec chunk, int position, int size) {
  while (size > 0) {
    const int piece = std::min(power_of_two_at_most(size), 1 << log2_of(position | kChunkBytes));
    switch (piece) {
      case 16:
        code.store(vmovups_store, address, chunk);
        break;
      case 8:
        code.store(position == 0 ? vmovsd_store : vmovhps, address, chunk);
        break;
      case 4:
        code.store(position == 0 ? vmovss_store : vpextrd, address, chunk, position / 4);
        break;
      default:
        code.store(piece == 2 ? vpextrw : vpextrb, address, chunk, position / piece);
    }
    address = address + piece;
    position += piece;
    size -= piece;
  }
}

void write_bytes(Listing& code, Address address, int size, Vec vector) {
  if (is_power_of_two(size) && size >= kChunkBytes)
    return code.store(vmovups_store, address, vector.as(size));
  if (is_power_of_two(size) || !code.avx512()) {
    for (int done = 0; done < size; done += kChunkBytes) {
      write_from_chunk(code, address + done, extract_chunk(code, vector, done / kChunkBytes), 0,
                       std::min(kChunkBytes, size - done));
    }
    return;
  }
  // The narrowest register that holds them crosses the fewest cache lines.
  const int bytes = std::max(kChunkBytes, power_of_two_at_least(size));
  write_with_mask(code, address, mask_for_size(code, size), size, vector.as(bytes));
}

Vec read_counted(Listing& code, Address address, Gpr count, int element_bytes, int bytes) {
  return read_masked(code, address, code.mask_of_count(count, mask_bits(element_bytes)), element_bytes,
                     bytes);
}

void write_counted(Listing& code, Address address, Gpr count, int element_bytes, Vec vector) {
  write_with_mask(code, address, code.mask_of_count(count, mask_bits(element_bytes)), element_bytes, vector);
}

}  // namespace shapejit::x86
