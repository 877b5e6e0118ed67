#pragma once

#include "x86/folds.hpp"

namespace shapejit::x86 {

// A running sum or product of 64-bit lanes. Each step takes more terms, and gives the result at each of them.
class Scan {
 public:
  explicit Scan(const Fold& fold) : fold_(fold), carry_(fold.accumulator()) {}
  // Goes on from an earlier one's carry.
  Scan(const Fold& fold, Vec carry);

  // The fold of all terms so far.
  Vec carry() const { return carry_; }

  // Each lane has a row of its own.
  Vec across(Vec terms) const;
  // The first `count` lanes continue one row, whose carry is in every lane. A sum of terms that are not
  // negative never decreases, and a term of 0 repeats the result before it.
  Vec along(Vec terms, int count) const;

 private:
  Fold fold_;
  Vec carry_;  // an accumulator, which copies share
};

}  // namespace shapejit::x86
