#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ir/program.hpp"
#include "ir/ranges.hpp"
#include "x86/listing.hpp"

namespace shapejit::x86 {

// Runs a program of copies and simple integer operations on lanes of one or two bytes, where the IR has four.
// A lane holds the low bits of an integer, or an f16 or bf16 that is only selected or given another sign. A
// mask is 0 or 1. The program must outlive it.
class NarrowArithmetic {
 public:
  // Empty if the low bits are not enough for some result. No output has elements of more than `lane_bytes`.
  static std::optional<NarrowArithmetic> of(const ir::Program& program, int lane_bytes);

  // `load` gives an input's elements in lanes, and so are the outputs given. An input that is the same in
  // all lanes may be among the `uniform` ones instead, whose other entries are invalid.
  std::vector<Vec> emit(Listing& code, std::span<const Vec> uniform,
                        const std::function<Vec(int input)>& load) const;

  // Of the whole value, of which a lane may hold only the low bits.
  ir::Range range_of_output(std::size_t output) const { return ranges_[program_->outputs[output].value]; }

 private:
  class Pass;

  NarrowArithmetic(const ir::Program& program, int lane_bytes)
      : program_(&program), lane_bytes_(lane_bytes), ranges_(ir::value_ranges(program)) {}

  bool can_do(const ir::Instruction& instruction) const;
  // Whether a lane holds all of the value.
  bool is_whole(ir::ValueId id, bool is_signed) const;
  bool arguments_fit(const ir::Instruction& instruction, bool is_signed) const;
  // The value that a shift to the right extends the sign of, after a shift to the left. Else kNoValue.
  ir::ValueId wrapped_by(const ir::Instruction& shift) const;
  int spare_bits() const { return 32 - (8 * lane_bytes_); }

  const ir::Program* program_;
  int lane_bytes_;
  std::vector<ir::Range> ranges_;
};

}  // namespace shapejit::x86
