#pragma once

#include <cstddef>
#include <span>

#include "kernels/reduction/reduction.hpp"
#include "x86/folds.hpp"

namespace shapejit::kernels {

// One fold of a sweep: how vectors of terms join a partial result.
class RowFold {
 public:
  // In a loop, a partial result is an accumulator. In straight code it is invalid until its first term.
  RowFold(const RowStep& sweep, std::size_t index, x86::Vectors vectors, bool loops);

  // What joins one partial result to another.
  const x86::Fold& totals() const { return totals_; }

  void add(x86::Vec& partial, x86::Vec term) const;
  // So many columns of one row, in whole vectors or in halves. It overwrites `terms`.
  void add_columns(x86::Vec& partial, std::span<x86::Vec> terms, int columns) const;
  void join(x86::Vec& partial, x86::Vec other) const;

 private:
  std::span<x86::Vec> joined(std::span<x86::Vec> halves) const;
  x86::Vec one() const;
  x86::Vec multiply_add(x86::Vec a, x86::Vec b, x86::Vec sum) const;

  x86::Fold totals_;
  bool takes_halves_;
  bool squares_;
  bool shares_adders_;
  bool loops_;
};

}  // namespace shapejit::kernels
