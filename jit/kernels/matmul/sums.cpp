#include "kernels/matmul/sums.hpp"

namespace shapejit::kernels {

void BlockedSum::walk(int dim, std::int64_t extent, int shortest_block, const Chain& chain) {
  const SumBlocks blocks = SumBlocks::within(extent, shortest_block);
  if (!blocks.any()) return chain(extent);
  const auto [longest, middle, shortest] = blocks.lengths;
  open_totals();
  nest_.walk_runs(dim,
                  {{extent / longest, longest},
                   {extent % longest / middle, middle},
                   {extent % middle / shortest, shortest},
                   {1, extent % shortest}},
                  [&](int length) {
                    walk(dim, length, shortest_block, chain);
                    if (length >= shortest_block) end_block();
                  });
  close_totals();
}

void BlockedSum::open_totals() {
  const auto count = static_cast<int>(accumulators_.size());
  if (open_ == totals_.size()) totals_.emplace_back();
  if (Totals& totals = totals_[open_++]; totals.capacity < count)
    totals = {code_.frame(count * vector_bytes()), count};
  const x86::Vec zero = code_.cleared(vector_bytes());
  for (int i = 0; i < count; ++i) code_.store(x86::Mnemonic::vmovups_store, total(i), zero);
}

void BlockedSum::end_block() {
  add_totals();
  for (int i = 0; const x86::Vec accumulator : accumulators_) {
    code_.store(x86::Mnemonic::vmovups_store, total(i++), accumulator);
    code_.append({.mnemonic = x86::Mnemonic::kClear, .dst = accumulator, .tied = accumulator});
  }
}

void BlockedSum::close_totals() {
  add_totals();
  --open_;
}

void BlockedSum::add_totals() {
  for (int i = 0; const x86::Vec accumulator : accumulators_)
    sum_.accumulate(accumulator, code_.load(vector_bytes(), x86::Mnemonic::vmovups, total(i++)));
}

}  // namespace shapejit::kernels
