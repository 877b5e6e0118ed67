#pragma once

#include <cstdint>

#include "ir/program.hpp"

namespace shapejit::x86 {

// kAvx2 includes FMA, F16C and BMI2; kAvx512 adds the F, VL, BW and DQ extensions.
enum class Isa : std::uint8_t { kNone, kAvx2, kAvx512 };

// Whether products of bf16 pairs are summed in one step. Tests emulate the step where no processor has it.
enum class PairDot : std::uint8_t { kAbsent, kNative, kEmulated };

// What code may be generated for.
struct Target {
  Isa isa = Isa::kNone;
  PairDot bf16_dot = PairDot::kAbsent;
  std::uint8_t register_limit = 32;  // tests lower it, down to kMinRegisters, to force spills
  bool has_vnni = false;             // AVX-512 VNNI, or with AVX2, AVX-VNNI

  static constexpr int kMinRegisters = 6;

  bool avx512() const { return isa == Isa::kAvx512; }
  int vector_bytes() const { return avx512() ? 64 : 32; }
  int vector_registers() const { return avx512() || register_limit < 16 ? register_limit : 16; }
  ir::Features features() const {
    ir::Features features{.exponent_ops = avx512(), .register_table_bytes = avx512() ? 128 : 32};
    if (isa != Isa::kNone && bf16_dot != PairDot::kAbsent)
      features.sum_steps |= bit_of(ir::SumStep::kBf16Pairs);
    if (isa != Isa::kNone) features.sum_steps |= bit_of(ir::SumStep::kByteQuads);
    return features;
  }
  bool operator==(const Target&) const = default;
};

// The best that this processor and operating system can run.
Target host_target();

// Which core this processor has, as CPUID names it.
struct CoreId {
  enum class Vendor : std::uint8_t { kOther, kIntel, kAmd };

  Vendor vendor = Vendor::kOther;
  int family = 0;
  int model = 0;

  bool operator==(const CoreId&) const = default;
};

CoreId host_core_id();

}  // namespace shapejit::x86
