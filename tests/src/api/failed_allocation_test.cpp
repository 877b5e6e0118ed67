// Each allocation of each way into the library fails in turn.
#include <shapejit/shapejit.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <new>
#include <optional>

#include "allocation_count.hpp"
#include "fixture.hpp"

namespace shapejit::test {
namespace {

using FailedAllocation = FreshLibrary;

// Nothing if `work` ran out of memory.
template <class Work>
std::optional<float> outcome_of(const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return std::nullopt;
  } catch (const Error& error) {
    fail_allocation_after(-1);
    EXPECT_THAT(error.what(), testing::HasSubstr("out of memory"));
    return std::nullopt;
  }
}

// Whichever allocation fails, `work` gives `expected` or reports the failure. It then leaks nothing, and
// works the next time. On every other turn memory stays short, so that cleaning up gets none either.
template <class Work>
void expect_survives_each_failure(float expected, const Work& work) {
  // Some things are kept for good. So is the record of a slab of code, unless a run has just filled it.
  std::int64_t live = std::numeric_limits<std::int64_t>::min();
  for (int i = 0; i < 3; ++i) {
    ASSERT_EQ(work(), expected);
    clear_cache();
    if (i > 0) live = std::max(live, live_allocations());
  }
  for (std::int64_t successes = 0;; ++successes) {
    const std::int64_t before = allocation_count();
    fail_allocation_after(successes, successes % 2 == 0 ? 1 : std::numeric_limits<std::int64_t>::max());
    const std::optional<float> outcome = outcome_of(work);
    fail_allocation_after(-1);
    const bool has_failed = allocation_count() - before > successes;
    ASSERT_EQ(outcome.value_or(expected), expected) << "after " << successes;
    ASSERT_EQ(work(), expected) << "after " << successes;
    clear_cache();
    ASSERT_LE(live_allocations(), live) << "after " << successes;
    if (!has_failed) break;
  }
}

float first_of(const View& result) { return *result.data<const float>(); }

TEST_F(FailedAllocation, InParsing) {
  for (const char* text : {
           "(x) -> sum(x, [0])",
           "(a_name_too_long_for_a_small_string, s: Scalar) -> a_name_too_long_for_a_small_string * s, 1",
           "(x) -> l = [x, -x]; m = l; d = (1, 0); cat(m).permute(d), var(x, d, unbiased=False)",
           "(x) -> w = 'tanh'; div(gelu(x, approximate=w), 2 ** 3, rounding_mode='floor').to(f16)",
           "(x) -> x[1:-1, ..., None] @ amax(x.mT, keepdim=True)",
           "(x) -> gelu(x, approximate='a word too long for a small string')",
           "(x) -> layer_nrom(x, [3])",
           "(x) -> [1, 2] + y",
       }) {
    SCOPED_TRACE(text);
    const auto parse = [&] {
      sj_function* function = nullptr;
      if (sj_parse(text, &function) != 0 && std::strstr(sj_last_error(), "out of memory"))
        throw std::bad_alloc();
      const auto count = static_cast<float>(sj_output_count(function));
      sj_function_release(function);
      return count;
    };
    expect_survives_each_failure(parse(), parse);
  }
}

TEST_F(FailedAllocation, InTracingViewsAndOptions) {
  expect_survives_each_failure(2, [] {
    const Function function = fuse([](Expr x, ScalarExpr s) {
      return std::pair(cat({x.permute({1, 0}), sum(x, {0}, true)}), gelu(x * s, {.approximate = "tanh"}));
    });
    return static_cast<float>(function.output_count());
  });
  expect_survives_each_failure(6, [] {
    return static_cast<float>(Tensor(DType::kF32, {3, 4}).slice(0, 1).select(0, 0).reshape({2, 2}).numel() +
                              2);
  });
  expect_survives_each_failure(16, [] {
    set_option("cache_mb", "16 MB");
    return info().empty() ? 0 : std::stof(get_option("cache_mb"));
  });
}

TEST_F(FailedAllocation, InPlanningCompilingAndRunning) {
  const std::vector<float> ones(16, 1);
  const View x(ones.data(), {4, 4});
  expect_survives_each_failure(12, [&] { return first_of(sum(cat({x, x.mT(), x}), {0})); });
  expect_survives_each_failure(4, [&] { return first_of(linear(x, pack(x, -1))); });
  expect_survives_each_failure(2, [&] {
    const Kernel kernel = Function::parse("(x) -> x[1:] + x[:-1]").specialize({x});
    float sums[12];
    kernel(ones.data(), sums);
    return kernel.explain().empty() ? 0 : sums[0];
  });
}

}  // namespace
}  // namespace shapejit::test
