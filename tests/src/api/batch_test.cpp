#include <algorithm>
#include <random>

#include "fixture.hpp"

namespace shapejit::test {
namespace {

// Entries that add to blocks in an order that matters, against the same entries run one by one.
class PointerBatches : public FreshLibrary {
 protected:
  static constexpr std::int64_t kSide = 48;
  static constexpr std::size_t kBlock = kSide * kSide;
  static constexpr std::size_t kBlocks = 24;
  static constexpr std::size_t kEntries = 300;

  using Indices = std::vector<std::size_t>;

  Indices random_blocks(std::size_t first, std::size_t count) {
    Indices blocks(kEntries);
    for (std::size_t& block : blocks) block = first + (random_() % count);
    return blocks;
  }

  // `blocks` says which block each entry uses, for each operand.
  void expect_same_as_one_by_one(const char* text, const std::vector<Indices>& blocks) {
    const Function function = Function::parse(text);
    const View block(nullptr, DType::kF32, {kSide, kSide});
    const Kernel kernel = function.specialize(std::vector<Input>(function.input_count(), block));
    std::vector<float> expected(4 * kBlocks * kBlock);
    std::ranges::generate(expected, [&] { return std::uniform_real_distribution<float>(-1, 1)(random_); });
    std::vector<float> actual = expected;

    std::vector<std::vector<void*>> arrays(blocks.size());
    for (std::size_t entry = 0; entry < kEntries; ++entry) {
      std::vector<void*> data;
      for (std::size_t operand = 0; operand < blocks.size(); ++operand) {
        data.push_back(&expected[blocks[operand][entry] * kBlock]);
        arrays[operand].push_back(&actual[blocks[operand][entry] * kBlock]);
      }
      kernel.run(data);
    }
    std::vector<void* const*> data;
    for (const auto& array : arrays) data.push_back(array.data());
    runtime::set_overrides({.threads = 3});
    kernel.run_batch(data, kEntries);
    runtime::set_overrides({});
    EXPECT_TRUE(actual == expected);
  }

  std::mt19937 random_{1};
  const Indices a_ = random_blocks(0, kBlocks);
  const Indices b_ = random_blocks(0, kBlocks);
};

TEST_F(PointerBatches, AccumulateInOrderWhetherSortedOrNot) {
  Indices c = random_blocks(kBlocks, kBlocks);
  expect_same_as_one_by_one("(c, a, b) -> addmm(c, a, b, beta=0.5)", {c, a_, b_, c});
  std::ranges::sort(c);
  expect_same_as_one_by_one("(c, a, b) -> addmm(c, a, b, beta=0.5)", {c, a_, b_, c});
  std::ranges::fill(c, kBlocks);
  expect_same_as_one_by_one("(c, a, b) -> addmm(c, a, b, beta=0.5)", {c, a_, b_, c});
  EXPECT_EQ(grown(&Statistics::parallel_jobs), 3);
}

TEST_F(PointerBatches, KeepTheOrderOfEntriesThatShareAnyOneOfTheirOutputs) {
  const char* const text = "(c, d, a, b) -> p = a @ b; c * 0.5 + p, d * 0.25 - p";
  const Indices c = random_blocks(kBlocks, kBlocks);
  Indices d = c;
  for (std::size_t& block : d) block += kBlocks;
  expect_same_as_one_by_one(text, {c, d, a_, b_, c, d});
  EXPECT_EQ(grown(&Statistics::parallel_jobs), 1);
  d = random_blocks(2 * kBlocks, kBlocks);
  expect_same_as_one_by_one(text, {c, d, a_, b_, c, d});
}

TEST_F(PointerBatches, RefuseANullArrayUnlessTheyAreEmpty) {
  const Kernel kernel = Function::parse("(x) -> -x").specialize({View(nullptr, DType::kF32, {4})});
  const std::vector<void* const*> nulls(2);
  kernel.run_batch(nulls, 0);
  EXPECT_THAT(refusal_of([&] { kernel.run_batch(nulls, 1); }),
              testing::HasSubstr("input 'x' has a null array"));
}

}  // namespace
}  // namespace shapejit::test
