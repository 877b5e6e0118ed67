// A decoder's loop, in each of the ways that its attention can be written.
#include <gtest/gtest.h>
#include <shapejit/shapejit.hpp>

#include <array>
#include <vector>

#include "api/dispatch.hpp"
#include "api/internal.hpp"
#include "api/view_operands.hpp"
#include "end_to_end/decoder.hpp"

namespace shapejit::test {
namespace {

// Its inputs and its output are numbered as q, k, v, the scores, the weights and the context.
struct DecodeCall {
  const char* text;
  std::vector<int> inputs;
  int output;
};

class DecodeLoop : public testing::TestWithParam<std::vector<DecodeCall>> {
 protected:
  void SetUp() override {
    clear_cache();
    for (const DecodeCall& call : GetParam()) functions_.push_back(Function::parse(call.text));
  }

  // Hands each call of one layer to `use`.
  template <class Use>
  void step(const Decoder& decoder, std::int64_t keys, const Use& use) {
    std::vector<View> views = decoder.operands(keys);
    const Dims scores{decoder.batch, decoder.heads, decoder.queries, keys};
    views.back() = View(results_[0].data(), scores);
    views.insert(views.end(), {View(results_[1].data(), scores), View(results_[2].data(), views[0].shape())});
    for (std::size_t i = 0; i < functions_.size(); ++i) {
      std::vector<Input> inputs;
      for (const int input : GetParam()[i].inputs) inputs.emplace_back(views[input]);
      const Output output(views[GetParam()[i].output]);
      use(functions_[i], std::span<const Input>(inputs), std::span(&output, 1));
    }
  }

  std::vector<float> context(const Decoder& decoder, std::int64_t keys) {
    for (std::vector<float>& result : results_) result.assign(decoder.heads * (keys + decoder.depth), 0);
    step(decoder, keys, [](const Function& function, auto in, auto out) { function.call(in, out); });
    return results_.back();
  }

  static void specialize(const Function& function, std::span<const Input> in, std::span<const Output> out) {
    function.specialize(in, out);
  }

  // All that a call does but run.
  static void prepare(const Function& function, std::span<const Input> in, std::span<const Output> out) {
    api::find_entry(runtime::CallTable::current(),
                    *runtime::Definition::intern(FunctionAccess::definition(function).graph()), in, out);
  }

 private:
  std::vector<Function> functions_;
  std::array<std::vector<float>, 3> results_;
};

TEST_P(DecodeLoop, MakesFewKernels) {
  for (const KeyCache cache : kKeyCaches) {
    clear_cache();
    const std::int64_t before = kernels_so_far();
    for (std::int64_t keys = 1; keys <= 4096; ++keys) step({.cache = cache, .batch = 1}, keys, prepare);
    EXPECT_LE(kernels_so_far() - before, 300) << "layout " << static_cast<int>(cache);
  }
}

// The rows of the scores are then as far apart as there are keys.
TEST_P(DecodeLoop, MakesFewKernelsForSeveralQueries) {
  const std::int64_t before = kernels_so_far();
  for (std::int64_t keys = 1; keys <= 4096; ++keys) step({.batch = 1, .queries = 5}, keys, prepare);
  EXPECT_LE(kernels_so_far() - before, 300);
}

TEST_P(DecodeLoop, ALengthThatStaysGetsItsExactKernelsAndKeepsItsBits) {
  for (const KeyCache cache : kKeyCaches) {
    const Decoder decoder{.cache = cache,
                          .batch = 1,
                          .heads = 3,
                          .key_heads = 3,
                          .capacity = 300,
                          .numbers = ordinary_numbers()};
    clear_cache();
    std::vector<std::vector<float>> passing;
    for (std::int64_t keys = 1; keys <= decoder.capacity; ++keys) passing.push_back(context(decoder, keys));

    constexpr std::int64_t kLasting = 45;
    for (int call = 1; call < 1000; ++call) ASSERT_EQ(context(decoder, kLasting), passing[kLasting - 1]);
    const std::int64_t plans = statistics().cache_misses;
    step(decoder, kLasting, specialize);
    EXPECT_EQ(statistics().cache_misses, plans);

    for (std::int64_t keys = 1; keys <= decoder.capacity; keys += 1 + keys / 8) {
      clear_cache();
      ASSERT_EQ(context(decoder, keys), passing[keys - 1]) << keys << " keys";
    }
  }
}

const std::vector<DecodeCall> kDecodeForms[] = {
    {{"(q, k, v) -> scaled_dot_product_attention(q, k, v)", {0, 1, 2}, 5}},
    {{"(q, k, v) -> softmax(q @ k.mT * 0.125, -1) @ v", {0, 1, 2}, 5}},
    {{"(q, k) -> q @ k.mT * 0.125", {0, 1}, 3},
     {"(s) -> softmax(s, -1)", {3}, 4},
     {"(p, v) -> p @ v", {4, 2}, 5}},
};

constexpr std::array kDecodeFormNames{"Operator", "Fused", "ThreeCalls"};

INSTANTIATE_TEST_SUITE_P(Forms, DecodeLoop, testing::ValuesIn(kDecodeForms),
                         [](const auto& form) { return kDecodeFormNames[form.index]; });

}  // namespace
}  // namespace shapejit::test
