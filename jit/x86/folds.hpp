#pragma once

#include <span>

#include "ir/program.hpp"
#include "x86/vectors.hpp"

namespace shapejit::x86 {

// A sum, product, minimum or maximum of vectors of one number type.
struct Fold {
  Vectors vectors;
  ir::Op op;
  ir::Type type;

  Vec identity() const;
  Vec operator()(Vec a, Vec b) const;
  // Lane by lane, as a balanced tree. It overwrites `terms`.
  Vec all(std::span<Vec> terms) const;
  // Lane i of the result is the fold of the lanes of terms[i].
  Vec lanes(std::span<const Vec> terms) const;
  // The term with the identity in every lane past `count`.
  Vec only_first(int count, Vec term) const;

  // A register that starts as the identity, and that a loop may accumulate into.
  Vec accumulator() const;
  void accumulate(Vec accumulator, Vec term) const;
};

}  // namespace shapejit::x86
