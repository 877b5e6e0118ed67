#pragma once

#include <cstdint>

namespace shapejit::x86 {

// A debugger that stops in code it does not know takes the top of the stack for the return address. That is
// right for a kernel with no frame. A kernel with one leaves this address there: it lies in the library,
// whose unwind tables describe the frame. So nothing is registered, and core files and stripped builds work.
//
// The frame is `push rbp; mov rbp, rsp`, then pushes of the first `saved_registers` of rbx and r12 to r15.
std::uintptr_t frame_marker(int saved_registers);

}  // namespace shapejit::x86
