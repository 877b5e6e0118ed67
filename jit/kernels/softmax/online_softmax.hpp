#pragma once

#include <cstdint>

#include "kernels/operand.hpp"
#include "x86/machine_code.hpp"
#include "x86/target.hpp"

namespace shapejit::kernels {

// One block of a softmax whose rows arrive in blocks. It replaces each score by exp(score - peak), where the
// peak is the row's highest score so far, and tells how to bring sums over earlier blocks to the new peak.
//
// It works on strips of whole vectors. Each lane of a strip is a row of its own, or
// else the strip is one row.
struct OnlineSoftmax {
  // What is kept for each strip, one vector of each.
  enum Field : std::uint8_t {
    kPeak,     // starts as the lowest finite number, so that a score of -inf always weighs 0
    kTotal,    // of the weights; starts as 0
    kRescale,  // exp(old peak - peak)
    kInverse,  // 1 / total
    kFields,
  };

  x86::Target target;
  std::int64_t strips = 1;
  Size vectors;  // in each strip
  bool strip_is_one_row = false;
  bool inverts_zero_to_zero = false;
  Operand scores;                 // f32 or f64, with strides from strip to strip and from vector to vector
  Operand state;                  // of the same dtype; its second stride is 0
  std::int64_t field_stride = 0;  // in bytes

  int lanes() const { return target.vector_bytes() / size_of(scores.dtype); }

  // Two programs that join the results over two sets of keys. Their inputs are the first set's peak and its
  // sum or total, then the same of the second.
  ir::Program joined_sum_program() const;
  ir::Program joined_fields_program() const;  // its outputs are the fields

  std::string name() const;
  std::string explain(ir::ProgramPrinter& print) const;
  x86::MachineCode generate() const;
  void interpret(Arguments arguments) const;
  bool operator==(const OnlineSoftmax&) const = default;
};

}  // namespace shapejit::kernels
