#include "x86/displaced.hpp"

#include <algorithm>

#include "x86/memory.hpp"
#include "x86/operations.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::x86 {
namespace {

bool is_uniform(const Listing& code, const Lanes& lanes) {
  return lanes.place.address.valid() ? lanes.place.offsets.has_stride(0) : code.is_uniform(lanes.vector);
}

// If no operand has them, the lanes go to a vector of the exchange.
Place in_memory(Vectors vectors, const Lanes& lanes, std::int64_t slot) {
  if (lanes.place.address.valid()) return lanes.place;
  Place place{vectors.code.exchange() + slot * Listing::kExchangeStride};
  while (place.offsets.count < vectors.lanes)
    place.offsets.push_back(std::int64_t{place.offsets.count} * size_of(lanes.dtype));
  store_contiguous(vectors, lanes.dtype, place.address, vectors.lanes, lanes.vector);
  return place;
}

// An address has room for one index.
Address without_index(Listing& code, Address address) {
  if (address.index == 0) return address;
  code.assign(code.scratch(Scratch::kPointer), address);
  return code.at(code.scratch(Scratch::kPointer));
}

Address displaced(Listing& code, Address address, DType dtype) {
  return code.indexed(without_index(code, address), Scratch::kDisplacement, size_of(dtype));
}

// The displaced addresses of lanes, from the first on. Each holds until the next one is asked for.
class DisplacedLanes {
 public:
  DisplacedLanes(Vectors vectors, DType dtype, const Place& place, const Lanes& displacement)
      : code_(vectors.code),
        dtype_(dtype),
        place_(place),
        integer_(displacement.dtype),
        integers_(in_memory(vectors, displacement, 0)),
        // A core forwards only about one load a cycle from a vector that it has just stored.
        in_pairs_(!displacement.place.address.valid() && integer_ == DType::kI32) {}

  Address operator()(int lane) const {
    if (in_pairs_) {
      if (lane % 2 == 0) code_.load_integer(Scratch::kPair, DType::kI64, integers_.of_lane(lane));
      code_.take_low_half(Scratch::kDisplacement, Scratch::kPair);
    } else {
      code_.load_integer(Scratch::kDisplacement, integer_, integers_.of_lane(lane));
    }
    return displaced(code_, place_.of_lane(lane), dtype_);
  }

 private:
  Listing& code_;
  DType dtype_;
  const Place& place_;
  DType integer_;
  Place integers_;
  bool in_pairs_;
};

// Where the lanes lie, if they all have one displacement.
Place displaced_together(Listing& code, DType dtype, Place place, const Lanes& displacement) {
  if (displacement.place.address.valid()) {
    code.load_integer(Scratch::kDisplacement, displacement.dtype, displacement.place.of_lane(0));
  } else {
    code.take_first_lane(Scratch::kDisplacement, displacement.dtype, displacement.vector);
  }
  const Address address = displaced(code, place.address, dtype);
  if (place.offsets.indices != Offsets().indices) return {without_index(code, address), place.offsets};
  place.offsets.indices.fill(address.index);
  return place;
}

Vec add_elements(Vectors vectors, DType dtype, Vec a, Vec b) {
  return binary(vectors, dtype == DType::kBool ? ir::Op::kOr : ir::Op::kAdd, ir::compute_type(dtype), a, b);
}

bool has_distinct_lanes(Offsets offsets) {
  std::ranges::sort(std::span(offsets.bytes).first(offsets.count));
  return offsets.share_index() && !offsets.repeats();
}

}  // namespace

Vec load_displaced(Vectors vectors, DType dtype, const Place& place, const Lanes& displacement) {
  Loader loader(vectors);
  if (is_uniform(vectors.code, displacement)) {
    const Place moved = displaced_together(vectors.code, dtype, place, displacement);
    return loader.gather(dtype, moved.address, moved.offsets);
  }
  return loader.one_by_one(dtype, place.offsets.count, DisplacedLanes(vectors, dtype, place, displacement));
}

void prefetch_displaced(Listing& code, DType dtype, const Place& place, const Lanes& displacement,
                        bool is_first) {
  const Place moved = displaced_together(code, dtype, place, displacement);
  if (is_first) code.append({.mnemonic = Mnemonic::prefetcht0, .address = moved.of_lane(0)});
  code.append({.mnemonic = Mnemonic::prefetcht0, .address = moved.of_lane(moved.offsets.count - 1)});
}

void store_displaced(Vectors vectors, const Place& place, const Lanes& displacement, const Lanes& value,
                     bool adds) {
  Listing& code = vectors.code;
  const DType dtype = value.dtype;
  if (is_uniform(code, displacement) && has_distinct_lanes(place.offsets)) {
    const auto [address, offsets] = displaced_together(code, dtype, place, displacement);
    const Vec stored =
        adds ? add_elements(vectors, dtype, Loader(vectors).gather(dtype, address, offsets), value.vector)
             : value.vector;
    return scatter(vectors, dtype, address, offsets, stored);
  }
  const Place elements = in_memory(vectors, value, 1);
  const DisplacedLanes address_of(vectors, dtype, place, displacement);
  const Vectors few{code, kChunkBytes / std::max(4, size_of(dtype)), size_of(dtype) == 8};
  for (int lane = 0; lane < place.offsets.count; ++lane) {
    if (adds && is_floating(dtype)) {
      const Address address = address_of(lane);
      Loader loader(few);
      const Vec term = loader.contiguous(dtype, elements.of_lane(lane), 1);
      store_contiguous(few, dtype, address, 1,
                       add_elements(few, dtype, loader.contiguous(dtype, address, 1), term));
    } else {
      const IntegerStore sum = dtype == DType::kBool ? IntegerStore::kOr : IntegerStore::kAdd;
      code.load_integer(Scratch::kElement, dtype, elements.of_lane(lane));
      code.store_integer(adds ? sum : IntegerStore::kReplace, address_of(lane), dtype, Scratch::kElement);
    }
  }
}

}  // namespace shapejit::x86
