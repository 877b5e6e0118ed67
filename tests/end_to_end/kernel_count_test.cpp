// However many values a size takes, its calls share a bounded number of kernels.
#include <gtest/gtest.h>
#include <shapejit/shapejit.hpp>

#include <functional>
#include <vector>

#include "api/dispatch.hpp"
#include "api/internal.hpp"
#include "api/view_operands.hpp"

#include "end_to_end/decoder.hpp"
#include "end_to_end/setting.hpp"

namespace shapejit::test {
namespace {

// Stand for the size that changes, and for one more than it.
constexpr std::int64_t kN = -1;
constexpr std::int64_t kNext = -2;

struct ChangingCall {
  const char* text;
  std::vector<Dims> shapes;
  DType dtype = DType::kF32;

  friend void PrintTo(const ChangingCall& call, std::ostream* out) {
    *out << fmt::format("{} of {} {}", call.text, call.dtype, call.shapes);
  }
};

class KernelCount : public testing::TestWithParam<ChangingCall> {
 protected:
  // Does all that those calls would do but run.
  static std::int64_t kernels_for(std::int64_t first, std::int64_t end, std::int64_t step) {
    const auto definition = runtime::Definition::parse(GetParam().text);
    const std::int64_t before = kernels_so_far();
    for (std::int64_t n = first; n < end; n += step) {
      std::vector<View> views;
      for (Dims shape : GetParam().shapes) {
        for (std::int64_t& extent : shape) extent = extent < 0 ? n + (kN - extent) : extent;
        views.emplace_back(nullptr, GetParam().dtype, shape);
      }
      const std::vector<Input> inputs(views.begin(), views.end());
      api::find_entry(runtime::CallTable::current(), *definition, std::span(inputs),
                      std::span<const Output>());
    }
    return kernels_so_far() - before;
  }
};

TEST_P(KernelCount, StopsGrowing) {
  for (const plan::Core& core : plan::all_cores()) {
    if (plan::core_of(core.id).name != core.name) continue;  // a fitted one stands in for it
    for (Setting setting : instruction_sets()) {
      if (setting.isa() == x86::Isa::kNone) continue;
      SCOPED_TRACE(fmt::format("{}, {}", core.name, setting.name));
      setting.overrides.machine->core = &core;
      setting.overrides.interpret = true;  // which spares the time to generate code
      const ScopedSetting scope(setting);
      clear_cache();
      // Runs of sizes meet every tail of a tile, which sizes at a fixed step would not.
      std::int64_t at_first = kernels_for(1, 500, 1);
      for (std::int64_t n = 500; n < 5000; n += 200) at_first += kernels_for(n, n + 32, 1);
      const std::int64_t later = kernels_for(3000, 5000, 5);
      EXPECT_LE(at_first, 600);  // for 1,235 sizes, whose plans may have several kernels each
      EXPECT_LE(later, 20);
    }
  }
}

constexpr const char* kProduct = "(a, b) -> a @ b";
constexpr const char* kScores = "(a, b) -> a @ b.mT";
constexpr const char* kAttention = "(q, k) -> scaled_dot_product_attention(q, k, k)";

const ChangingCall kChangingCalls[] = {
    {kProduct, {{kN, 64}, {64, 96}}},
    {kProduct, {{kN, 768}, {768, 768}}},
    {kProduct, {{40, 64}, {64, kN}}},
    {kProduct, {{512, 512}, {512, kN}}},
    {kProduct, {{40, kN}, {kN, 64}}},
    {kProduct, {{512, kN}, {kN, 512}}},
    {kProduct, {{kN, kN}, {kN, 64}}},
    {kProduct, {{kN, kN}, {kN, kN}}},
    {kProduct, {{kN, 4, 4}, {kN, 4, 4}}},
    {kProduct, {{300, kN, 4}, {300, 4, 4}}},
    {kProduct, {{12, 16, kN}, {12, kN, 64}}, DType::kBF16},
    {kProduct, {{12, 64, kN}, {12, kN, 64}}, DType::kF16},
    {kScores, {{kN, 64}, {kN, 64}}},
    {kScores, {{12, kN, 64}, {12, kN, 64}}},
    {kScores, {{12, 16, 64}, {12, kN, 64}}, DType::kBF16},
    {kScores, {{3, kN}, {100, kN}}},
    {kScores, {{100, kN}, {100, kN}}},
    {"(a, b) -> a.mT @ b", {{kN, 100}, {kN, 100}}},
    {"(a, b) -> permute(a, [2, 0, 1]) @ b", {{3, 3, kN}, {kN, 3, 3}}},
    {"(c, a, b) -> addbmm(c, a, b)", {{20}, {kN, 20, 30}, {kN, 30, 20}}},
    {"(x, w) -> conv2d(x, w, padding=1)", {{kN, 16, 14, 14}, {32, 16, 3, 3}}},
    {"(x, w) -> conv2d(x, w)", {{kN, 64, 7, 7}, {32, 64, 1, 1}}},
    {"(x, w) -> conv1d(x, w, padding=2)", {{1, 16, kN}, {32, 16, 5}}},
    {"(x, w) -> conv1d(x.mT, w, None, 2, 1)", {{2, kN, 64}, {64, 64, 3}}},
    {"(x, w) -> conv1d(x, w, padding=3, groups=48)", {{1, 48, kN}, {48, 1, 4}}},
    {"(x) -> max_pool2d(x, 3, 2, 1)", {{kN, 16, 14, 14}}},
    {"(x) -> avg_pool1d(x, 3, 2, 1)", {{2, 16, kN}}},
    {"(x) -> var(x, [0, 2])", {{3, 5, kN}}},
    {"(x) -> var(x, [0, 2])", {{kN, 5, 30}}},
    {"(x) -> sum(x, [0, 2])", {{3, kN, 7}}},
    {"(x) -> mean(x, 1)", {{50, kN, 20}}},
    {"(x) -> sum(x, 0)", {{kN, kN}}},
    {"(x) -> mean(x)", {{kN, 300}}},
    {"(x) -> softmax(x, -1)", {{12, kN, kN}}},
    {"(x) -> log_softmax(x, 0)", {{kN, 100}}, DType::kF16},
    {"(x) -> logsumexp(x, -1)", {{30, kN}}},
    {"(x) -> cumsum(x, -1)", {{kN, kN}}},
    {"(x) -> cumsum(x, 0)", {{kN, 300}}},
    {"(x) -> cumprod(x, 0)", {{kN, 5}}},
    {"(x) -> max(x, -1)", {{30, kN}}},
    {"(x) -> argmax(x)", {{kN, 300}}},
    {"(x) -> linalg_vector_norm(x, 2, -1), std(x, -1)", {{30, kN}}},
    {"(x, w) -> rms_norm(x, [768], w)", {{kN, 768}, {768}}},
    {"(x, y) -> x + y", {{kN, kN}, {kN}}},
    {"(x, y) -> x + y", {{2000, kN}, {2000, 1}}},
    {"(x, y) -> x * y", {{kN, 5, 3}, {kN, 1, 3}}},
    {"(x) -> x + x.mT", {{kN, kN}}},
    {"(x) -> x + x.mT", {{kN, kN}}, DType::kU8},
    {"(x, y) -> x + permute(y, [1, 2, 0])", {{kN, 40, 3}, {3, kN, 40}}},
    {"(x) -> x[:, 1:] - x[:, :-1]", {{10, kNext}}},
    {"(x, y, z) -> cat([x, y], 1) * z", {{4, kN, 8}, {4, 1, 8}, {kNext, 1}}},
    {"(x) -> tril(x, 1)", {{3, kN, kN}}},
    {"(x) -> flip(x, [0, 1]) + x", {{kN, kN}}},
    {"(x) -> roll(x, 1, 0) + roll(x, -1, 1)", {{kNext, kNext}}},
    {"(x) -> repeat(x, [2, 3])", {{5, kN}}},
    {"(x, y) -> stack([x, y], 1)", {{7, kN}, {7, kN}}},
    {"(w, i) -> embedding(w, i)", {{kN, 64}, {8, 30}}, DType::kI64},
    {"(w, i) -> embedding(w, i)", {{1000, kN}, {kN}}, DType::kI32},
    {"(w, i) -> sum(embedding(w, i), 1)", {{kN, 64}, {16, kN}}, DType::kI32},
    {"(x, i) -> gather(x, 1, i - 1)", {{20, kN}, {20, kN}}, DType::kI64},
    {"(x, i) -> index(x, [i, i])", {{kN, kN}, {100}}, DType::kI64},
    {"(x, i, v) -> index_add(x, 0, i, v)", {{kNext, 48}, {kN}, {kN, 48}}, DType::kI64},
    {"(x, i, v) -> scatter(x, 1, i, v)", {{30, kNext}, {30, kN}, {30, kN}}, DType::kI32},
    {"(x, v) -> select_scatter(x, v, 1, -1)", {{12, kN, 64}, {12, 64}}},
    {kAttention, {{12, kN, 64}, {12, kN, 64}}},
    {kAttention, {{4, 30, kN}, {4, 50, kN}}},
    {"(q, k, v) -> softmax(q @ k, -1) @ v", {{12, 1, 64}, {12, 64, kN}, {12, kN, 64}}},
};

INSTANTIATE_TEST_SUITE_P(, KernelCount, testing::ValuesIn(kChangingCalls));

// Plans a call for each n below `end`, and counts the kernels of those from `first` on.
std::int64_t kernels_between(std::int64_t first, std::int64_t end, const char* text,
                             const std::function<std::vector<View>(std::int64_t)>& operands) {
  const auto definition = runtime::Definition::parse(text);
  clear_cache();
  std::int64_t before = 0;
  for (std::int64_t n = 2; n < end; ++n) {
    if (n == first) before = kernels_so_far();
    const std::vector<View> views = operands(n);
    const std::vector<Input> inputs(views.begin(), views.end());
    api::find_entry(runtime::CallTable::current(), *definition, std::span(inputs), std::span<const Output>());
  }
  return kernels_so_far() - before;
}

View unbacked(const Dims& shape) { return {nullptr, DType::kF32, shape}; }

TEST(KernelsOfASeries, StopWhereOnlyAStrideChanges) {
  const auto last_token = [](std::int64_t n) {
    return std::vector{View(nullptr, DType::kF32, {4, 64}, {n * 64, 1}), unbacked({64, 32})};
  };
  EXPECT_EQ(kernels_between(20, 200, kProduct, last_token), 0);
}

TEST(KernelsOfASeries, StopWhereExtentsAreMultiplesOfOneSize) {
  const auto multiples = [](std::int64_t n) {
    return std::vector{unbacked({n}), unbacked({2 * n}), unbacked({3 * n})};
  };
  EXPECT_EQ(kernels_between(20, 200, "(a, b, c) -> a + 1, b + 1, c + 1", multiples), 0);
}

TEST(KernelsOfASeries, StopWhereTheLastOfManyExtentsChanges) {
  const auto many = [](std::int64_t n) {
    std::vector<View> views(6, unbacked({1, 2, 1, 1}));
    views.push_back(unbacked({1, 2, 1, n}));
    return views;
  };
  EXPECT_EQ(kernels_between(20, 100, "(a, b, c, d, e, f, x) -> (a + b + c + d + e + f) * x", many), 0);
}

}  // namespace
}  // namespace shapejit::test
