// Whole calls under what a host program may do around them.
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <shapejit/function.hpp>
#include <shapejit/options.hpp>
#include <shapejit/statistics.hpp>

#include <algorithm>
#include <vector>

#include "end_to_end/setting.hpp"

namespace shapejit::test {
namespace {

TEST(Host, FlushToZeroHoldsInEveryWorker) {
  constexpr unsigned kFlushToZero = 0x8000;  // in MXCSR
  const unsigned usual = __builtin_ia32_stmxcsr();
  const Function square = Function::parse("(x) -> square(x)");
  const std::vector<float> x(1'000'000, 1e-20F);
  std::vector<float> y(x.size());
  for (Setting setting : instruction_sets()) {
    setting.overrides.threads = 3;
    const ScopedSetting scope(setting);
    for (const bool flush : {false, true, false}) {
      __builtin_ia32_ldmxcsr(flush ? usual | kFlushToZero : usual);
      square.call({View(x.data(), {std::ssize(x)})}, {View(y.data(), {std::ssize(y)})});
      __builtin_ia32_ldmxcsr(usual);
      EXPECT_EQ(std::count(y.begin(), y.end(), flush ? 0 : 1e-20F * 1e-20F), std::ssize(y)) << setting.name;
    }
  }
}

TEST(Host, KernelsHoldNoFileDescriptors) {
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit few{64, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
  clear_cache();
  const Statistics before = statistics();
  std::vector<Kernel> kernels;
  for (int i = 0; i < 2000; ++i) {
    const Function add = Function::parse("(x) -> x + " + std::to_string(i));
    kernels.push_back(add.specialize({View(nullptr, DType::kI32, {})}));
  }
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &usual), 0);

  if (instruction_set() != "none") {
    EXPECT_EQ(statistics().compilations - before.compilations, 2000);
  }
  for (int i = 0; i < 2000; ++i) {
    const int x = 5;
    int y = 0;
    kernels[i](&x, &y);
    ASSERT_EQ(y, x + i);
  }
}

}  // namespace
}  // namespace shapejit::test
