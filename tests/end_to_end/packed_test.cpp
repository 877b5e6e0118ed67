#include <gmock/gmock.h>
#include <shapejit/shapejit.hpp>

#include "calls/families/elementwise.hpp"
#include "calls/families/matmul.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// Packs any of the operands along either dimension, so both reading in place and unpacking come up.
TEST(PackedFactors, RandomOperandsOfRandomProducts) {
  for (int seed = 0; seed < case_count(100); ++seed) {
    Random random(seed);
    const DType dtype =
        random.pick({DType::kF32, DType::kF32, DType::kF64, DType::kBF16, DType::kF16, DType::kI8, DType::kU8,
                     DType::kI16, DType::kI32, DType::kI64, DType::kU16, DType::kU32, DType::kU64});
    const std::int64_t thin = random.between(0, 14);
    const std::int64_t wide = random.between(1, 140);
    const std::int64_t k = random.between(0, 40);
    Case c = random_matmul(
        random, dtype, random.percent(70) ? MatmulSizes{2, thin, wide, k} : MatmulSizes{2, wide, thin, k});
    pack_some_inputs(random, c, 80);
    ASSERT_TRUE(passes(c));
  }
}

// Several blocks each way under tiny caches, with an odd and an even K.
TEST(PackedFactors, EitherFactorInBlocks) {
  for (int seed = 0; seed < case_count(24); ++seed) {
    Random random(seed);
    const DType dtype = std::array{DType::kF32, DType::kBF16, DType::kF64}[seed % 3];
    const std::int64_t m = random.pick({1, 2, 9, 45});
    const std::int64_t n = random.pick({65, 128, 150});
    const std::int64_t k = random.between(130, 300);
    Case c;
    const Case::Id x = add_random_input(random, c, random_array(random, dtype, {m, k}, Values::kSmallWhole));
    const Case::Id w = add_random_input(random, c, random_array(random, dtype, {n, k}, Values::kSmallWhole));
    c.pack(w, -1);
    const Array product = matrix_product(c.array(x), transposed(c.array(w)));
    c.output(seed % 2 == 0 ? c.define("linear($0, $1)", {x, w}, product)
                           : c.define("$1 @ mT($0)", {x, w}, transposed(product)));
    ASSERT_TRUE(passes(c));
  }
}

TEST(PackedFactors, PointwiseUseUnpacks) {
  for (int seed = 0; seed < case_count(30); ++seed) {
    Random random(seed);
    const DType dtype = random.pick({DType::kF32, DType::kF64, DType::kBF16, DType::kF16, DType::kI8});
    Case c = random_elementwise(random, dtype, {2, random.between(1, 5), random.between(60, 70)});
    pack_some_inputs(random, c, 100);
    ASSERT_TRUE(passes(c, instruction_sets()));
  }
}

TEST(PackedFactors, AreReadInPlaceOnlyAlongTheirSum) {
  const Buffer weights(filled(DType::kF32, {3, 100, 100}, 1));
  const View x(nullptr, DType::kF32, {3, 100, 100});
  for (const Setting& setting : instruction_sets()) {
    const ScopedSetting scope(setting);
    const Packed w = pack(weights.view());
    const auto explain = [&](const std::string& body, const Packed& packed) {
      return Function::parse("(x, w) -> " + body).explain({x, packed});
    };
    for (const char* body : {"gelu(x @ w)", "mT(w) @ x", "(x @ w) @ w", "x @ unsqueeze(w, 1)"})
      EXPECT_THAT(explain(body, w), AllOf(HasSubstr("packed beforehand"), Not(HasSubstr("unpack")))) << body;
    EXPECT_THAT(explain("x @ mT(w)", w.mT()), Not(HasSubstr("unpack")));
    for (const char* body : {"w @ x", "x @ w + w", "mT(w) @ w", "baddbmm(w, x, w)", "x @ w, w"})
      EXPECT_THAT(explain(body, w), HasSubstr("unpack")) << body;
  }
}

TEST(PackedFactors, ServeAnotherInstructionSetAndEagerCalls) {
  Random random(2);
  for (const DType dtype : {DType::kF32, DType::kBF16}) {
    const Array x = random_array(random, dtype, {3, 7}, Values::kSmallWhole);
    const Array w = random_array(random, dtype, {7, 70}, Values::kSmallWhole);
    for (const Setting& packed_on : instruction_sets()) {
      const Packed packed = [&] {
        const ScopedSetting scope(packed_on);
        return pack(Buffer(w).view());
      }();
      for (const Setting& run_on : instruction_sets()) {
        const ScopedSetting scope(run_on);
        const Buffer out(dtype, {3, 70}, {{70, 1}});
        linear_out(out.view(), Buffer(x).view(), packed.mT());
        EXPECT_TRUE(matches(out.read(), cast(matrix_product(x, w), dtype)));
      }
    }
  }
}

}  // namespace
}  // namespace shapejit::test
