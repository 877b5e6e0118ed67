#include <gtest/gtest.h>
#include <shapejit/function.hpp>

#include "calls/families/elementwise.hpp"
#include "calls/families/matmul.hpp"
#include "end_to_end/check.hpp"
#include "end_to_end/dumped_code.hpp"

namespace shapejit::test {
namespace {

#ifdef SHAPEJIT_HAS_ZYDIS

std::vector<Census> census_of_random_kernels(x86::Isa isa, int count) {
  const DumpedCode dump;
  for (int seed = 0; seed < count; ++seed) {
    Random random(seed);
    const DType dtype =
        seed % 3 == 0 ? DType::kF32 : kAllDTypes[random.between(1, std::ssize(kAllDTypes) - 1)];
    const std::int64_t most = random.pick({4, 8, 30, 60});
    const MatmulSizes sizes{5, random.between(1, most), random.between(1, most), random.between(1, most)};
    const Case c = seed % 2 == 0 ? random_elementwise(random, dtype, random_shape(random, 1000))
                                 : random_matmul(random, dtype, sizes);
    std::vector<Setting> settings = all_settings();
    std::erase_if(settings, [&](const Setting& setting) { return setting.isa() != isa; });
    const ScopedSetting scope(random.pick(settings));
    outputs_of(c);
  }
  return dump.kernels();
}

TEST(MachineCode, Avx2KernelsHoldNoEvexInstruction) {
  if (x86::host_target().isa == x86::Isa::kNone) GTEST_SKIP() << "this processor lacks AVX2";
  const std::vector<Census> kernels = census_of_random_kernels(x86::Isa::kAvx2, case_count(200));
  ASSERT_GT(std::ssize(kernels), case_count(200) / 2);
  for (const Census& kernel : kernels) {
    ASSERT_EQ(kernel.undecodable, 0) << kernel.page;
    ASSERT_EQ(kernel.evex, 0) << kernel.page;
    ASSERT_TRUE(kernel.clean_return) << kernel.page;
  }
}

TEST(MachineCode, Avx512KernelsDoHoldThem) {
  if (!x86::host_target().avx512()) GTEST_SKIP() << "this processor lacks AVX-512";
  int evex = 0;
  for (const Census& kernel : census_of_random_kernels(x86::Isa::kAvx512, case_count(30))) {
    ASSERT_EQ(kernel.undecodable, 0) << kernel.page;
    ASSERT_TRUE(kernel.clean_return) << kernel.page;
    evex += kernel.evex;
  }
  EXPECT_GT(evex, 0);
}

TEST(MachineCode, ASquareLoadsItsInputOnce) {
  const View x(nullptr, DType::kF32, {1024});
  for (const Setting& setting : instruction_sets()) {
    if (setting.isa() == x86::Isa::kNone) continue;
    const ScopedSetting scope(setting);
    for (const auto& [text, loads_per_store] :
         {std::pair{"(x, y) -> x * x", 1}, {"(x, y) -> square(x)", 1}, {"(x, y) -> x * y", 2}}) {
      const DumpedCode dump;
      Function::parse(text).specialize({x, x});
      const std::vector<Census> kernels = dump.kernels();
      ASSERT_EQ(kernels.size(), 1);
      EXPECT_GT(kernels[0].vector_stores, 0) << kernels[0].page;
      EXPECT_EQ(kernels[0].vector_loads, loads_per_store * kernels[0].vector_stores) << kernels[0].page;
    }
  }
}

#else

TEST(MachineCode, NeedsZydis) { GTEST_SKIP() << "this build has no Zydis to decode kernels with"; }

#endif

}  // namespace
}  // namespace shapejit::test
