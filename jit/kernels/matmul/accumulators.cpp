#include "kernels/matmul/accumulators.hpp"

#include <bit>
#include <span>

#include "x86/bytes.hpp"
#include "x86/operations.hpp"

namespace shapejit::kernels {

using x86::Vec;

Accumulators::Accumulators(const Matmul& kernel, x86::Vectors vectors) : kernel_(kernel), vectors_(vectors) {
  if (kernel.step == ir::SumStep::kByteQuads)
    bytes_.emplace(code_, vectors.bytes(type_), kernel.signed_bytes);
}

std::vector<Vec> Accumulators::start_tile(int count, int b_vectors) {
  if (bytes_) bytes_->start_tile(b_vectors);
  std::vector<Vec> accumulators(count);
  for (Vec& each : accumulators) each = code_.accumulator(code_.cleared(vectors_.bytes(type_)));
  return accumulators;
}

bool Accumulators::is_half(int columns) const {
  return vectors_.bytes(type_) == 64 && 2 * columns <= kernel_.tile.lanes && ir::is_float(type_) &&
         kernel_.step == ir::SumStep::kSingle;
}

Vec Accumulators::take_b(int index, Vec b) {
  if (bytes_) bytes_->note_b(index, b);
  return b;
}

void Accumulators::add(Vec accumulator, Vec a, Vec b, int b_index, bool half) {
  if (bytes_) return bytes_->add(accumulator, a, b, b_index);
  const int bytes = half ? 32 : accumulator.bytes;
  x86::multiply_add(vectors_, kernel_.step, type_, accumulator.as(bytes), a.as(bytes), b.as(bytes));
}

void Accumulators::merge_ways(std::vector<Vec>& accumulators) {
  const std::size_t results = accumulators.size() / kernel_.tile.ways;
  if (bytes_) bytes_->finish_tile(std::span(accumulators).first(results));
  for (std::size_t i = accumulators.size(); i-- > results;) {
    const std::size_t way = i / results;
    Vec& into = accumulators[i - std::bit_floor(way) * results];
    into = x86::binary(vectors_, ir::Op::kAdd, type_, into, accumulators[i]);
  }
  accumulators.resize(results);
}

}  // namespace shapejit::kernels
