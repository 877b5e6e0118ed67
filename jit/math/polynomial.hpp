#pragma once

#include <array>
#include <span>

#include "math/floats.hpp"

// The forms that the tables in coefficients/ take, and their evaluation.
namespace shapejit::math {

// From the constant term up.
using Coefficients = std::span<const double>;

Value polynomial(Builder& b, Coefficients coefficients, Value x);

// x + x^3 P(x^2), the form of an odd function with slope 1. It keeps -0.
Value odd_polynomial(Builder& b, Coefficients coefficients, Value x);

// An f32 function on [0, limit], with a polynomial about the center of each piece. A piece's index is the
// leading bits of x * slope + offset, so pieces widen with x.
struct Piecewise {
  double limit;
  double slope;
  double offset;
  int index_shift;
  const ir::Table* center;
  std::span<const ir::Table* const> columns;  // one for each power, from the constant term up
};

// Whether a lookup in the table is a single permute.
bool fits_registers(const Builder& b, const ir::Table& table);

// The finer of two versions of a function, if the target looks it up cheaply.
const Piecewise& best_of(const Builder& b, const Piecewise& fine, const Piecewise& coarse);

// Takes an x that is not negative. Past the limit it gives the value at the limit.
Value piecewise(Builder& b, const Piecewise& pieces, Value x);

// For each even piece of [1, 2): a short number near the inverse of its center, and log(1 / inverse) in two
// parts.
struct LogTables {
  const ir::Table* inverse;
  const ir::Table* head;
  const ir::Table* rest;
};

}  // namespace shapejit::math
