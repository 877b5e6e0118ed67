#pragma once

#include "x86/folds.hpp"

namespace shapejit::x86 {

// A running sum or product of 64-bit lanes. Each step takes more terms, and gives the result at each of them.
class Scan {
 public:
  // It goes on from an earlier one's carry, if that is valid.
  Scan(Vectors vectors, const ir::Program& program, ir::ValueId scan, Vec carry = {});

  // The fold of all terms so far.
  Vec carry() const { return carry_; }

  // Each lane has a row of its own.
  Vec across(Vec terms) const;
  // The first `count` lanes continue one row, whose carry is in every lane. A sum of terms that are not
  // negative never decreases, and a term of 0 repeats the result before it.
  Vec along(Vec terms, int count) const;

 private:
  Vec widened(Vec terms) const;

  Fold fold_;
  ir::Type term_type_;
  Vec carry_;  // an accumulator, which copies share
};

}  // namespace shapejit::x86
