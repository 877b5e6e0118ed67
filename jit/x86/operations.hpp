#pragma once

#include <unordered_map>

#include "ir/program.hpp"
#include "x86/vectors.hpp"

// Instruction selection: each IR operation as AVX-512 or AVX2 has it, or as a short sequence where it has
// none.
namespace shapejit::x86 {

// kAdd to kShiftRightSigned, and kScale, apart from the FMAs, kSqrt and kMulHigh.
Vec binary(Vectors vectors, ir::Op op, ir::Type type, Vec a, Vec b);
Vec multiply_high(Vectors vectors, int bits, Vec a, Vec b);
Vec shift_by_constant(Vectors vectors, ir::Op op, ir::Type type, Vec x, std::uint64_t count);
Vec compare(Vectors vectors, ir::Op op, ir::Type type, Vec a, Vec b);
Vec convert(Vectors vectors, ir::Type from, ir::Type to, Vec x);
Vec xor_and(Vectors vectors, ir::Type type, Vec a, Vec b, Vec c);

// AVX2 permutes 64-bit entries as pairs of words. These are the words' indices, by the id of the index that
// they were made from, for lookups in straight-line code to share.
using WordIndices = std::unordered_map<int, Vec>;
Vec look_up(Vectors vectors, const ir::Table& table, Vec index, WordIndices& word_indices);
Vec look_up_bytes(Listing& code, const ir::ByteTable& table, Vec indices);

// Adds the products of a and b to the accumulator, in place. Steps of bytes need a whole tile, and are not
// here.
void multiply_add(Vectors vectors, ir::SumStep step, ir::Type type, Vec accumulator, Vec a, Vec b);
// With VNNI: adds to each lane the products of its four bytes, which are unsigned in A and signed in B.
inline Mnemonic byte_dot(const Target& target) {
  return target.avx512() ? Mnemonic::vpdpbusd : Mnemonic::vpdpbusd_vex;
}
// The registers that a step of floats needs beside its three operands.
int temporaries_of(ir::SumStep step, const Target& target);

}  // namespace shapejit::x86
