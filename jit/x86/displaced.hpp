#pragma once

#include "x86/offsets.hpp"
#include "x86/vectors.hpp"

// Loads and stores of elements whose places are computed. Lanes that go their own ways do so through a
// general register: gather instructions are no faster on most cores, far slower on some, and lack narrow
// elements.
namespace shapejit::x86 {

// Where the lanes of an operand lie before they are displaced.
struct Place {
  Address address;
  Offsets offsets;

  Address of_lane(int lane) const { return offsets.address_of(lane, address); }
};

// How many elements further on each lane lies.
struct Displacement {
  Vec lanes;
  ir::Type type;  // an integer
};

Vec load_displaced(Vectors vectors, DType dtype, const Place& place, Displacement displacement);

// From the first lane to the last, each replaces its element or is added to it.
void store_displaced(Vectors vectors, DType dtype, const Place& place, Displacement displacement, Vec value,
                     bool adds);

}  // namespace shapejit::x86
