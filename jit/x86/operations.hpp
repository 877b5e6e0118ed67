#pragma once

#include "ir/program.hpp"
#include "x86/vectors.hpp"

// Instruction selection: each IR operation as AVX-512 or AVX2 has it, or as a short sequence where it has
// none.
namespace shapejit::x86 {

// kAdd to kShiftRightSigned, and kScale, apart from the FMAs and kSqrt.
Vec binary(Vectors vectors, ir::Op op, ir::Type type, Vec a, Vec b);
Vec shift_by_constant(Vectors vectors, ir::Op op, ir::Type type, Vec x, std::uint64_t count);
Vec compare(Vectors vectors, ir::Op op, ir::Type type, Vec a, Vec b);
Vec convert(Vectors vectors, ir::Type from, ir::Type to, Vec x);
Vec look_up(Vectors vectors, const ir::Table& table, Vec index);

// accumulator += a * b, in place.
void multiply_add(Vectors vectors, ir::Type type, Vec accumulator, Vec a, Vec b);
// The same for lanes that each hold two bf16 values.
void multiply_add_pairs(Vectors vectors, Vec accumulator, Vec a, Vec b);

}  // namespace shapejit::x86
