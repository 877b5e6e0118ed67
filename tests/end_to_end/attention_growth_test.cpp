// A decoder's calls, each with one more key than the last.
#include <gtest/gtest.h>
#include <shapejit/shapejit.hpp>

#include <array>
#include <string>
#include <tuple>
#include <vector>

#include "end_to_end/decoder.hpp"
#include "end_to_end/setting.hpp"

namespace shapejit::test {
namespace {

constexpr std::array kMaskedForms{"scaled_dot_product_attention(q, k, v, m)",
                                  "softmax(q @ k.mT / 8 + m, -1) @ v"};

std::vector<float> attend(const Function& function, const std::vector<View>& views) {
  const Tensor result = function(views[0], views[1], views[2], views[3]);
  return {result.data<float>(), result.data<float>() + result.numel()};
}

TEST(GrowingKeys, NeedFewKernelsAndNoneAfterTheFirstSteps) {
  for (const char* body : kMaskedForms) {
    for (const KeyCache cache : kKeyCaches) {
      clear_cache();
      const Decoder decoder{body, cache};
      const Function function = decoder.function();
      const auto kernels_for = [&](std::int64_t first, std::int64_t last) {
        const std::int64_t before = kernels_so_far();
        for (std::int64_t keys = first; keys <= last; ++keys) {
          const std::vector<View> views = decoder.operands(keys);
          function.specialize({views[0], views[1], views[2], views[3]});
        }
        return kernels_so_far() - before;
      };
      EXPECT_LE(kernels_for(1, 256), 16) << body;
      EXPECT_EQ(kernels_for(257, 4096), 0) << body;
    }
  }
}

// The other tests hold plans that are made afresh to the reference.
TEST(GrowingKeys, GiveTheBitsOfAPlanMadeAfresh) {
  const std::vector<Decoder> decoders{
      {.body = "scaled_dot_product_attention(q, k, v)", .heads = 3, .key_heads = 3},
      {.body = "scaled_dot_product_attention(q, k, v, m > 0, enable_gqa=True) + q",
       .heads = 6,
       .key_heads = 2},
      {.body = "scaled_dot_product_attention(q, k, v, m)", .heads = 2, .key_heads = 2, .queries = 3},
      {.body = "scaled_dot_product_attention(q, k, v, enable_gqa=True)", .heads = 19, .key_heads = 1},
      {.body = "scaled_dot_product_attention(q, k, v, m)", .heads = 1, .key_heads = 1, .queries = 16},
      {.body = "softmax(tanh(q @ k.mT) * m, -1) @ v", .heads = 2, .key_heads = 2, .queries = 2},
  };
  constexpr std::array<std::int64_t, 9> kLengths{2, 3, 8, 9, 1, 19, 150, 1100, 5};
  for (Decoder decoder : decoders) {
    for (const KeyCache cache : kKeyCaches) {
      std::tie(decoder.cache, decoder.depth, decoder.capacity) = std::tuple(cache, 8, 1100);
      decoder.numbers = ordinary_numbers();
      const Function function = decoder.function();
      std::vector<std::vector<float>> grown;
      clear_cache();
      for (const std::int64_t keys : kLengths) grown.push_back(attend(function, decoder.operands(keys)));
      for (std::size_t i = 0; i < kLengths.size(); ++i) {
        clear_cache();
        ASSERT_EQ(attend(function, decoder.operands(kLengths[i])), grown[i])
            << decoder.body << " with " << kLengths[i] << " keys in layout " << static_cast<int>(cache);
      }
    }
  }
}

// Rows of 40 or 48 keys lie as far apart as queries of depth 36 do in scratch. Rows of 30 keys are too short
// for them.
TEST(GrowingKeys, LeaveTheStridesOfScratchAlone) {
  const Function function = Function::parse("(q, k, v, m) -> softmax(q @ k, -1) @ v");
  const auto operands = [](std::int64_t depth, std::int64_t keys) {
    const float* const numbers = ordinary_numbers();
    return std::vector{View(numbers, {2, 4, depth}), View(numbers + 1, {2, depth, keys}),
                       View(numbers + 2, {2, keys, 16}), View(numbers, {1})};
  };
  for (Setting setting : instruction_sets()) {
    setting.overrides.changing_amounts = ~std::uint64_t{0};
    const ScopedSetting scope(setting);
    for (const std::int64_t keys : {40, 48}) {
      clear_cache();
      const std::vector<float> afresh = attend(function, operands(36, 30));
      clear_cache();
      attend(function, operands(36, keys));
      EXPECT_EQ(attend(function, operands(36, 30)), afresh) << setting.name;
    }
  }
}

TEST(GrowingKeys, AreRefusedWhereTheyWouldBeAtFirst) {
  Decoder decoder{"", KeyCache::kByHead, 2, 2, 2, 1, 8, 100, ordinary_numbers()};
  decoder.body = "scaled_dot_product_attention(q, k, v, m)";
  attend(decoder.function(), decoder.operands(30));
  for (std::size_t lagging = 1; lagging < 4; ++lagging) {
    std::vector<View> views = decoder.operands(31);
    views[lagging] = decoder.operands(30)[lagging];
    EXPECT_THROW(attend(decoder.function(), views), Error) << lagging;
  }
  decoder.body = "scaled_dot_product_attention(q, k, v, broadcast_to(m, [2, 2, 1, 30]))";
  attend(decoder.function(), decoder.operands(30));
  EXPECT_THROW(attend(decoder.function(), decoder.operands(31)), Error);
}

}  // namespace
}  // namespace shapejit::test
