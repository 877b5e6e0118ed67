#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "x86/listing.hpp"
#include "x86/offsets.hpp"

// Moving bytes between memory and vectors, whatever they stand for.
namespace shapejit::x86 {

// Exactly `size` bytes, and zeros after them, in a vector of `bytes`.
Vec read_bytes(Listing& code, Address address, int size, int bytes);
// A power of two of bytes, over and over.
Vec read_repeated(Listing& code, Address address, int period_bytes, int bytes);
// Puts `size` bytes, a power of two up to 8, at byte `position` of a chunk. A new chunk is otherwise zero.
Vec insert_bytes(Listing& code, Vec chunk, int position, Address address, int size);
// The 16 bytes at each lane's address, as one vector of `bytes` for each element in them.
std::vector<Vec> read_transposed(Listing& code, std::span<const Address> addresses, int element_bytes,
                                 int bytes);

// The first `size` bytes of a vector.
void write_bytes(Listing& code, Address address, int size, Vec vector);
// Writes `size` bytes from byte `position` of a chunk, in pieces that are aligned within it.
void write_from_chunk(Listing& code, Address address, Vec chunk, int position, int size);

// AVX-512 only: as many elements as a register counts, which are fewer than fill a vector.
Vec read_counted(Listing& code, Address address, Gpr count, int element_bytes, int bytes);
void write_counted(Listing& code, Address address, Gpr count, int element_bytes, Vec vector);

}  // namespace shapejit::x86
