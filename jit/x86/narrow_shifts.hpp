#pragma once

#include "ir/program.hpp"
#include "x86/listing.hpp"

namespace shapejit::x86 {

// How far lanes of one or two bytes are shifted. A count past their width shifts every bit out.
struct ShiftCount {
  Vec lanes;               // an unsigned count in each; invalid for a constant
  bool is_uniform = true;  // the same in all lanes
  int constant = 0;
};

// `op` is one of the IR's three shifts.
Vec shift_narrow_lanes(Listing& code, ir::Op op, int lane_bytes, Vec x, ShiftCount count);

}  // namespace shapejit::x86
