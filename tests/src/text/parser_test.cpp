#include "text/parser.hpp"
#include "text/printer.hpp"

#include <gmock/gmock.h>

#include <string>
#include <utility>

namespace shapejit::text {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using TextPair = std::pair<std::string, std::string>;

std::string canonical(const std::string& body) { return print(parse("(a, b, c) -> " + body)); }

std::string repeated(const std::string& text, std::size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

TEST(Parser, HasPythonsPrecedence) {
  const TextPair cases[] = {
      {"a + b * c", "add(a, mul(b, c))"},
      {"a - b - c", "sub(sub(a, b), c)"},
      {"a / b // c % a @ b", "matmul(remainder(floor_divide(div(a, b), c), a), b)"},
      {"a ** b ** c", "pow(a, pow(b, c))"},
      {"-a ** 2", "neg(pow(a, 2))"},
      {"a ** -b * c", "mul(pow(a, neg(b)), c)"},
      {"~a & +b", "bitwise_and(bitwise_not(a), positive(b))"},
      {"a | b ^ c & a << b + 1", "a | (b ^ (c & bitwise_left_shift(a, b + 1)))"},
      {"a < b | c", "lt(a, bitwise_or(b, c))"},
      {"(a < b) != c", "ne(lt(a, b), c)"},
      {"-a.mT @ b.to(f16).relu()", "matmul(neg(mT(a)), relu(to(b, f16)))"},
      {"y = a + b; y = y * y; y, c", "(a + b) * (a + b), c"},
      {"(a + b, c)", "a + b, c,"},
      {"dims = (1, 0); unused = a * b; permute(a, dims);", "permute(a, [1, 0,])"},
  };
  for (const auto& [text, same] : cases) EXPECT_EQ(canonical(text), canonical(same)) << text;
}

TEST(Parser, LetsANameHideAWideUnsignedDType) {
  EXPECT_EQ(print(parse("(u16) -> u32 = to(u16, u64); u32")), "(u16) -> to(u16, u64)");
}

TEST(Parser, IndexesAsNumPyDoes) {
  const TextPair cases[] = {
      {"a[1:-1]", "slice(a, 0, 1, -1)"},
      {"a[2 * 3]", "select(a, 0, 6)"},
      {"a[::2, :3:,]", "slice(slice(a, 0, step=2), 1, end=3)"},
      {"a[0, 1:]", "slice(select(a, 0, 0), 0, 1)"},
      {"a[:, None]", "unsqueeze(slice(a), 1)"},
      {"a[...]", "a"},
      {"a[..., 1:, None, -1]", "slice(unsqueeze(select(a, -1, -1), -1), -2, 1)"},
      {"a[1:, ..., 0]", "select(slice(slice(a, 1), 0, 1), -1, 0)"},
      {"-a.mT[0][1] ** (b + c)[2:]", "-pow(select(select(mT(a), 0, 0), 0, 1), slice(b + c, 0, 2))"},
      {"a[b, c]", "index(a, [b, c])"},
      {"a[1:, None, 0, b]", "index(select(unsqueeze(slice(a, 0, 1), 1), 2, 0), [None, None, b])"},
      {"a[..., b]", "subscript(a, [b], '.t')"},
      {"n = 2; cat([a[n:], a[:n]], dim=0)", "cat([slice(a, 0, 2), slice(a, 0, None, 2)])"},
  };
  for (const auto& [text, same] : cases) EXPECT_EQ(canonical(text), canonical(same)) << text;
}

TEST(Parser, TakesSeveralResultsApart) {
  const TextPair cases[] = {
      {"v, i = max(a, 1); i, v", "max(a, 1)[1], max(a, 1)[0]"},
      {"r = a.min(0); r.values * r.indices", "min(a, 0)[-2] * min(a, 0)[-1]"},
      {"var_mean(a)", "v, m = var_mean(a); v, m"},
      {"a, b = b, a + 1; a - b", "b - (a + 1)"},
      {"max(a, b), max(a)", "max(a, other=b), max(self=a)"},
  };
  for (const auto& [text, same] : cases) EXPECT_EQ(canonical(text), canonical(same)) << text;
  EXPECT_EQ(print(parse("(a) -> max(a, 1).indices")), "(a) -> max(a, 1)[1]");
}

TEST(Parser, FoldsLiteralsAsPythonDoes) {
  const TextPair cases[] = {
      {"1 / 4", "0.25"},
      {"2 ** -1", "0.5"},
      {"2 ** 62", "4611686018427387904"},
      {"-2 ** 2", "-4"},
      {"-7 // 2", "-4"},
      {"-7 % 2", "1"},
      {"1 // 0.1", "9.0"},
      {"-7.5 % 2", "0.5"},
      {"True + True", "2"},
      {"True & False", "False"},
      {"1 << 4 >> 1", "8"},
      {"~5", "-6"},
      {"9007199254740993 > 9007199254740992.0", "True"},
      {"1_000", "1000"},
      {"0xFf - 0b11 + 0o7", "259"},
      {".5e+1", "5.0"},
      {"1.", "1.0"},
      {"-0.0", "-0.0"},
      {"-inf", "-inf"},
      {"5e-324", "5e-324"},
      {"-9223372036854775808", "-9223372036854775808"},
      {"2 ** 63 + 0x7FFFFFFFFFFFFFFF", "18446744073709551615"},
  };
  for (const auto& [text, value] : cases) {
    EXPECT_EQ(canonical("a * (" + text + ")"), "(a, b, c) -> mul(a, " + value + ")");
  }
}

TEST(Parser, CanonicalTextParsesBackToTheSameGraph) {
  for (const char* text :
       {"() -> 1, nan", "(x) -> x, x", "(t0, t_1, s: Scalar) -> t0 * s + t_1, -s",
        "(x) -> softplus(x, 1, 0.1) + add(x, 2, 3) + add(x, x, alpha=1.0)",
        "(x) -> var(x, dim=[], unbiased=True), var(x, 0, correction=None), var(x, True), var(x)",
        "(min, α) -> clamp(min, None, α).expand([2, -1])",
        "(x) -> div(gelu(x, approximate='tanh'), 1e300, rounding_mode=None).to(bool)"}) {
    const graph::Graph graph = parse(text);
    const graph::Graph again = parse(print(graph));
    EXPECT_EQ(print(again), print(graph));
    EXPECT_TRUE(std::ranges::equal(again.nodes(), graph.nodes())) << print(graph);
    EXPECT_TRUE(std::ranges::equal(again.outputs(), graph.outputs())) << print(graph);
  }
  EXPECT_NE(canonical("a * 1"), canonical("a * 1.0"));
  EXPECT_NE(canonical("a * 0.0"), canonical("a * -0.0"));
}

TEST(Parser, SpacesLineEndsAndCommentsAreFree) {
  for (const char* text :
       {"(a,b,c)->a+b", "\xEF\xBB\xBF(a,\tb, c,)\r\n->\ra\n+\fb\n", "(a: Tensor, b, c) -> a + \\\n b",
        "# sum\r(a,\u00A0b, c) -> a\u2028+ b\u200B # of two"}) {
    EXPECT_EQ(print(parse(text)), "(a, b, c) -> add(a, b)");
  }
  const graph::Input inputs[] = {{"a"}, {"s", true}};
  EXPECT_EQ(print(parse_body("a * s", inputs)), "(a, s: Scalar) -> mul(a, s)");
}

TEST(Parser, ErrorsPointAtTheirCause) {
  const TextPair cases[] = {
      {"(x, bias) ->\r\n  x + bais",
       "line 2, column 7: unknown name 'bais'; did you mean 'bias'?\n    x + bais\n        ^"},
      {"(α) -> α + true", "column 12: unknown name 'true'; did you mean 'True'?"},
      {"", "line 1, column 1: expected '('"},
      {"(a) a", "column 5: expected '->', but found 'a'"},
      {"(a, a) -> a", "column 5: two inputs are named 'a'"},
      {"(nan) -> 1", "it is a literal"},
      {"(a: float) -> a", "expected 'Scalar', 'Tensor', or a dtype and a shape"},
      {"(a) -> a +\n", "line 1, column 11: expected a value, but found the end of the text"},
      {"(a) -> exp(a", "column 8: the closing ')' is missing"},
      {"(a) -> exp(a]", "column 13: expected an operator, ',' or ')'"},
      {"(a) -> a)", "column 9: expected an operator"},
      {"(a) -> y = a\n y", "line 2, column 2: expected ';'"},
      {"(a) -> 0 < a < 1", "column 14: comparisons do not chain"},
      {"(a) -> a and a", "write &, | and ~"},
      {"(a) -> a if a else a", "write where("},
      {"(a) -> torch.exp(a)", "no module prefix"},
      {"(a) -> a.T", "write .mT"},
      {"(a) -> a.mt", "did you mean 'mT'?"},
      {"(a) -> a.sum", "its arguments follow in parentheses"},
      {"(a) -> max(a, 1)[2]", "these are 2 tensors; choose one by a constant integer from -2 to 1"},
      {"(a) -> v, i, j = max(a, 1); v", "3 names need as many values, but there are 2"},
      {"(a) -> v, i = max(a); v", "2 names need as many values, but there is one"},
      {"(a) -> v, nan = max(a, 1); v", "'nan' is a literal"},
      {"(a) -> var_mean(a).values", "but found 'values'"},
      {"(bias) -> bais.exp()", "did you mean 'bias'?"},
      {"(a) -> a[]", "an index is missing"},
      {"(a) -> a[1", "the closing ']' is missing"},
      {"(a) -> a[,]", "expected a value"},
      {"(a) -> a[a:]", "this one has a tensor"},
      {"(a) -> a[True]", "this one has True"},
      {"(a) -> a[:0.5]", "this one has 0.5"},
      {"(a) -> a[:::]", "at most two colons"},
      {"(a) -> a[..., ...]", "only one ..."},
      {"(a) -> a[...:1]", "after '...'"},
      {"(a) -> a[1:...]", "expected a value"},
      {"(a) -> [0, 1][0]", "only a tensor can be indexed"},
      {"(a) -> sum(a, True)", "dim is True"},
      {"(a) -> sum(a, [False])", "this one has False"},
      {"(a) -> softmax(a, 1.0)", "dim is 1.0"},
      {"(a) -> sum(a, 0, 1)", "keepdim is 1; it must be True or False"},
      {"(a) -> add(a, alpha=1, a)", "cannot follow a keyword"},
      {"(a) -> permute(a, [a])", "it must be a list of integers"},
      {"(a) -> gelu(a, approximate=“tanh”)", "use plain quotes"},
      {"(a) -> gelu(a, approximate='tanh)", "no closing quote"},
      {"(a) -> a \xFF", "must be UTF-8"},
      {"(a) -> 2a", "'2a' is not a number"},
      {"(a) -> a * 010", "cannot start with 0"},
      {"(a) -> a * -9223372036854775809", "beyond the range of i64"},
      {"(a) -> a * 18446744073709551616", "beyond the range of u64"},
      {"(a) -> a * (0xFFFFFFFFFFFFFFFF * 0xFFFFFFFFFFFFFFFF)", "beyond the range of i64 and u64"},
      {"(a) -> a * 2 ** 64", "column 14: this constant is beyond the range of i64"},
      {"(a) -> a * (1 / 0)", "divided by zero"},
      {"(a) -> None", "a result is None"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT([&] { parse(each.first); }, ThrowsMessage<Error>(HasSubstr(each.second))) << each.first;
  }
}

TEST(Parser, RefusesWhatIsPastItsLimits) {
  EXPECT_EQ(canonical(repeated("(", kMaxNesting) + "a" + repeated(")", kMaxNesting)), "(a, b, c) -> a");
  const TextPair cases[] = {
      {repeated("(", kMaxNesting + 1), "nests at most 4096"},
      {repeated("-", kMaxNesting + 1), "nests at most 4096"},
      {repeated(" ", kMaxTextBytes), "at most 4194304 bytes"},
      {"a" + repeated("+a", graph::kMaxOperators + 1), "at most 65536 operators"},
      {repeated("a,", graph::kMaxOutputs + 1), "at most 1024 results"},
      {repeated("a", 200), "at most 128 bytes"},
      {"[" + repeated("1,", 33) + "]", "at most 32 entries"},
      {"l = [" + repeated("a,", 4000) + "];" + repeated("b = cat(l);", 17) + "b", "at most 65536 entries"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT([&] { canonical(each.first); }, ThrowsMessage<Error>(HasSubstr(each.second)));
  }
}

TEST(Parser, AnotherNameForAListCopiesNothing) {
  const std::string list = "[" + repeated("a,", 4000) + "]";
  EXPECT_EQ(canonical("l = " + list + ";" + repeated("m = l; l = m;", 100) + "cat(l)"),
            canonical("cat(" + list + ")"));
}

}  // namespace
}  // namespace shapejit::text
