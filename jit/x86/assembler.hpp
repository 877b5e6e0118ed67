#pragma once

#include <cstdint>
#include <memory>

#include "x86/listing.hpp"
#include "x86/machine_code.hpp"

namespace shapejit::x86 {

// A real vector register at some width, or a mask register.
struct Reg {
  std::int8_t index = -1;
  std::uint8_t bytes = 0;
};

// An instruction with real registers. B is `address` if that is valid.
struct Encoding {
  Mnemonic mnemonic;
  std::int32_t immediate = 0;
  Reg dst;
  Reg a;
  Reg b;
  Reg c;
  Reg mask;
  bool zeroing = false;
  bool broadcast = false;
  Address address;
};

// Turns a listing's instructions into bytes, through xbyak. It places the general registers, and writes the
// control flow and the stack frame; vector registers are its caller's to choose.
class Assembler {
 public:
  explicit Assembler(const Listing& listing);
  ~Assembler();
  Assembler(const Assembler&) = delete;
  Assembler& operator=(const Assembler&) = delete;

  void emit(const Encoding& encoding);
  // One more vector's worth of stack.
  Address new_spill_slot();
  MachineCode finish();

 private:
  class Generator;
  std::unique_ptr<Generator> generator_;
};

}  // namespace shapejit::x86
