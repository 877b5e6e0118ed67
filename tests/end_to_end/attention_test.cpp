#include <gmock/gmock.h>
#include <shapejit/shapejit.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "calls/families/attention.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

testing::AssertionResult threads_change_no_bit(const Case& c) {
  Setting setting = instruction_sets().back();
  Array expected = c.results()[0].stored;
  for (const int threads : {1, 2, 7, 32}) {
    setting.overrides.threads = threads;
    const ScopedSetting scope(setting);
    const Array output = outputs_of(c)[0];
    if (auto result = matches(output, expected); !result)
      return result << threads << " threads: " << c.description();
    expected = output;
  }
  return testing::AssertionSuccess();
}

TEST(Attention, MatchesTheReferenceWithAnyOptionsAndLayouts) {
  for (int seed = 0; seed < case_count(40); ++seed) {
    Random random(seed);
    const DType dtype = random_float_dtype(random);
    ASSERT_TRUE(passes(random_attention(random, dtype, random_attention_sizes(random)))) << "seed " << seed;
  }
}

TEST(Attention, MatchesTheReferenceWhenWrittenOut) {
  for (int seed = 0; seed < case_count(40); ++seed) {
    Random random(seed);
    const AttentionSizes sizes = random_attention_sizes(random);
    const DType dtype = random_float_dtype(random);
    ASSERT_TRUE(passes(random_written_out_attention(random, dtype, sizes))) << "seed " << seed;
  }
}

TEST(ChangingShapes, ChangeNoBitOfAttention) {
  for (int seed = 0; seed < case_count(10); ++seed) {
    Random random(seed);
    const AttentionSizes sizes = random_attention_sizes(random);
    const auto make = seed % 2 == 0 ? random_attention : random_written_out_attention;
    expect_general_bits_to_be_exact_bits(make(random, random_float_dtype(random), sizes));
  }
}

TEST(Attention, DecodesOverACacheLaidOutByKey) {
  Random random(0);
  for (const auto& [queries, keys] : {std::pair(1, 1100), {3, 530}}) {
    const std::int64_t heads = 3, depth = 24;
    const auto values = [&](const Shape& shape) {
      return random_array(random, DType::kF32, shape, Values::kOrdinary);
    };
    Case c;
    const auto cache = [&] { return c.input(values({heads, keys, depth}), {{depth, 520, 1}}); };
    const std::vector inputs{c.input(values({heads, queries, depth})), cache(), cache(),
                             c.input(values({queries, keys}))};
    const Array product = matrix_product(c.array(inputs[0]), with_matrices_transposed(c.array(inputs[1])));
    const Array scores = evaluate(operator_spelled("$0 + $1"), DType::kF32, {&product, &c.array(inputs[3])});
    c.output(c.define("scaled_dot_product_attention($0, $1, $2, $3, scale=1)", inputs,
                      softmax_product(scores, c.array(inputs[2]), 0)));
    EXPECT_TRUE(passes(c));
    EXPECT_TRUE(threads_change_no_bit(c));
  }
}

// One query is left for the last panel, which has queries along its lanes because the keys are strided.
TEST(Attention, ReadsNoMaskPastItsLastQuery) {
  Random random(0);
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    for (const std::int64_t queries : {13, 17, 25, 33, 49, 65}) {
      for (const auto& [columns, query_stride] : {std::pair(5, 1), {1, 1}, {1, 3}}) {
        const auto values = [&](const Shape& shape) {
          return random_array(random, dtype, shape, Values::kOrdinary);
        };
        Case c;
        const std::vector inputs{
            c.input(values({queries, 3})), c.input(values({5, 3}), {{6, 2}}), c.input(values({5, 4})),
            c.input(values({queries, columns}), {{query_stride, queries * query_stride}})};
        const Array product =
            matrix_product(c.array(inputs[0]), with_matrices_transposed(c.array(inputs[1])));
        const Array scores = evaluate(operator_spelled("$0 + $1"), dtype, {&product, &c.array(inputs[3])});
        c.output(c.define("scaled_dot_product_attention($0, $1, $2, $3, scale=1)", inputs,
                          softmax_product(scores, c.array(inputs[2]), 0)));
        EXPECT_TRUE(passes(c));
      }
    }
  }
}

TEST(Attention, TakesEmptyDimensions) {
  Random random(0);
  for (const AttentionSizes sizes :
       {AttentionSizes{0, 3, 4, 5}, {2, 0, 4, 5}, {2, 3, 0, 5}, {20, 3, 0, 5}, {2, 3, 4, 0}}) {
    EXPECT_TRUE(passes(random_attention(random, DType::kF32, sizes)));
  }
}

TEST(Attention, SpecialScoresStayInTheirRows) {
  constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
  constexpr Real kNaN = std::numeric_limits<Real>::quiet_NaN();
  constexpr Real kLargest = std::numeric_limits<float>::max();
  // Two scores, and what they make of the values 2 and 4.
  constexpr Real kRows[][3] = {{0, 0, 3},
                               {kNaN, 0, kNaN},
                               {0, kNaN, kNaN},
                               {0, kInfinity, kNaN},
                               {-kInfinity, -kInfinity, 0},
                               {-kLargest, -kLargest, 3},
                               {-kLargest, kLargest, 4},
                               {-200, -kInfinity, 2}};
  constexpr std::int64_t kMaskedRow = 4;
  for (const std::int64_t queries : {8, 24}) {
    Array scores{DType::kF32, {queries, 2}, {}};
    Array expected{DType::kF32, {queries, 1}, {}};
    for (std::int64_t i = 0; i < queries; ++i) {
      scores.elements.insert(scores.elements.end(), {{kRows[i % 8][0]}, {kRows[i % 8][1]}});
      expected.elements.push_back({kRows[i % 8][2]});
    }
    Case c;
    const std::vector inputs{c.input(filled(DType::kF32, {queries, 3}, 0)),
                             c.input(filled(DType::kF32, {2, 3}, 1)),
                             c.input(array_of(DType::kF32, {2, 1}, {2, 4})), c.input(scores)};
    c.output(c.define("scaled_dot_product_attention($0, $1, $2, $3)", inputs, expected));
    for (std::int64_t i = kMaskedRow; i < queries; i += 8) expected.elements[i] = {kNaN};
    c.output(c.define("softmax($0 @ $1.mT + $3, -1) @ $2", inputs, expected));
    EXPECT_TRUE(passes(c));
  }
}

constexpr std::int64_t kLongWorkDepth = 16;

// Column 0 of one query's result, if the rows of `x` are the queries, the keys and the values.
double attended_to(const std::vector<float>& x, std::int64_t query, std::int64_t keys) {
  double total = 0;
  double sum = 0;
  for (std::int64_t key = 0; key < keys; ++key) {
    double score = 0;
    for (std::int64_t i = 0; i < kLongWorkDepth; ++i)
      score += double{x[query * kLongWorkDepth + i]} * x[key * kLongWorkDepth + i];
    total += std::exp(score);
    sum += std::exp(score) * x[key * kLongWorkDepth];
  }
  return sum / total;
}

// These are long enough to be shared by vectors of queries, or by segments of the keys.
TEST(Attention, ThreadsChangeNoBitOfLongWork) {
  Random random(1);
  std::vector<float> x(15'000 * kLongWorkDepth);
  for (float& value : x) value = static_cast<float>(random.between(-999, 999)) / 2000;
  for (const auto& [queries, keys, is_causal] :
       {std::tuple(1499, 1100, false), {1477, 1000, false}, {100, 15'000, false}, {2100, 2100, true}}) {
    const Function function =
        Function::parse(std::string("(q, k) -> scaled_dot_product_attention(q, k, k, scale=1") +
                        (is_causal ? ", is_causal=True)" : ")"));
    for (Setting setting : instruction_sets()) {
      if (setting.isa() == x86::Isa::kNone) continue;
      std::vector<float> serial;
      for (const int threads : {1, 2, 7, 32}) {
        setting.overrides.threads = threads;
        const ScopedSetting scope(setting);
        const Tensor result =
            function(View(x.data(), {queries, kLongWorkDepth}), View(x.data(), {keys, kLongWorkDepth}));
        const std::span values(static_cast<const float*>(result.data()), result.numel());
        if (threads == 1) serial.assign(values.begin(), values.end());
        EXPECT_TRUE(std::ranges::equal(values, serial))
            << queries << " on " << threads << " of " << setting.name;
      }
      for (std::int64_t query = queries - 1; query >= 0; query -= 13)
        ASSERT_NEAR(serial[query * kLongWorkDepth], attended_to(x, query, is_causal ? query + 1 : keys), 1e-6)
            << query;
    }
  }
}

TEST(Attention, ThreadsChangeNoBit) {
  const std::int64_t jobs_before = statistics().parallel_jobs;
  for (int seed = 0; seed < case_count(4); ++seed) {
    Random random(seed);
    const Case c =
        random_attention(random, DType::kF32,
                         seed % 3 == 0 ? AttentionSizes{1, 1100, 64, 64} : AttentionSizes{200, 210, 8, 8});
    ASSERT_TRUE(threads_change_no_bit(c));
  }
  EXPECT_GT(statistics().parallel_jobs, jobs_before);
}

std::string explanation_of_attention(const std::string& body, const std::vector<View>& views) {
  try {
    const Function function = Function::parse("(q, k, v) -> " + body);
    const std::vector<Input> inputs(views.begin(), views.end());
    const std::vector<View> results = function.infer(inputs);
    return function.specialize(inputs, std::vector<Output>(results.begin(), results.end())).explain();
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Attention, WrittenOutItStoresNoScores) {
  const View x(nullptr, DType::kF32, {4, 1 << 16, 32});
  for (const char* body : {
           "softmax(q @ k.mT, -1) @ v",
           "softmax(30 * tanh(bmm(q, k.mT) / 30), 2) @ v + q",
           "bmm(softmax(baddbmm(slice(v, 2, 0, 1).mT, q, k.mT, alpha=0.125), -1), v)",
           "s = q @ k.mT; softmax(where(s > 0, s, s * s), -1) @ v",
           "i = select(q, 2, 0); softmax(q @ k.mT - abs(unsqueeze(i, 2) - unsqueeze(i, 1)), -1) @ v",
           "to(softmax(q @ k.mT, -1, f32), f32) @ v",
           "(v.mT @ softmax(k @ q.mT, 1)).mT",
       }) {
    EXPECT_THAT(explanation_of_attention(body, {x, x, x}),
                testing::AllOf(testing::HasSubstr("stage 1 of 1"), testing::HasSubstr("online softmax")));
  }
}

TEST(Attention, ReturningTheWeightsLeavesTheProductAsItWas) {
  const View x(nullptr, DType::kF32, {4, 50, 32});
  EXPECT_THAT(explanation_of_attention("p = softmax(q @ k.mT, -1); p @ v, p", {x, x, x}),
              testing::HasSubstr("online softmax"));
}

TEST(Attention, WeightsThatAreRoundedOrAcrossTheQueriesAreStored) {
  const View x(nullptr, DType::kF32, {4, 50, 32});
  for (const char* body : {"to(to(softmax(q @ k.mT, -1), f16), f32) @ v", "softmax(q @ k.mT, -2) @ v"}) {
    EXPECT_THAT(explanation_of_attention(body, {x, x, x}),
                testing::AllOf(testing::HasSubstr("stage 1 of"), testing::Not(testing::HasSubstr("online"))));
  }
}

TEST(Attention, RefusalsNameTheirCause) {
  const auto floats = [](const Dims& shape) { return View(nullptr, DType::kF32, shape); };
  const View q = floats({6, 5, 8});
  const std::tuple<const char*, std::vector<View>, const char*> cases[] = {
      {"q, k, v, dropout_p=0.1", {q, q, q}, "dropout_p is 0.1; there is no dropout"},
      {"q, k, to(v, f64)", {q, q, q}, "they must have one dtype"},
      {"q > 0, k > 0, v > 0", {q, q, q}, "floats only"},
      {"q, k, v", {floats({8}), q, q}, "at least 2 dimensions"},
      {"q, k, v", {q, floats({6, 5, 7}), q}, "their last dimensions must be equal"},
      {"q, k, v", {q, q, floats({6, 4, 8})}, "second-to-last dimensions must be equal"},
      {"q, k, v", {q, floats({2, 5, 8}), q}, "set enable_gqa"},
      {"q, k, v, enable_gqa=True", {q, floats({4, 5, 8}), q}, "must be a multiple of key's"},
      {"q, k, v, enable_gqa=True", {q, floats({2, 5, 8}), floats({3, 5, 8})}, "a multiple of the other's"},
      {"q, k, v, q", {q, q, q}, "must broadcast to the shape of the scores, [6, 5, 5]"},
      {"q, k, v, to(q, i32)", {q, q, q}, "the mask must be bool"},
  };
  for (const auto& [arguments, views, reason] : cases) {
    EXPECT_THAT(
        explanation_of_attention("scaled_dot_product_attention(" + std::string(arguments) + ")", views),
        testing::HasSubstr(reason));
  }
}

}  // namespace
}  // namespace shapejit::test
