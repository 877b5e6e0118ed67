// What an error says of the operator behind it.
#include <shapejit/shapejit.h>

#include "fixture.hpp"

namespace shapejit::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

using Places = FreshLibrary;

std::string at_line(int line) { return "\n  at " __FILE__ ":" + std::to_string(line); }

TEST_F(Places, OfTextAreALineAndAColumn) {
  const Function layers = Function::parse("(x, w1, w2) ->\n  unused = -x; h = relu(x @ w1);\n  h @ w2");
  const Tensor x = ones({2, 4});
  EXPECT_EQ(refusal_of([&] { layers(x, ones({4, 5}), ones({6, 3})); }),
            "matmul: self is f32[2, 5] and other is f32[6, 3]; self's last dimension (5) must equal other's "
            "second-to-last (6)\n"
            "  self is the result of relu, from inputs 'x', 'w1'\n"
            "  other is input 'w2'\n"
            "  at line 3, column 5:\n"
            "    h @ w2\n"
            "      ^");
  EXPECT_THAT(refusal_of([&] { layers.infer({x, x, x}); }), HasSubstr("at line 2, column 27:"));
  EXPECT_THAT(refusal_of([&] { Function::parse("(x) -> -x[0, 1, 2]").specialize({x}); }),
              HasSubstr("column 10:"));
}

TEST_F(Places, OfALambdaAreThoseOfItsSymbolsFunctionsAndMethods) {
  constexpr int kFirst = __LINE__ + 2;
  const Function steps = fuse([](auto x, auto a, auto b, auto c, auto d, auto e, auto f) {
    x = x + a;
    x *= b;
    x = maximum(x, c);
    x = x.minimum(d);
    x = cat({x, e});
    return mul(x, transpose(f, 0, 1));
  });
  for (int wrong = 1; wrong <= 6; ++wrong) {
    std::vector<Tensor> inputs(7, ones({1, 2}));
    inputs[wrong] = ones({wrong < 6 ? 1 : 3, 3});
    EXPECT_THAT(refusal_of([&] { steps.call(inputs); }),
                AllOf(EndsWith(at_line(kFirst + wrong - 1)), HasSubstr("'x" + std::to_string(wrong) + "'")))
        << wrong;
  }
}

TEST_F(Places, NameOnlyTheFirstOfManyInputs) {
  const Function function = fuse(20, [](auto all) { return cat(all).sum(7); });
  EXPECT_THAT(
      refusal_of([&] { function.call(std::vector<Tensor>(20, ones({1}))); }),
      HasSubstr("self is the result of cat, from inputs 'x0', 'x1', 'x2', 'x3', 'x4', and 15 more\n"));
}

TEST_F(Places, DifferBetweenEqualFunctionsThatSharePlans) {
  const auto first = std::pair(fuse([](auto x, ScalarExpr s) { return masked_fill(x, x > 0, s); }), __LINE__);
  const auto other = std::pair(fuse([](auto x, ScalarExpr s) { return masked_fill(x, x > 0, s); }), __LINE__);
  const Tensor bytes = ones({3}, DType::kU8);
  const std::int64_t too_large = 300;
  for (const auto& each : {first, other}) {
    const Function& function = each.first;
    const auto is_pointed = AllOf(HasSubstr("value is input 'x1'"), EndsWith(at_line(each.second)));
    EXPECT_THAT(refusal_of([&] { function.call({bytes, too_large}, {bytes}); }), is_pointed);
    EXPECT_THAT(refusal_of([&] { function.specialize({bytes, 1})(bytes.data(), &too_large, bytes.data()); }),
                is_pointed);
  }
}

TEST_F(Places, AreGivenForAWrongOutputAndWhileTracing) {
  const Tensor x = ones({2});
  EXPECT_THAT(refusal_of([&] { Function::parse("(x) -> exp(-x)").call({x}, {ones({3})}); }),
              AllOf(HasSubstr("exp: output 0 is f32[3]"), HasSubstr("column 8:")));
  const std::string message = refusal_of([] { fuse([](auto a) { return a.gelu({.approximate = "no"}); }); });
  EXPECT_THAT(message, EndsWith(at_line(__LINE__ - 1)));
}

TEST_F(Places, AreLeftOutForOneOperator) {
  EXPECT_THAT(refusal_of([] { ones({2}) + ones({3}); }),
              AllOf(HasSubstr("do not broadcast"), Not(HasSubstr("\n"))));
}

TEST_F(Places, ReachC) {
  sj_function* function = nullptr;
  ASSERT_EQ(sj_parse("(x) -> sum(-x, 3)", &function), 0);
  float value = 0;
  const sj_tensor x{&value, {SJ_DEVICE_CPU, 0}, 0, {SJ_FLOAT, 32, 1}, nullptr, nullptr, 0};
  EXPECT_NE(sj_call(function, &x, 1, &x, 1), 0);
  EXPECT_THAT(sj_last_error(),
              AllOf(HasSubstr("the result of neg, from input 'x'"), HasSubstr("line 1, column 8:")));
  sj_function_release(function);
}

}  // namespace
}  // namespace shapejit::test
