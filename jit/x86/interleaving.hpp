#pragma once

#include <vector>

#include "x86/listing.hpp"

// Records of a few fields, such as the channels of a pixel. n vectors full of records of n fields hold as
// much as n vectors of one field each. Going from one form to the other takes about n log(n) cheap
// instructions.
namespace shapejit::x86 {

// Lanes have 4 or 8 bytes.
std::vector<Vec> split_into_fields(Listing& code, const std::vector<Vec>& records, int lane_bytes);
std::vector<Vec> join_into_records(Listing& code, const std::vector<Vec>& fields, int lane_bytes);

}  // namespace shapejit::x86
