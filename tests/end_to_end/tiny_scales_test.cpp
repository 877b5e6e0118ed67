// A scale that rounds to zero in the type of the sums hides its term, as in ATen.
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <string>

#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

struct ScaledProduct {
  const char* name;
  Shape addend, a, b;
  Real product;  // of ones
};

// One term is ones and the other NaN, scaled by `scale`.
Case with_scaled_nan(const ScaledProduct& op, DType dtype, bool in_addend, Scalar scale, bool at_run_time,
                     bool is_hidden) {
  Case c;
  const Case::Id addend = c.input(filled(dtype, op.addend, in_addend ? NAN : 1));
  const Case::Id a = c.input(filled(dtype, op.a, in_addend ? 1 : NAN));
  const Case::Id b = c.input(filled(dtype, op.b, 1));
  const Case::Id number = at_run_time ? c.run_time_scalar(scale) : c.literal(scale);
  const Real rest = in_addend ? op.product : 1;
  c.output(c.define(op.name + std::string(in_addend ? "($0, $1, $2, beta=$3)" : "($0, $1, $2, alpha=$3)"),
                    {addend, a, b, number}, filled(dtype, op.addend, is_hidden ? rest : NAN)));
  return c;
}

TEST(TinyScales, HideATermOnlyIfTheyRoundToZero) {
  const std::array ops{ScaledProduct{"addmm", {2, 9}, {2, 3}, {3, 9}, 3},
                       ScaledProduct{"addmv", {2}, {2, 3}, {3}, 3},
                       ScaledProduct{"baddbmm", {4, 2, 2}, {4, 2, 3}, {4, 3, 2}, 3},
                       ScaledProduct{"addbmm", {2, 2}, {4, 2, 3}, {4, 3, 2}, 12}};
  for (const ScaledProduct& op : ops) {
    for (const DType dtype : {DType::kF32, DType::kF16, DType::kBF16, DType::kF64}) {
      for (const double scale : {1e-60, -1e-46, 1e-42}) {
        const bool is_hidden = dtype != DType::kF64 && scale != 1e-42;
        for (const bool in_addend : {true, false}) {
          EXPECT_TRUE(
              passes(with_scaled_nan(op, dtype, in_addend, scale, false, is_hidden), instruction_sets()));
          EXPECT_TRUE(
              passes(with_scaled_nan(op, dtype, in_addend, scale, true, is_hidden), instruction_sets()));
        }
      }
    }
  }
}

}  // namespace
}  // namespace shapejit::test
