// What a long-lived process holds.
#include <malloc.h>

#include <cstdio>
#include <thread>

#include "src/api/fixture.hpp"
#include "support/process.hpp"

namespace shapejit::test {
namespace {

using Growth = FreshLibrary;

// Free memory that earlier tests left in the heap would hide growth.
Usage trimmed_usage() {
  malloc_trim(0);
  return usage();
}

Usage growth_since(const Usage& start) {
  const Usage now = usage();
  const Usage growth{now.resident_mb - start.resident_mb, now.mappings - start.mappings,
                     now.descriptors - start.descriptors};
  std::printf("grew by %.1f MB, %ld mappings and %ld descriptors\n", growth.resident_mb, growth.mappings,
              growth.descriptors);
  return growth;
}

void expect_level(const Usage& start) {
  const Usage growth = growth_since(start);
  EXPECT_LT(growth.resident_mb, 4);
  EXPECT_LT(growth.mappings, 40);
  EXPECT_EQ(growth.descriptors, 0);
}

TEST_F(Growth, IsBoundedOver200000Cases) {
  set_option("cache_mb", 16);
  const Usage start = trimmed_usage();
  const std::vector<float> x(36, 1);
  std::vector<float> y(36);
  for (int i = 0; i < 40'000; ++i) {
    const bool multiplies = i % 8 == 0;
    const Function function =
        Function::parse((multiplies ? "(x) -> x @ x + " : "(x) -> x + ") + std::to_string(i));
    const int side = 2 + (i % 5);
    for (Dims shape{side, side}; shape.size() < 7; shape = View(x.data(), shape).unsqueeze(0).shape()) {
      function.call({View(x.data(), shape)}, {View(y.data(), shape)});
      ASSERT_EQ(y[(side * side) - 1], i + (multiplies ? side : 1));
    }
  }
  EXPECT_EQ(grown(&Statistics::cache_misses), 200'000);
  EXPECT_GE(kernels_made(), 40'000);
  EXPECT_GE(grown(&Statistics::evictions), 50'000);
  const Usage growth = growth_since(start);
  EXPECT_LE(growth.resident_mb, 48);
  EXPECT_LT(growth.mappings, 1000);
}

TEST_F(Growth, LevelsOffOver100000Shapes) {
  set_option("cache_mb", 4);
  const Function add = Function::parse("(a, b) -> a + b");
  const auto specialize = [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t size = first; size <= last; ++size) {
      const View x(nullptr, DType::kF32, {size});
      add.specialize({x, x}, {x});
    }
  };
  specialize(1, 10'000);
  const Usage warm = usage();
  specialize(10'001, 100'000);
  expect_level(warm);
}

// Whatever the cache is filled with, what it says that it holds is not much less than what it does hold.
TEST_F(Growth, IsWhatTheCacheCounts) {
  std::string long_sum = "(x) -> x";
  for (int i = 0; i < 200; ++i) long_sum += " * x + " + std::to_string(i);
  const struct {
    std::string text;
    Dims shape;
    const char* max_isa;
  } kinds[] = {
      {"(x) -> x", {3}, ""},
      {"(x) -> gelu(x)", {2, 3, 2, 3, 2, 3, 40}, ""},
      {"(x) -> x + mT(x)", {100, 100}, ""},
      {"(x) -> (x @ x) @ x", {600, 600}, ""},
      {long_sum, {3}, ""},
      {"(x) -> sin(x)", {3}, "none"},
      {"(x) -> tanh(x @ x)", {600, 600}, "none"},
  };
  for (const auto& [text, shape, max_isa] : kinds) {
    set_option("max_isa", max_isa);
    clear_cache();
    const auto heap_bytes = [] { return static_cast<double>(mallinfo2().uordblks); };
    const auto code_bytes = [] {
      double bytes = 0;
      for (const Mapping& mapping : mappings())
        bytes += mapping.access == "r-xp" ? mapping.end - mapping.begin : 0;
      return bytes;
    };
    const View x(nullptr, DType::kF32, shape);
    Function::parse(text).specialize({x});
    const double start = heap_bytes() + code_bytes() - static_cast<double>(statistics().cache_bytes);
    for (int i = 0; statistics().cache_bytes < 4 << 20; ++i)
      Function::parse(text + " + " + std::to_string(i)).specialize({x});
    const double ratio =
        (heap_bytes() + code_bytes() - start) / static_cast<double>(statistics().cache_bytes);
    EXPECT_THAT(ratio, testing::AllOf(testing::Gt(0.5), testing::Lt(1.2))) << text.substr(0, 40);
  }
}

TEST_F(Growth, IsNoneWhenThreadsComeAndGo) {
  runtime::set_overrides({.threads = 2});
  const Function function = Function::parse("(a) -> (a @ a) @ a");
  const std::vector<float> ones(64 * 64, 1);
  const auto visit = [&](int threads) {
    for (int i = 0; i < threads; ++i) {
      std::thread([&] {
        EXPECT_EQ(function(View(ones.data(), {64, 64})).data<float>()[0], 64 * 64);
        EXPECT_NE(sj_parse("(", nullptr), 0);
      }).join();
    }
  };
  visit(50);
  const Usage warm = usage();
  const std::size_t heap_bytes = mallinfo2().uordblks;
  visit(2000);
  EXPECT_LT(mallinfo2().uordblks, heap_bytes + (2000 * 8));
  expect_level(warm);
}

}  // namespace
}  // namespace shapejit::test
