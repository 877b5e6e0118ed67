#pragma once

#include "x86/offsets.hpp"
#include "x86/vectors.hpp"

// Loads and stores of elements whose places are computed. Lanes that go their own ways do so through a
// general register: gather instructions are no faster on most cores, far slower on some, and lack narrow
// elements.
namespace shapejit::x86 {

// Where the lanes of an operand lie.
struct Place {
  Address address;
  Offsets offsets;

  Address of_lane(int lane) const { return offsets.address_of(lane, address); }
};

// A value that may be needed lane by lane. That is quicker from the operand that has it, if one does.
struct Lanes {
  DType dtype;
  Vec vector;  // which a displacement that has a place does not need
  Place place;
};

// Each lane lies so many elements after its place as its displacement says.
Vec load_displaced(Vectors vectors, DType dtype, const Place& place, const Lanes& displacement);

// The last lane, and for the first of several neighbouring vectors the first lane too.
void prefetch_displaced(Listing& code, DType dtype, const Place& place, const Lanes& displacement,
                        bool is_first);

// From the first lane to the last, each replaces its element or is added to it.
void store_displaced(Vectors vectors, const Place& place, const Lanes& displacement, const Lanes& value,
                     bool adds);

}  // namespace shapejit::x86
