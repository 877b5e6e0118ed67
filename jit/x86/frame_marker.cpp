#include "x86/frame_marker.hpp"

#include <bit>

// Never run. Each byte has the unwind rules for one more saved register.
extern "C" [[gnu::visibility("hidden")]] const char shapejit_generated_kernel[];
asm(R"(
  .pushsection .text
  .globl shapejit_generated_kernel
  .hidden shapejit_generated_kernel
  .type shapejit_generated_kernel, @function
shapejit_generated_kernel:
  .cfi_startproc
  .cfi_def_cfa %rbp, 16
  .cfi_offset %rbp, -16
  int3
  .cfi_offset %rbx, -24
  int3
  .cfi_offset %r12, -32
  int3
  .cfi_offset %r13, -40
  int3
  .cfi_offset %r14, -48
  int3
  .cfi_offset %r15, -56
  int3
  int3
  .cfi_endproc
  .size shapejit_generated_kernel, . - shapejit_generated_kernel
  .popsection
)");

namespace shapejit::x86 {

std::uintptr_t frame_marker(int saved_registers) {
  // Unwinders look up the byte before a return address.
  return std::bit_cast<std::uintptr_t>(&shapejit_generated_kernel[0]) + saved_registers + 1;
}

}  // namespace shapejit::x86
