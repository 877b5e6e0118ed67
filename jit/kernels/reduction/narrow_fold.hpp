#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/reduction/reduction.hpp"
#include "x86/narrow_arithmetic.hpp"
#include "x86/vectors.hpp"

namespace shapejit::kernels {

// A sweep that only finds the minimum or maximum of integers of one or two bytes. Many terms are folded in
// lanes of that size, and only what is left of them is widened to the words in which totals are kept.
class NarrowFold {
 public:
  // Empty unless the sweep is such, and its inputs are contiguous along dimension `dim`. It must outlive the
  // result.
  static std::optional<NarrowFold> of(const Reduction& kernel, const RowStep& sweep, int dim);

  int lanes() const { return lanes_; }
  // The value that no other term can beat, if terms are only 0 or 1 and so it is likely to come early.
  std::optional<int> deciding_term() const;

  // The fold of `count` vectors of terms, given where each input has the elements for each.
  x86::Vec fold(x86::Listing& code, int count,
                const std::function<x86::Address(int input, int vector)>& address) const;
  // Words that have the same fold as all of its lanes.
  x86::Vec fold_to_words(x86::Vectors words, x86::Vec narrow) const;
  // All of its lanes, in order.
  std::vector<x86::Vec> widen(x86::Vectors words, x86::Vec narrow) const;

 private:
  NarrowFold(x86::NarrowArithmetic arithmetic, ir::Op op, DType dtype, int lanes)
      : arithmetic_(std::move(arithmetic)), op_(op), dtype_(dtype), lanes_(lanes) {}

  x86::Vec combine(x86::Listing& code, x86::Vec a, x86::Vec b) const;

  x86::NarrowArithmetic arithmetic_;
  ir::Op op_;
  DType dtype_;  // of the terms
  int lanes_;
};

}  // namespace shapejit::kernels
