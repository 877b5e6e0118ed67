#include "kernels/matmul/byte_products.hpp"

#include <utility>

#include "x86/operations.hpp"

namespace shapejit::kernels {

void ByteProducts::start_tile(int columns) {
  excesses_.resize(flips_a() ? columns : 0);
  for (x86::Vec& excess : excesses_) excess = code_.accumulator(code_.cleared(bytes_));
  known_ = {};
}

void ByteProducts::note_b(int column, x86::Vec b) {
  if (flips_a()) dot(excesses_[column], top_bits(), b.as(bytes_));
}

void ByteProducts::dot(x86::Vec sum, x86::Vec a, x86::Vec b) {
  if (!are_signed_[1]) std::swap(a, b);
  code_.append({.mnemonic = x86::byte_dot(code_.target()), .dst = sum, .tied = sum, .a = a, .b = b});
}

ByteProducts::Pair ByteProducts::prepared(int factor, x86::Vec vector) {
  using enum x86::Mnemonic;
  Pair& pair = known_[factor][vector.id];
  if (pair[0].valid()) return pair;
  if (code_.target().has_vnni)
    return pair = {flips_a() && factor == 0 ? code_.op(vxorps, vector, top_bits()) : vector};
  if (are_signed_[factor])
    return pair = {code_.op(vpsraw, code_.op(vpsllw, vector, 8), 8), code_.op(vpsraw, vector, 8)};
  return pair = {code_.op(vandps, vector, code_.splat(bytes_, 4, 0x00FF00FF)), code_.op(vpsrlw, vector, 8)};
}

void ByteProducts::add(x86::Vec sum, x86::Vec a, x86::Vec b, int column) {
  const Pair from_a = prepared(0, a.as(bytes_));
  const Pair from_b = prepared(1, b.as(bytes_));
  columns_[sum.id] = column;
  if (code_.target().has_vnni) return dot(sum, from_a[0], from_b[0]);
  for (const int half : {0, 1}) {
    const x86::Vec products = code_.op(x86::Mnemonic::vpmaddwd, from_a[half], from_b[half]);
    code_.append({.mnemonic = x86::Mnemonic::vpaddd, .dst = sum, .tied = sum, .a = sum, .b = products});
  }
}

void ByteProducts::finish_tile(std::span<x86::Vec> sums) {
  if (!flips_a()) return;
  for (x86::Vec& sum : sums) sum = code_.op(x86::Mnemonic::vpsubd, sum, excesses_[columns_.at(sum.id)]);
}

}  // namespace shapejit::kernels
