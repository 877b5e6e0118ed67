#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "calls/reference/formats.hpp"

namespace shapejit::test {

// A sum of products, and the error that rounding each step in any order can bring it.
class Sum {
 public:
  explicit Sum(DType dtype) : type_(compute_type(dtype)) {}

  void add(Real a, Real b) {
    if (is_floating(type_)) {
      const Real term = a * b;
      total_ += term;
      magnitude_ += std::fabs(term);
      // Adding and subtracting 2^59 rounds to a multiple of 1/16.
      coarse_ = coarse_ && (std::fabs(term) + 0x1p59L) - 0x1p59L == std::fabs(term);
      ++terms_;
    } else {
      wrapped_ += static_cast<std::uint64_t>(as_wide(a)) * static_cast<std::uint64_t>(as_wide(b));
    }
  }

  Number result() const {
    if (!is_floating(type_)) return {wrap(wrapped_, type_)};
    // Sixteenths below 2^20 fit f32's 24 bits, so every order gives the exact sum, up to the sign of a zero.
    if (coarse_ && magnitude_ < 0x1p20L) return {total_, total_ == 0 ? std::numeric_limits<Real>::min() : 0};
    return {convert(total_, type_, type_), (terms_ + 2) * float_format(type_).epsilon() / 2 * magnitude_};
  }

 private:
  DType type_;
  Real total_ = 0;
  Real magnitude_ = 0;
  bool coarse_ = true;
  int terms_ = 0;
  std::uint64_t wrapped_ = 0;
};

}  // namespace shapejit::test
