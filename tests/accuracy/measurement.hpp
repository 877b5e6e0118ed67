#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "error.hpp"
#include "support/math_evaluator.hpp"

namespace shapejit::accuracy {

// Both kinds of measurement go in numbered steps, each of which gives the same inputs on every run.
// `worst` has an entry for each evaluator.
using Evaluators = std::span<const test::MathEvaluator>;

// All f32 inputs of a unary function, against the f64 libm. Early steps are spread over the whole range.
inline constexpr std::int64_t kSweepSteps = 1 << 18;
void sweep(const Function& function, std::int64_t step, Evaluators evaluators, std::span<Worst> worst);

// Seeded inputs, against MPFR. Step 0 has the special values instead, or all pairs of them.
inline constexpr std::int64_t kSamplesInStep = 500;
template <typename T>
void sample(const Function& function, std::int64_t step, Evaluators evaluators, std::span<Worst> worst);

}  // namespace shapejit::accuracy
