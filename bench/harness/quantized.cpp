#include "harness/quantized.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <string>

namespace shapejit::bench {

QuantizedMatmul::QuantizedMatmul(const Job& job, Arena& arena)
    : format(gguf_format(job.at(1))),
      m(std::stoll(job.at(2))),
      n(std::stoll(job.at(3))),
      k(std::stoll(job.at(4))),
      copies(std::stoll(job.at(5))) {
  if (std::min({m, n, k, copies}) < 1 || k % format.block_values != 0) {
    throw std::invalid_argument("m, n, k and the copies must be positive, and k a multiple of " +
                                std::to_string(format.block_values));
  }
  x = reinterpret_cast<float*>(arena.input(DType::kF32, m * k));
  w = reinterpret_cast<std::uint8_t*>(arena.random_bytes(n * row_bytes()));
  y = reinterpret_cast<float*>(arena.output(DType::kF32, m * n));
  for (std::int64_t at = 0; at < n * row_bytes(); at += format.block_bytes) format.bound_scales(w + at);
}

std::vector<double> QuantizedMatmul::dequantized_row(std::int64_t row) const {
  std::vector<double> values;
  values.reserve(k);
  for (std::int64_t at = row * row_bytes(); at < (row + 1) * row_bytes(); at += format.block_bytes) {
    for (int i = 0; i < format.block_values; ++i) values.push_back(format.value(w + at, i));
  }
  return values;
}

void QuantizedMatmul::verify(double tolerance) const {
  if (!std::all_of(y, y + m * n, [](float value) { return std::isfinite(value); })) {
    throw std::runtime_error("an element is unwritten or not finite");
  }
  for (std::int64_t sample = 0; sample < std::max(m, n); ++sample) {
    const std::int64_t column = sample % n;
    const std::int64_t row = (sample + sample / m) % m;  // Each lap shifts, to reach every place in a tile.
    const std::vector<double> weights = dequantized_row(column);
    const double expected = std::inner_product(weights.begin(), weights.end(), x + row * k, 0.0);
    const double norm = std::sqrt(std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0));
    if (std::abs(y[row * n + column] - expected) <= tolerance * norm) continue;
    throw std::runtime_error("y[" + std::to_string(row) + ", " + std::to_string(column) + "] is " +
                             std::to_string(y[row * n + column]) + ", not " + std::to_string(expected));
  }
}

}  // namespace shapejit::bench
