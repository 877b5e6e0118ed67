#include "kernels/matmul/quantized_sums.hpp"

#include "x86/operations.hpp"

namespace shapejit::kernels {

QuantizedSums::QuantizedSums(const Matmul& kernel, x86::Emitter& emitter, x86::Vectors vectors, Nest& nest,
                             int a, int b)
    : kernel_(kernel),
      unpacking_(kernel.unpacking.value()),
      code_(emitter.code()),
      vectors_(vectors),
      loader_(vectors),
      nest_(nest),
      a_(a),
      b_(b),
      blocks_(nest, vectors, ir::Type::kF32),
      unpacker_(emitter, vectors, unpacking_, kernel.b.strides[kN].constant(), kernel.kept_slot) {
  if (kernel.multiplies_codes())
    codes_.emplace(vectors, unpacking_, unpacker_, kernel.a.strides[kM],
                   kernel.tile.rows * kernel.tile.columns / vectors.lanes);
  if (kernel.kept_slot) is_kept_ = code_.local();
}

void QuantizedSums::start_strip() {
  if (kernel_.kept_slot) code_.clear(is_kept_);
}

std::vector<x86::Vec> QuantizedSums::sum(int rows, int columns) {
  const int width = static_cast<int>(divide_up(columns, vectors_.lanes));
  if (codes_) {
    codes_->start_tile(nest_.at(a_), rows, width);
    with_b(columns, [&](bool) { walk_parts({}, [&](int length) { codes_->add_part(length); }); });
    return codes_->totals();
  }
  std::vector<x86::Vec> sums(static_cast<std::size_t>(rows) * width);
  for (x86::Vec& sum : sums) sum = code_.accumulator(code_.cleared(vectors_.bytes(4)));
  with_b(columns, [&](bool reads_kept) {
    if (!reads_kept) return walk_parts(sums, [&](int length) { add_values(sums, length); });
    nest_.walk(kK, kernel_.extent(kK), {kernel_.tile.unroll}, [&](int length) {
      add_values(sums, length);
      unpacker_.skip_kept(length);
    });
  });
  return sums;
}

void QuantizedSums::with_b(int columns, const std::function<void(bool reads_kept)>& add) {
  const auto add_from = [&](bool reads_kept) {
    unpacker_.start_tile(nest_.at(b_), columns, reads_kept);
    add(reads_kept);
  };
  if (!kernel_.kept_slot) return add_from(false);
  code_.if_positive(is_kept_, [&] { add_from(true); });
  code_.if_zero(is_kept_, [&] {
    add_from(false);
    code_.assign(is_kept_, nest_.pointer(b_));  // any address is positive
  });
}

void QuantizedSums::walk_parts(std::span<const x86::Vec> accumulators, const Nest::Body& part) {
  const std::int64_t k = kernel_.extent(kK).constant();
  const auto walk_block = [&](int length) {
    unpacker_.start_block();
    nest_.walk(kK, length, {unpacking_.part_values}, [&](int values) {
      unpacker_.prefetch_part(kernel_.prefetches.b_ahead.constant());
      part(values);
      unpacker_.end_part();
    });
  };
  blocks_.start_tile(accumulators);
  blocks_.walk(kK, k, kernel_.loops[kK].blocks.shortest(),
               [&](std::int64_t length) { nest_.walk(kK, length, {unpacking_.block_values()}, walk_block); });
}

void QuantizedSums::add_values(std::span<const x86::Vec> accumulators, int length) {
  const Operand& a = kernel_.a;
  unpacker_.start_part();
  for (int k = 0; k < length; ++k) {
    const std::span b = unpacker_.output(k);
    for (std::int64_t row = 0; row * b.size() < accumulators.size(); ++row) {
      const x86::Vec value =
          loader_.broadcast(a.dtype, nest_.at(a_, row * a.strides[kM] + k * a.strides[kK]));
      for (std::size_t v = 0; v < b.size(); ++v)
        x86::multiply_add(vectors_, ir::SumStep::kSingle, ir::Type::kF32, accumulators[row * b.size() + v],
                          value, b[v]);
    }
  }
}

}  // namespace shapejit::kernels
