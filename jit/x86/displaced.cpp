#include "x86/displaced.hpp"

#include <algorithm>

#include "x86/bytes.hpp"
#include "x86/memory.hpp"
#include "x86/operations.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::x86 {
namespace {

// The displaced addresses of lanes. Each holds until the next one is asked for.
class DisplacedLanes {
 public:
  DisplacedLanes(Listing& code, DType dtype, const Place& place, Displacement displacement)
      : code_(code),
        place_(place),
        element_bytes_(size_of(dtype)),
        lane_bytes_(ir::bits_of(displacement.type) / 8) {
    code.store(Mnemonic::vmovups_store, code.exchange(), displacement.lanes);
  }

  Address operator[](int lane) const {
    const Address displacement = code_.exchange() + std::int64_t{lane} * lane_bytes_;
    return code_.displaced(place_.of_lane(lane), element_bytes_, {.address = displacement}, lane_bytes_);
  }

 private:
  Listing& code_;
  const Place& place_;
  int element_bytes_;
  int lane_bytes_;
};

// The address to which the offsets apply, if all lanes have one displacement.
Address displaced_together(Listing& code, DType dtype, const Place& place, Displacement displacement) {
  const Address address =
      code.displaced(place.address, size_of(dtype), {.a = displacement.lanes.as(kChunkBytes)},
                     ir::bits_of(displacement.type) / 8);
  return code.without_index(address);
}

Vec add_elements(Vectors vectors, DType dtype, Vec a, Vec b) {
  return binary(vectors, dtype == DType::kBool ? ir::Op::kOr : ir::Op::kAdd, ir::compute_type(dtype), a, b);
}

bool has_distinct_lanes(Offsets offsets) {
  const std::span bytes = std::span(offsets.bytes).first(offsets.count);
  std::ranges::sort(bytes);
  return offsets.share_index() && !offsets.repeats();
}

}  // namespace

Vec load_displaced(Vectors vectors, DType dtype, const Place& place, Displacement displacement) {
  Listing& code = vectors.code;
  Loader loader(vectors);
  if (code.is_uniform(displacement.lanes))
    return loader.gather(dtype, displaced_together(code, dtype, place, displacement), place.offsets);
  const DisplacedLanes lanes(code, dtype, place, displacement);
  return loader.one_by_one(dtype, place.offsets.count, [&](int lane) { return lanes[lane]; });
}

void store_displaced(Vectors vectors, DType dtype, const Place& place, Displacement displacement, Vec value,
                     bool adds) {
  Listing& code = vectors.code;
  if (code.is_uniform(displacement.lanes) && has_distinct_lanes(place.offsets)) {
    const Address address = displaced_together(code, dtype, place, displacement);
    if (adds)
      value = add_elements(vectors, dtype, Loader(vectors).gather(dtype, address, place.offsets), value);
    return scatter(vectors, dtype, address, place.offsets, value);
  }
  const int size = size_of(dtype);
  const Address elements = code.exchange() + Listing::kExchangeStride;
  store_contiguous(vectors, dtype, elements, vectors.lanes, value);
  const DisplacedLanes lanes(code, dtype, place, displacement);
  const Vectors few{code, kChunkBytes / std::max(4, size), size == 8};
  for (int lane = 0; lane < place.offsets.count; ++lane) {
    const Address element = elements + std::int64_t{lane} * size;
    const Address address = lanes[lane];
    if (adds && is_floating(dtype)) {
      Loader loader(few);
      const Vec sum = add_elements(few, dtype, loader.contiguous(dtype, address, 1),
                                   loader.contiguous(dtype, element, 1));
      store_contiguous(few, dtype, address, 1, sum);
    } else {
      const ElementStore sum = dtype == DType::kBool ? ElementStore::kOr : ElementStore::kAdd;
      code.store_element(adds ? sum : ElementStore::kReplace, address, element, size);
    }
  }
}

}  // namespace shapejit::x86
