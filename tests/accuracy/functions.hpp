#pragma once

#include <limits>
#include <span>
#include <string_view>

#include "ir/builder.hpp"
#include "real.hpp"

namespace shapejit::accuracy {

enum class Symmetry { kNone, kOdd, kEven };

// A function under test, with what it should give.
struct Function {
  std::string_view name;
  double bound;  // in ULP
  ir::Value (*build)(ir::Builder&, ir::Value x, ir::Value y);
  Real (*exact)(const Real& x, const Real& y);
  double (*libm)(double x) = nullptr;  // null for a function of two arguments

  Symmetry symmetry = Symmetry::kNone;
  // No result may be larger in magnitude, however small its error.
  double ceiling = std::numeric_limits<double>::infinity();
  // A result under this magnitude need only be that small.
  double negligible = 0;
  // Where terms cancel by nature, their size: the ULP is that of the result or of this, whichever is larger.
  double (*cancelling)(double x, double y) = nullptr;

  bool is_unary() const { return libm != nullptr; }
};

std::span<const Function> all_functions();

}  // namespace shapejit::accuracy
