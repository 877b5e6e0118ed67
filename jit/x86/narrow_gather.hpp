#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "x86/listing.hpp"
#include "x86/offsets.hpp"

namespace shapejit::x86 {

// Gathers elements of one or two bytes with byte shuffles, which work within chunks. A layer is a vector
// whose chunks each hold 16 bytes of memory, and a result takes its elements from as many layers as it needs.
class NarrowGather {
 public:
  struct Request {
    std::span<const std::int64_t> offsets;  // of each lane; the lanes past them become zero
    int element_bytes;
    int lane_bytes;    // bytes of a lane that its element does not fill become zero
    int position = 0;  // of the element in its lane
    int vector_bytes;
    Readable readable;  // if empty, each element is read alone
    // Each further plane is a result whose elements lie this far from the last one's. They share the layers.
    int planes = 1;
    std::int64_t plane_stride = 0;
  };

  // The request's offsets must outlive it.
  explicit NarrowGather(const Request& request);

  // For each result. Merging a chunk into a layer counts as half of one.
  int shuffles() const { return best_.half_shuffles / (2 * request_.planes); }
  std::vector<Vec> emit(Listing& code, Address address) const;

 private:
  // Runs of `width` chunks read the same memory.
  struct Layers {
    int width = 0;
    std::array<std::vector<std::int64_t>, 4> starts;  // for each run, and in it for each layer
    int count = 0;
    int half_shuffles = 0;
  };

  int chunks() const { return request_.vector_bytes / kChunkBytes; }
  int run_of(int lane, int width) const { return lane * request_.lane_bytes / (kChunkBytes * width); }
  Layers cover(int width) const;
  Vec read_layer(Listing& code, Address address, int layer) const;
  Vec read_each_element(Listing& code, Address address) const;

  Request request_;
  Layers best_;
};

}  // namespace shapejit::x86
