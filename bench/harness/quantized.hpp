#pragma once

#include <cstdint>
#include <vector>

#include "harness/arena.hpp"
#include "harness/gguf.hpp"
#include "harness/method.hpp"

namespace shapejit::bench {

// How far an element of y may be off, as a share of the norm of its row of w. Elements are about 0.6 of that.
// Rounding x to 8 bits moves one by 0.0023 on average, so this is eight standard deviations.
constexpr double kI8Tolerance = 0.018;
constexpr double kF16Tolerance = 0x1p-8;
constexpr double kF32Tolerance = 0x1p-14;

/// y[m, n] = x[m, k] @ w[n, k].mT, with x and y in f32. A library makes `copies` of w, so that none stays in
/// the caches, and one call of its method multiplies by each in turn.
struct QuantizedMatmul {
  /// Reads the fields after a job's kind: format, m, n, k and copies. The operands are random.
  QuantizedMatmul(const Job& job, Arena& arena);

  std::int64_t row_bytes() const { return k / format.block_values * format.block_bytes; }
  std::vector<double> dequantized_row(std::int64_t row) const;

  /// Throws unless all of y is finite, and an element of each row and of each column is within `tolerance`.
  void verify(double tolerance) const;

  const GgufFormat& format;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  std::int64_t copies;
  float* x = nullptr;
  std::uint8_t* w = nullptr;
  float* y = nullptr;
};

}  // namespace shapejit::bench
