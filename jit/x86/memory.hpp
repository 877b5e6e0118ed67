#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "x86/narrow_gather.hpp"
#include "x86/offsets.hpp"
#include "x86/vectors.hpp"

namespace shapejit::x86 {

// Loads elements of any dtype from any offsets, as values of their compute type. It reads nothing outside
// the span of what it is asked for, and shares equal loads until the listing's epoch changes.
// It also computes what an address among the positions would hold.
class Loader {
 public:
  explicit Loader(Vectors vectors) : vectors_(vectors) {}

  int lanes() const { return vectors_.lanes; }

  // Lanes past `count` are zero.
  Vec contiguous(DType dtype, Address address, int count);
  Vec broadcast(DType dtype, Address address);
  Vec gather(DType dtype, Address address, const Offsets& offsets, Readable readable = {},
             std::int64_t pitch = 0);
  // Each of the first `count` lanes from an address of its own, which is asked for just before it is used.
  Vec one_by_one(DType dtype, int count, const std::function<Address(int lane)>& address_of);
  // AVX-512 only: as many contiguous elements as a register counts, which are fewer than the lanes.
  Vec counted(DType dtype, Address address, Gpr count);
  // A record of `count` contiguous elements for each lane, as a vector for each field. It reads only the
  // first `last_count` elements of the last record.
  std::vector<Vec> fields(DType dtype, Address address, int count, int last_count);
  // For narrow dtypes: `count` gathers, each `stride` bytes after the last, that share their loads.
  std::vector<Vec> planes(DType dtype, Address address, const Offsets& offsets, int count,
                          std::int64_t stride, Readable readable);
  // The first elements of a vector, each in a lane. A bool or a bf16 still has the bits that memory had.
  Vec widen(DType dtype, Vec packed);
  // From a vector full of narrow elements, the `index`th of each word; for f16, the `index`th half of them.
  Vec part(DType dtype, Vec dense, int index);
  // The 16 bytes at each lane's offset, as one vector for each element in them.
  std::vector<Vec> transposed(DType dtype, Address address, const Offsets& offsets);

 private:
  struct Loaded {
    DType dtype;
    Address address;
    Offsets offsets;
    Vec value;
  };

  template <class Load>
  Vec shared(std::vector<Loaded>& loaded, const Loaded& key, const Load& load);
  Vec follow(const Gather& plan, DType dtype, Address address, const Offsets& offsets);
  Vec positions(DType dtype, Address address, const Offsets& offsets);
  Vec by_chunks(Address address, const Offsets& offsets, int element_bytes);
  NarrowGather plan_narrow(DType dtype, const Offsets& offsets, Readable readable, int planes = 1,
                           std::int64_t plane_stride = 0) const;
  Vec finish_narrow(DType dtype, Vec gathered);

  Vec finish(DType dtype, Vec widened);

  Vectors vectors_;
  int epoch_ = -1;
  std::vector<Loaded> windows_;
  std::vector<Loaded> gathered_;
};

// The low one or two bytes of each 32-bit lane, side by side.
Vec pack_lanes(Vectors vectors, Vec words, int element_bytes);

// A mask becomes 0 or 1, so that every dtype has 32- or 64-bit lanes that can be permuted.
Vec as_lanes(Vectors vectors, DType dtype, Vec value);
// The inverse of Loader::part, for all parts together.
Vec join_parts(Vectors vectors, DType dtype, std::span<const Vec> parts);

// Stores values of a dtype's compute type. Only the lanes' own bytes are written.
// Neighbouring lanes may be the same element, with the same value.
void store_contiguous(Vectors vectors, DType dtype, Address address, int count, Vec value);
// Whole vectors, one after another.
void store_vectors(Vectors vectors, DType dtype, Address address, std::span<const Vec> values);
// The inverse of Loader::fields, for whole records.
void store_fields(Vectors vectors, DType dtype, Address address, std::vector<Vec> fields);
void store_counted(Vectors vectors, DType dtype, Address address, Gpr count, Vec value);
void scatter(Vectors vectors, DType dtype, Address address, const Offsets& offsets, Vec value);
// Past the caches. The address is aligned to the vector that the dtype's lanes fill.
void store_streaming(Vectors vectors, DType dtype, Address address, Vec value);

}  // namespace shapejit::x86
