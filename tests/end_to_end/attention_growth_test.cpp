// A decoder's calls, each with one more key than the last.
#include <gtest/gtest.h>
#include <shapejit/shapejit.hpp>

#include <array>
#include <random>
#include <string>
#include <tuple>
#include <vector>

namespace shapejit::test {
namespace {

enum class KeyCache : std::uint8_t { kByHead, kByKey, kDense };
constexpr std::array kKeyCaches{KeyCache::kByHead, KeyCache::kByKey, KeyCache::kDense};

// All operands are views of one run of numbers.
struct Decoder {
  std::string body;
  KeyCache cache = KeyCache::kByHead;
  std::int64_t heads = 12;
  std::int64_t key_heads = 12;
  std::int64_t queries = 1;
  std::int64_t depth = 64;
  std::int64_t capacity = 4096;
  const float* numbers = nullptr;

  Function function() const { return Function::parse("(q, k, v, m) -> " + body); }

  std::vector<View> operands(std::int64_t keys) const {
    const auto at = [&](int offset) { return numbers == nullptr ? nullptr : numbers + offset; };
    const std::int64_t room = cache == KeyCache::kDense ? keys : capacity;
    const Dims shape{2, key_heads, keys, depth};
    const Dims strides = cache == KeyCache::kByKey
                             ? Dims{room * key_heads * depth, depth, key_heads * depth, 1}
                             : Dims{room * key_heads * depth, room * depth, depth, 1};
    return {View(at(0), {2, heads, queries, depth}), View(at(1), shape, strides), View(at(2), shape, strides),
            View(at(3), {2, 1, queries, keys})};
  }
};

std::vector<float> attend(const Function& function, const std::vector<View>& views) {
  const Tensor result = function(views[0], views[1], views[2], views[3]);
  return {result.data<float>(), result.data<float>() + result.numel()};
}

const std::vector<float>& ordinary_numbers() {
  static const std::vector<float> numbers = [] {
    std::vector<float> values(1 << 17);
    std::minstd_rand engine(1);
    for (float& value : values) value = static_cast<float>(engine() % 2001) / 1000 - 1;
    return values;
  }();
  return numbers;
}

std::int64_t kernels_so_far() { return statistics().compilations + statistics().interpreted; }

TEST(GrowingKeys, NeedFewKernelsAndNoneAfterTheFirstSteps) {
  for (const char* body : {"scaled_dot_product_attention(q, k, v, m)"}) {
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
  };
  constexpr std::array<std::int64_t, 9> kLengths{2, 3, 8, 9, 1, 19, 150, 1100, 5};
  for (Decoder decoder : decoders) {
    for (const KeyCache cache : kKeyCaches) {
      std::tie(decoder.cache, decoder.depth, decoder.capacity) = std::tuple(cache, 8, 1100);
      decoder.numbers = ordinary_numbers().data();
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

TEST(GrowingKeys, AreNotPlannedAgain) {
  for (const KeyCache cache : kKeyCaches) {
    const Decoder decoder{
        "scaled_dot_product_attention(q, k, v, m)", cache, 2, 2, 2, 8, 100, ordinary_numbers().data()};
    attend(decoder.function(), decoder.operands(30));
    const Statistics before = statistics();
    attend(decoder.function(), decoder.operands(31));
    EXPECT_EQ(statistics().cache_misses, before.cache_misses + 1);
    EXPECT_EQ(statistics().compile_nanoseconds, before.compile_nanoseconds);
  }
}

TEST(GrowingKeys, AreRefusedWhereTheyWouldBeAtFirst) {
  Decoder decoder{"", KeyCache::kByHead, 2, 2, 1, 8, 100, ordinary_numbers().data()};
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
