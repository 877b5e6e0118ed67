#pragma once

#include <cstdint>

#include "x86/listing.hpp"

namespace shapejit::x86 {

// A listing for the model of model.hpp: nested loops and branches over values that live for long, with
// accumulators, constants, masks, more pointers than there are registers, and stores that alias loads.
Listing random_listing(const Target& target, std::uint64_t seed);

}  // namespace shapejit::x86
