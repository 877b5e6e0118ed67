// Which calls share a kernel, and how many kernels a call takes.
#include <gmock/gmock.h>
#include <shapejit/function.hpp>
#include <shapejit/options.hpp>
#include <shapejit/statistics.hpp>

#include <utility>

#include "calls/random.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

class Specialization : public testing::TestWithParam<Setting> {
 protected:
  Specialization() { clear_cache(); }

  // Since the test began or last asked.
  std::int64_t new_kernels() {
    const std::int64_t before = std::exchange(seen_, kernels_made());
    return seen_ - before;
  }

  Array random_f32(const Shape& shape) {
    return random_array(random_, DType::kF32, shape, Values::kSmallWhole);
  }

  static View layout(const Dims& shape) { return {nullptr, DType::kF32, shape}; }

 private:
  static std::int64_t kernels_made() { return statistics().compilations + statistics().interpreted; }

  ScopedSetting scope_{GetParam()};
  std::int64_t seen_ = kernels_made();
  Random random_{1};
};

INSTANTIATE_TEST_SUITE_P(, Specialization, testing::ValuesIn(instruction_sets()),
                         testing::PrintToStringParamName());

TEST_P(Specialization, OnlyTheInterpreterInterprets) {
  const Statistics before = statistics();
  Function::parse("(a, b) -> gelu(a @ b) + a").specialize({layout({9, 9}), layout({9, 9})});
  EXPECT_EQ(statistics().interpreted > before.interpreted, GetParam().isa() == x86::Isa::kNone);
  EXPECT_EQ(statistics().compilations > before.compilations, GetParam().isa() != x86::Isa::kNone);
}

TEST_P(Specialization, ShapesThatCollapseAlikeShareOneKernel) {
  constexpr std::int64_t m = 12;
  constexpr std::int64_t n = 35;
  const Shape shapes[][2] = {{{1, 1, m, n}, {m, n}}, {{m, 1, n}, {1, m, 1, n}}, {{m * n}, {1, m * n}}};
  for (const auto& [a, b] : shapes) {
    Case c;
    c.output(
        c.apply(operator_spelled("$0 * $1"), DType::kF32, {c.input(random_f32(a)), c.input(random_f32(b))}));
    EXPECT_TRUE(passes(c, {GetParam()}));
  }
  EXPECT_EQ(new_kernels(), 1);
}

TEST_P(Specialization, AScaledBroadcastIsOneKernelForEveryAlpha) {
  const Function scale = Function::parse("(x, alpha: Scalar) -> alpha * broadcast_to(x, [4, 7, 33])");
  const Array x = random_f32({4, 1, 33});
  const Buffer input(x);
  const Buffer output(filled(DType::kF32, {4, 7, 33}, 0));
  for (const double alpha : {0.5, -3.0, 1.0, 0.0, 0.02}) {
    scale.call({input.view(), alpha}, {output.view()});
    const Array factor = filled(DType::kF32, {4, 7, 33}, alpha);
    EXPECT_TRUE(matches(output.read(), evaluate(operator_spelled("$0 * $1"), DType::kF32, {&factor, &x})));
  }
  EXPECT_EQ(new_kernels(), 1);
  EXPECT_THAT(scale.explain({input.view(), 1.0}), testing::HasSubstr("stage 1 of 1"));
}

TEST_P(Specialization, ANewAlphaOrBetaOfAMatmulCompilesNothing) {
  const Function f = Function::parse("(c, a, b, s: Scalar, t: Scalar) -> addmm(c, a, b, beta=s, alpha=t)");
  const Array a = random_f32({9, 9});
  const Buffer buffer(a);
  const Buffer output(a);
  const View& x = buffer.view();
  f.call({x, x, x, 2.0, 3.0}, {output.view()});
  EXPECT_GT(new_kernels(), 0);
  f.call({x, x, x, -0.5, 0.25}, {output.view()});
  EXPECT_EQ(new_kernels(), 0);
  EXPECT_TRUE(matches(output.read(), scaled_sum(-0.5, a, 0.25, matrix_product(a, a))));
}

TEST_P(Specialization, ASharedBFoldsTheBatchIntoOneGemm) {
  const Function multiply = Function::parse("(a, b) -> a @ b");
  multiply.specialize({layout({6 * 5 * 7, 24}), layout({24, 40})});
  const std::int64_t plain = new_kernels();
  EXPECT_GT(plain, 0);
  for (const View& b :
       {layout({24, 40}), layout({1, 1, 24, 40}), layout({24, 40}).broadcast_to({6, 5, 24, 40}),
        View(nullptr, DType::kF32, {1, 1, 24, 40}, {12345, -7, 40, 1})}) {
    const std::string page = multiply.explain({layout({6, 5, 7, 24}), b});
    EXPECT_EQ(new_kernels(), 0) << page;
    EXPECT_THAT(page, testing::HasSubstr("210"));
  }
}

TEST_P(Specialization, AnEpilogueTakesNoTemporaryAndNoSecondPass) {
  for (const char* text : {"(x, w, b) -> gelu(x @ w + b)", "(x, w, b) -> tanh(sigmoid(x @ w + b) * b)",
                           "(x, w, b) -> y = x @ w + b; to(relu(y), f16), y > 0"}) {
    const std::string page =
        Function::parse(text).explain({layout({3, 20, 24}), layout({24, 40}), layout({40})});
    EXPECT_THAT(page, testing::HasSubstr("stage 1 of 1"));
    EXPECT_THAT(page, testing::Not(testing::HasSubstr("temporary 0")));
  }
}

}  // namespace
}  // namespace shapejit::test
