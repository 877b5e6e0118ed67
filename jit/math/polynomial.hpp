#pragma once

#include <span>

#include "math/floats.hpp"

// The forms that the tables in coefficients/ take, and their evaluation.
namespace shapejit::math {

// From the constant term up.
using Coefficients = std::span<const double>;

Value polynomial(Builder& b, Coefficients coefficients, Value x);

struct Rational {
  Coefficients numerator;
  Coefficients denominator;
};

Value rational(Builder& b, const Rational& function, Value x);

// x + x^3 P(x^2), the form of an odd function with slope 1, and the same with a quotient for P. Both keep -0.
Value odd_polynomial(Builder& b, Coefficients coefficients, Value x);
Value odd_rational(Builder& b, const Rational& function, Value x);

// A function on [0, limit], with a polynomial about the center of each piece. A piece's index is in the bits
// of x * slope + offset: the last ones for even pieces, and the leading ones for pieces that widen with x.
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

// The polynomial of x's piece is constant + slope * t.
struct Piece {
  Value inside;  // x, or the limit
  Value t;       // its distance from the center
  Value slope;
  Value constant;
};

// Both take an x that is not negative. Past the limit they give the value at the limit.
Piece piece_at(Builder& b, const Piecewise& pieces, Value x);
Value piecewise(Builder& b, const Piecewise& pieces, Value x);

// For each even piece of [1, 2): a number near the inverse of its center, and log(1 / inverse) in two parts,
// or in one where `rest` is null.
struct LogTables {
  const ir::Table* inverse;
  const ir::Table* head;
  const ir::Table* rest;
};

}  // namespace shapejit::math
