#pragma once

#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace shapejit::bench {

/// Throws unless every element of `out` is `expected(index)`, to within `tolerance`.
template <class Expected>
void verify_each(const float* out, std::int64_t count, double tolerance, Expected expected) {
  for (std::int64_t i = 0; i < count; ++i) {
    if (std::abs(out[i] - expected(i)) <= tolerance) continue;
    throw std::runtime_error("wrong answer in element " + std::to_string(i));
  }
}

}  // namespace shapejit::bench
