#pragma once

#include "x86/listing.hpp"
#include "x86/machine_code.hpp"

namespace shapejit::x86 {

// Gives a listing real registers in one pass, and encodes it. When registers run out, the value that is
// needed latest goes to the stack. Each loop locks the outside values that it uses most into what it can
// spare, and keeps on the stack any accumulators that do not fit. So every listing can be assembled.
MachineCode assemble(const Listing& listing);

}  // namespace shapejit::x86
