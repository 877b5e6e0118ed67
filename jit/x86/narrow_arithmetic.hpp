#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ir/program.hpp"
#include "x86/listing.hpp"

namespace shapejit::x86 {

// Runs a program of copies and simple integer operations on lanes of one or two bytes, where the IR has four.
// A lane holds the low bits of a value, and a mask is 0 or 1. The program must outlive it.
class NarrowArithmetic {
 public:
  // Empty if the low bits are not enough for some result. Every output has elements of `lane_bytes`.
  static std::optional<NarrowArithmetic> of(const ir::Program& program, int lane_bytes);

  // `load` gives an input's elements as memory has them, and so are the outputs given.
  std::vector<Vec> emit(Listing& code, const std::function<Vec(int input)>& load) const;

 private:
  struct Range {
    std::int64_t low;
    std::int64_t high;
  };
  class Pass;

  NarrowArithmetic(const ir::Program& program, int lane_bytes)
      : program_(&program), lane_bytes_(lane_bytes) {}

  // Empty if the instruction cannot be done.
  std::optional<Range> range_of(const ir::Instruction& instruction) const;
  Range lane_range(bool is_signed) const;
  bool arguments_fit(const ir::Instruction& instruction, bool is_signed) const;
  bool shifts_out_high_bits(const ir::Instruction& instruction) const;

  const ir::Program* program_;
  int lane_bytes_;
  std::vector<Range> ranges_;  // of each value in full
};

}  // namespace shapejit::x86
