// A long sum must neither drift nor stall, and its blocks must take each product once.
#include <gtest/gtest.h>
#include <shapejit/shapejit.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "calls/families/attention.hpp"
#include "calls/families/matmul.hpp"
#include "calls/reference/formats.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

// Equal terms all round the same way, so they are the worst for a sum: one chain of n of them is off by about
// n / 8 epsilons. A BLAS's blocks leave some hundreds at the lengths here.
constexpr double kMostEpsilons = 100;

// Copies of the number nearest to 0.1, to be seen in any layout.
class Tenths {
 public:
  Tenths(DType dtype, std::int64_t count) : dtype_(dtype), bytes_(count * size_of(dtype)) {
    encode(value(), dtype, bytes_.data());
    for (std::size_t done = size_of(dtype); done < bytes_.size(); done *= 2)
      std::memcpy(&bytes_[done], bytes_.data(), std::min(done, bytes_.size() - done));
  }

  Real value() const { return convert(0.1, DType::kF64, dtype_); }
  View view(const Dims& shape) const { return {bytes_.data(), dtype_, shape}; }
  View view(const Dims& shape, const Dims& strides) const { return {bytes_.data(), dtype_, shape, strides}; }

 private:
  DType dtype_;
  std::vector<std::byte> bytes_;
};

// The result is dense, and of f32 or f64.
double epsilons_off(const Tensor& result, Real right) {
  Real worst = 0;
  for (std::int64_t i = 0; i < result.numel(); ++i) {
    const auto* element = static_cast<const std::byte*>(result.data()) + i * size_of(result.dtype());
    const Real off = std::fabs(decode(element, result.dtype()) / right - 1);
    if (!(off <= worst)) worst = std::isnan(off) ? HUGE_VALL : off;
  }
  return static_cast<double>(worst / float_format(result.dtype()).epsilon());
}

std::vector<Setting> generating_planners() {
  std::vector<Setting> settings = planners();
  std::erase_if(settings, [](const Setting& setting) { return setting.isa() == x86::Isa::kNone; });
  return settings;
}

TEST(LongSums, AreAccurateInEveryLayoutAndDtype) {
  constexpr std::int64_t kLength = 70'001;
  for (const DType dtype : {DType::kF32, DType::kF64, DType::kBF16, DType::kF16}) {
    const Tenths x(dtype, 40 * kLength);
    const Function product =
        Function::parse(size_of(dtype) == 2 ? "(a, b) -> mm(a, b, f32)" : "(a, b) -> a @ b");
    for (const Setting& setting : generating_planners()) {
      const ScopedSetting scope(setting);
      for (const auto& [m, n] : {std::pair(1, 1), {1, 40}, {3, 5}, {13, 24}}) {
        for (const View& a : {x.view({m, kLength}), x.view({kLength, m}).mT()}) {
          const View b = x.view({kLength, n});
          const View turned = x.view({n, kLength}).mT();
          for (const Tensor& result : {product(a, b), product(a, turned), product(a, pack(b))}) {
            EXPECT_LT(epsilons_off(result, kLength * x.value() * x.value()), kMostEpsilons)
                << name_of(dtype) << " " << m << "x" << n << " on " << setting.name;
          }
        }
      }
    }
  }
}

TEST(LongSums, AreAccurateOverASummedBatch) {
  const Tenths x(DType::kF32, 1 << 21);
  const Function function = Function::parse("(c, a, b) -> addbmm(c, a, b, beta=0)");
  for (const Setting& setting : planners()) {
    const ScopedSetting scope(setting);
    for (const auto& [batch, side, k] : {std::tuple(70'001, 2, 3), {3001, 9, 33}, {300, 3, 700}}) {
      const Tensor result = function(x.view({1}), x.view({batch, side, k}), x.view({batch, k, side}));
      EXPECT_LT(epsilons_off(result, batch * k * x.value() * x.value()), kMostEpsilons)
          << batch << " on " << setting.name;
    }
  }
}

TEST(LongSums, DoNotStall) {
  if (x86::host_target().isa == x86::Isa::kNone) GTEST_SKIP() << "the interpreter would take minutes";
  const std::vector<float> ones(8, 1);
  const View x(ones.data(), {18'000'000, 8}, {0, 1});
  EXPECT_EQ(epsilons_off(matmul(x.mT(), x), 1.8e7), 0);

  const Tenths tenths(DType::kF32, 8);
  const View y = tenths.view({100'000'000, 4}, {0, 1});
  EXPECT_LT(epsilons_off(matmul(y.mT(), y), 1e8 * tenths.value() * tenths.value()), 2 * kMostEpsilons);
}

TEST(LongSums, TakeEachProductOnce) {
  for (int seed = 0; seed < case_count(24); ++seed) {
    Random random(seed);
    const DType dtype = random.pick({DType::kF32, DType::kF32, DType::kF64, DType::kBF16});
    const std::int64_t k = random.pick({256, 512, 1024, 2048, 4096}) + random.pick({0, 1, 7, 255});
    const MatmulSizes sizes = seed % 4 == 0 ? MatmulSizes{k, 2, random.between(1, 9), random.between(1, 4)}
                                            : MatmulSizes{1, random.between(1, 7), random.between(1, 20), k};
    const auto [batch, m, n, length] = sizes;
    Case c;
    const auto factor = [&](const Shape& shape) {
      return add_random_input(random, c, random_array(random, dtype, shape, Values::kSmallWhole));
    };
    const Case::Id a = factor({batch, m, length});
    const Case::Id b = factor({batch, length, n});
    const Case::Id zero = c.input(filled(dtype, {1}, 0));
    c.output(c.define("addbmm($0, $1, $2)", {zero, a, b}, summed_matrix_product(c.array(a), c.array(b))));
    ASSERT_TRUE(passes(c));
  }
}

// One result has 8 ways, so these lengths lie around its blocks of blocks.
TEST(LongSums, TakeEachProductOnceInBlocksOfBlocks) {
  std::vector<float> steps(2 * 1'200'000);
  for (std::size_t i = 0; i < steps.size(); ++i) steps[i] = static_cast<float>(i % 7);
  for (const std::int64_t k : {524'287, 524'288, 524'289, 1'200'000}) {
    const View every_other(steps.data(), {k}, {2});
    double right = 0;
    for (std::int64_t i = 0; i < k; ++i) right += steps[2 * i] * steps[i];
    for (const std::uint64_t changing : {std::uint64_t{0}, UINT64_MAX}) {
      const ScopedSetting scope({"", {.changing_amounts = changing}});
      clear_cache();
      EXPECT_EQ(epsilons_off(dot(every_other, View(steps.data(), {k})), right), 0) << k;
    }
  }
}

TEST(LongSums, AreAccurateOverManyKeys) {
  constexpr std::int64_t kKeys = 1'000'003;
  const Tenths x(DType::kF32, 1024);
  // Every other key weighs less, so that the total of the weights rounds too.
  std::vector<float> mask(kKeys);
  for (std::int64_t key = 0; key < kKeys; key += 2) mask[key] = -0.3F;
  const Function function = Function::parse("(q, k, v, m) -> scaled_dot_product_attention(q, k, v, m)");
  for (const std::int64_t queries : {1, 52}) {
    const View keys = x.view({kKeys, 2}, {0, 1});
    const Tensor result = function(x.view({queries, 2}), keys, keys, View(mask.data(), {kKeys}));
    EXPECT_LT(epsilons_off(result, x.value()), kMostEpsilons) << queries;
  }
}

// Heads that lie side by side add to their sums after every few keys. With 32 of them there are no segments.
TEST(LongSums, AreAccurateWhereHeadsTakeTurns) {
  constexpr std::int64_t kKeys = 20'011;
  const Tenths x(DType::kF32, 600 * kKeys);
  const View keys = x.view({32, kKeys, 2}, {2, 600, 1});
  const Function function = Function::parse("(q, k, v) -> scaled_dot_product_attention(q, k, v)");
  EXPECT_LT(epsilons_off(function(x.view({32, 1, 2}), keys, keys), x.value()), kMostEpsilons);
}

// With equal scores, each query gives the mean of the values up to its own.
TEST(LongSums, StopAtTheDiagonalInAnyStretch) {
  if (x86::host_target().isa == x86::Isa::kNone) GTEST_SKIP() << "the interpreter would take minutes";
  constexpr std::int64_t kKeys = 24'803;
  std::vector<float> values(kKeys);
  for (std::int64_t key = 0; key < kKeys; ++key) values[key] = static_cast<float>(key % 100);
  const float zero = 0;
  const View zeros(&zero, {kKeys, 1}, {0, 0});
  const Tensor result = Function::parse("(q, k, v) -> scaled_dot_product_attention(q, k, v, is_causal=True)")(
      zeros, zeros, View(values.data(), {kKeys, 1}));
  double total = 0;
  for (std::int64_t key = 0; key < kKeys; ++key) {
    total += values[key];
    ASSERT_FLOAT_EQ(result.data<float>()[key], static_cast<float>(total / static_cast<double>(key + 1)))
        << key;
  }
}

TEST(LongSums, WeighEachKeyOnceInStretches) {
  Random random(1);
  for (const AttentionSizes& sizes : {AttentionSizes{27, 25'000, 1, 2}, {1, 140'000, 1, 1}}) {
    Case c;
    const auto input = [&](const Shape& shape) {
      return c.input(random_array(random, DType::kF64, shape, Values::kOrdinary));
    };
    const Case::Id q = input({sizes.queries, sizes.depth});
    const Case::Id k = input({sizes.depth, sizes.keys});
    const Case::Id v = input({sizes.keys, sizes.columns});
    c.output(c.define("softmax($0 @ $1, -1) @ $2", {q, k, v},
                      softmax_product(matrix_product(c.array(q), c.array(k)), c.array(v), NAN)));
    EXPECT_TRUE(matches(outputs_of(c).front(), c.results().front().stored));
  }
}

}  // namespace
}  // namespace shapejit::test
