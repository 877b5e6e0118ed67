#include "x86/target.hpp"

#include <xbyak/xbyak_util.h>

namespace shapejit::x86 {

Target host_target() {
  using Xbyak::util::Cpu;
  const Cpu cpu;
  if (!cpu.has(Cpu::tAVX2) || !cpu.has(Cpu::tFMA) || !cpu.has(Cpu::tF16C) || !cpu.has(Cpu::tBMI2)) return {};
  if (!cpu.has(Cpu::tAVX512F) || !cpu.has(Cpu::tAVX512VL) || !cpu.has(Cpu::tAVX512BW) ||
      !cpu.has(Cpu::tAVX512DQ)) {
    return {.isa = Isa::kAvx2};
  }
  return {.isa = Isa::kAvx512, .bf16_dot = cpu.has(Cpu::tAVX512_BF16) ? PairDot::kNative : PairDot::kAbsent};
}

bool host_is_skylake_server() {
  const Xbyak::util::Cpu cpu;
  return cpu.has(Xbyak::util::Cpu::tINTEL) && cpu.displayFamily == 6 && cpu.displayModel == 0x55;
}

bool host_is_zen() {
  const Xbyak::util::Cpu cpu;
  return cpu.has(Xbyak::util::Cpu::tAMD) && cpu.displayFamily >= 0x17;
}

bool host_halves_wide_vectors() { return host_is_zen() && Xbyak::util::Cpu().displayFamily == 0x19; }

}  // namespace shapejit::x86
