#include "x86/target.hpp"

#include <xbyak/xbyak_util.h>

namespace shapejit::x86 {

Target host_target() {
  using Xbyak::util::Cpu;
  const Cpu cpu;
  if (!cpu.has(Cpu::tAVX2) || !cpu.has(Cpu::tFMA) || !cpu.has(Cpu::tF16C) || !cpu.has(Cpu::tBMI2)) return {};
  if (!cpu.has(Cpu::tAVX512F) || !cpu.has(Cpu::tAVX512VL) || !cpu.has(Cpu::tAVX512BW) ||
      !cpu.has(Cpu::tAVX512DQ)) {
    return {.isa = Isa::kAvx2, .has_vnni = cpu.has(Cpu::tAVX_VNNI)};
  }
  return {.isa = Isa::kAvx512,
          .bf16_dot = cpu.has(Cpu::tAVX512_BF16) ? PairDot::kNative : PairDot::kAbsent,
          .has_vnni = cpu.has(Cpu::tAVX512_VNNI)};
}

CoreId host_core_id() {
  using Xbyak::util::Cpu;
  const Cpu cpu;
  CoreId id{.family = static_cast<int>(cpu.displayFamily), .model = static_cast<int>(cpu.displayModel)};
  if (cpu.has(Cpu::tINTEL)) id.vendor = CoreId::Vendor::kIntel;
  if (cpu.has(Cpu::tAMD)) id.vendor = CoreId::Vendor::kAmd;
  return id;
}

}  // namespace shapejit::x86
