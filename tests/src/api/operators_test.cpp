#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "api/internal.hpp"
#include "fixture.hpp"
#include "text/parser.hpp"
#include "text/printer.hpp"

namespace shapejit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using Eager = FreshLibrary;

TEST_F(Eager, AllocatesOrFillsTheOutput) {
  std::vector<float> data{1, 2, 3, 4};
  const View x(data.data(), {2, 2});
  EXPECT_THAT(floats_of(mul(x, x)), ElementsAre(1, 4, 9, 16));
  EXPECT_THAT(floats_of(sub(10, x, {.alpha = 2})), ElementsAre(8, 6, 4, 2));
  EXPECT_THAT(floats_of(addmm(x, x, mT(x), {.beta = 0, .alpha = 2})), ElementsAre(10, 22, 22, 50));
  EXPECT_THAT(floats_of(div(x, -3, {.rounding_mode = "floor"})), ElementsAre(-1, -1, -1, -2));
  EXPECT_THAT(floats_of(div(x, -3, {.rounding_mode = "trunc"})), ElementsAre(0, 0, -1, -1));
  EXPECT_THAT(floats_of(where(gt(x, 2), x, 0)), ElementsAre(0, 0, 3, 4));
  EXPECT_THAT(floats_of(nan_to_num(mul(x, NAN), 7)), ElementsAre(7, 7, 7, 7));
  EXPECT_THAT(floats_of(round(x, {.decimals = 1000})), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(to(x, DType::kI8).dtype(), DType::kI8);
  EXPECT_EQ(to(x, DType::kF16).dtype(), DType::kF16);
  EXPECT_EQ(expand(x, {3, -1, 2}).data(), data.data());
  clamp_out(x, x, {}, 3);
  clamp_out(x, x, 2);
  EXPECT_THAT(data, ElementsAre(2, 2, 3, 3));
}

TEST_F(Eager, GivesTwoResultsAsAPair) {
  std::vector<float> data{1, 5, 4, 2};
  const View x(data.data(), {2, 2});
  const auto [values, indices] = max(x, 1);
  EXPECT_THAT(floats_of(values), ElementsAre(5, 4));
  EXPECT_THAT(floats_of(to(indices, DType::kF32)), ElementsAre(1, 0));
  min_out(values, indices, x, 0);
  EXPECT_THAT(floats_of(values + indices), ElementsAre(1, 3));
  EXPECT_THAT(floats_of(x.var_mean(false).first), ElementsAre(2.5));
  EXPECT_THAT(floats_of(max(x, x.mT())), ElementsAre(1, 5, 5, 2));
  EXPECT_EQ(x.max().item<float>(), 5);
  EXPECT_TRUE(any(x > 4).item<bool>());
  EXPECT_THAT(floats_of(to(all(x > 1, 1), DType::kF32)), ElementsAre(0, 1));
  EXPECT_THAT(floats_of(linalg_vector_norm(x, 1, 0)), ElementsAre(5, 7));

  const std::vector<Tensor> traced = fuse([](auto y) { return y.min(1, true); }).call({x});
  EXPECT_THAT(floats_of(traced.at(0) * 10 + traced.at(1)), ElementsAre(10, 21));
}

TEST_F(Eager, TakesListsOfIndices) {
  std::vector<float> data{1, 2, 3, 4};
  const std::vector<std::int64_t> backwards{-1, 0};
  const View x(data, {2, 2});
  const View i(backwards, {2});
  EXPECT_THAT(floats_of(index(x, {i})), ElementsAre(3, 4, 1, 2));
  EXPECT_THAT(floats_of(x.index({std::nullopt, i})), ElementsAre(2, 1, 4, 3));
  EXPECT_THAT(floats_of(index(x, {i, std::nullopt})), ElementsAre(3, 4, 1, 2));
  EXPECT_THAT(floats_of(index(x, std::vector<View>{i, i})), ElementsAre(4, 1));
  const Function traced = fuse([](Expr table, Expr at) { return table[at] + table.index({{}, at})[0]; });
  EXPECT_THAT(floats_of(traced(x, i)), ElementsAre(5, 5, 3, 3));
  index_put_out(x, x, {i, i}, zeros({2}, DType::kF32));
  EXPECT_THAT(data, ElementsAre(0, 2, 3, 0));
  EXPECT_THAT(refusal_of([&] { index(x, {i, 1}); }), HasSubstr("only tensors, not numbers"));
}

TEST_F(Eager, ANewNumberCompilesNothing) {
  std::vector<float> data{1, 2};
  const View x(data.data(), {2});
  for (const double alpha : {1.0, 0.5, 0.0, -3.0}) {
    EXPECT_THAT(floats_of(add(x, x, {.alpha = alpha})), ElementsAre(1 + alpha, 2 + (2 * alpha)));
  }
  EXPECT_EQ(kernels_made(), 1);
  EXPECT_THAT(floats_of(pow(x, 2)), ElementsAre(1, 4));
  EXPECT_THAT(floats_of(pow(x, 3)), ElementsAre(1, 8));
}

TEST_F(Eager, TakesADropoutOfZeroAlone) {
  std::vector<float> data{1, 2};
  const View x(data.data(), {1, 2});
  EXPECT_THAT(floats_of(scaled_dot_product_attention(x, x, x, {}, 0.0)), ElementsAre(1, 2));
  EXPECT_THAT(refusal_of([&] { scaled_dot_product_attention(x, x, x, {}, 0.5); }),
              HasSubstr("dropout_p is 0.5; there is no dropout"));
}

TEST_F(Eager, RefusalsNameTheOperator) {
  std::vector<float> data(6);
  const View x(data.data(), {2, 3});
  EXPECT_THAT(refusal_of([&] { mm(x, x); }), HasSubstr("mm: self is f32[2, 3] and mat2 is f32[2, 3]"));
  EXPECT_THAT(refusal_of([&] { gelu(x, {.approximate = "fast"}); }),
              HasSubstr("gelu: approximate is \"fast\""));
}

void expect_traced_as(const Function& function, const char* text) {
  EXPECT_EQ(text::print(FunctionAccess::definition(function).graph()), text::print(text::parse(text)));
}

TEST(Fuse, GivesTheGraphOfTheTextForm) {
  expect_traced_as(fuse([](auto x, auto w, auto b) { return gelu(matmul(x, w.mT()) + b); }),
                   "(x0, x1, x2) -> gelu(x0 @ x1.mT + x2)");
  expect_traced_as(fuse([](const Expr& x, ScalarExpr s) { return add(x, 1 - s, {.alpha = s}); }),
                   "(x0, x1: Scalar) -> add(x0, 1 - x1, alpha=x1)");
  expect_traced_as(fuse([](auto x) {
                     x %= 3;
                     x = softplus(x, {}, 5.0);
                     const Expr low = ~(2 < x);
                     return std::tuple(low, 0 == x);
                   }),
                   "(x0) -> x = softplus(x0 % 3, threshold=5.0); ~lt(2, x), eq(0, x)");
  expect_traced_as(fuse<3>([](auto... x) { return std::array{(... * x)}; }), "(x0, x1, x2) -> x0 * x1 * x2");
  expect_traced_as(fuse([](auto a) { return mm(a, permute(a, {1, 0}), {.out_dtype = DType::kF32}); }),
                   "(x0) -> mm(x0, permute(x0, [1, 0]), f32)");
}

TEST_F(Eager, TellsLongEquationsApart) {
  std::vector<float> data{1, 2, 3, 4};
  const View x(data.data(), {2, 2});
  const std::string spaces(500, ' ');
  EXPECT_THAT(floats_of(einsum(spaces + "ij,jk->ik", {x, x})), ElementsAre(7, 10, 15, 22));
  EXPECT_THAT(floats_of(einsum(spaces + "ij,jk->ki", std::vector{x, x})), ElementsAre(7, 15, 10, 22));
  EXPECT_THAT(floats_of(einsum("ij,ij,ij->i", {x, x, x}, {.path = Dims{1, 2, 0, 1}})), ElementsAre(9, 91));
}

TEST_F(Eager, TakesSizesAndAbsentTensors) {
  std::vector<float> data{1, 2, 3, 4};
  const View x(data.data(), {1, 2, 2});
  EXPECT_THAT(floats_of(adaptive_avg_pool2d(x, 1)), ElementsAre(2.5));
  EXPECT_THAT(floats_of(x.adaptive_avg_pool2d({2, 1})), ElementsAre(1.5, 3.5));
  EXPECT_THAT(floats_of(constant_pad_nd(x, {1, -1}, 9)), ElementsAre(9, 1, 9, 3));
  const View ones(data.data(), {2}, {0});
  EXPECT_THAT(floats_of(batch_norm(x, {}, {}, ones, ones, false, 0.1, 3, false)),
              ElementsAre(0, 0.5, 1, 1.5));
  expect_traced_as(fuse([](Expr a, Expr m) { return batch_norm(a, {}, m, m, m, false, 0, 1, false); }),
                   "(x0, x1) -> batch_norm(x0, None, x1, x1, x1, False, 0, 1, False)");
}

TEST(Fuse, RefusesAnExprOutsideItsTrace) {
  std::optional<Expr> leaked;
  fuse([&](auto x) { return *(leaked = x); });
  EXPECT_THAT(refusal_of([&] { exp(*leaked); }), HasSubstr("only inside fuse()"));
  EXPECT_THAT(refusal_of([&] { fuse([&](auto x) { return x + *leaked; }); }),
              HasSubstr("another call of fuse()"));
  EXPECT_THAT(refusal_of([] { fuse([](auto x) { return ScalarExpr(-x); }); }), HasSubstr("a tensor cannot"));
  float one = 1;
  EXPECT_THAT(refusal_of([&] { add(View(&one, {}), 1, {.alpha = *leaked}); }),
              HasSubstr("an option is traced"));
}

}  // namespace
}  // namespace shapejit::test
