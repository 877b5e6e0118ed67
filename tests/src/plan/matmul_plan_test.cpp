#include "plan/contraction/planner.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "graph/schedule.hpp"
#include "ops/shapes.hpp"
#include "text/parser.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;

struct Processor {
  std::string name;
  Machine machine;

  friend void PrintTo(const Processor& processor, std::ostream* out) { *out << processor.name; }
};

std::vector<Processor> processors() {
  const x86::Target avx2{.isa = x86::Isa::kAvx2};
  const x86::Target avx512{.isa = x86::Isa::kAvx512};
  const x86::Target bf16{.isa = x86::Isa::kAvx512, .bf16_dot = x86::PairDot::kNative};
  return {{"Haswell", {avx2, 32 << 10, 256 << 10, 20 << 20}},
          {"Skylake", {avx512, 32 << 10, 1 << 20, 38 << 20, true}},
          {"SapphireRapids", {bf16, 48 << 10, 2 << 20, 105 << 20}},
          {"Zen3", {avx2, 32 << 10, 512 << 10, 32 << 20, false, true}},
          {"Zen4", {bf16, 32 << 10, 1 << 20, 32 << 20, false, true, true}},
          {"Zen5", {bf16, 48 << 10, 1 << 20, 32 << 20, false, true}}};
}

class MatmulPlanOn : public testing::TestWithParam<Processor> {
 protected:
  static const Machine& machine() { return GetParam().machine; }

  static MatmulPlan plan(std::int64_t batch, std::int64_t m, std::int64_t n, std::int64_t k,
                         bool b_transposed = false) {
    const graph::Graph graph = text::parse("(a, b) -> a @ b");
    const std::array<ops::Layout, 2> inputs{
        {{DType::kF32, {batch, m, k}, {m * k, k, 1}},
         {DType::kF32, {batch, k, n}, b_transposed ? Dims{k * n, 1, k} : Dims{k * n, n, 1}}}};
    const graph::Schedule schedule =
        graph::schedule(graph, {inputs, graph::infer(graph, inputs), machine().target.features()});
    return plan_matmul(parts::of(schedule.stages.front()), machine(), 5000);
  }
};

INSTANTIATE_TEST_SUITE_P(, MatmulPlanOn, testing::ValuesIn(processors()), testing::PrintToStringParamName());

TEST_P(MatmulPlanOn, EachRegimeHasItsStrategy) {
  using testing::HasSubstr;
  EXPECT_THAT(plan(4096, 2, 2, 2).explain(), HasSubstr("tiny, with matrices packed across vector lanes"));
  EXPECT_THAT(plan(256, 16, 16, 16).explain(), HasSubstr("small, with outer products; B is read in place"));
  EXPECT_THAT(plan(1, 1, 3072, 768, true).explain(), HasSubstr("skinny, with dot products"));
  EXPECT_THAT(plan(1, 1, 3072, 768).explain(), HasSubstr("B is read in place"));
  EXPECT_THAT(plan(1, 2000, 2000, 2000).explain(), HasSubstr("large, with outer products"));
}

TEST_P(MatmulPlanOn, ASmallProductIsOneKernelWithoutScratch) {
  const MatmulPlan small = plan(1, 13, 16, 9);
  EXPECT_EQ(small.mode, MatmulPlan::Mode::kDirect);
  EXPECT_EQ(small.scratch_bytes(), 0);
}

TEST_P(MatmulPlanOn, ALargeTileKeepsBothFmaUnitsBusyWithoutSpilling) {
  const kernels::Matmul::Tile tile = plan(1, 3000, 3000, 3000).tiling.tile;
  const int width = tile.columns / tile.lanes;
  EXPECT_GE(tile.rows * width, 8);
  EXPECT_LE((tile.rows * width) + width + 1, machine().target.vector_registers());
}

TEST_P(MatmulPlanOn, ScratchFollowsTheCachesAndNotTheProblem) {
  for (const std::int64_t m : {8, 300, 5000, 1'000'000}) {
    for (const std::int64_t n : {8, 300, 5000, 1'000'000}) {
      for (const std::int64_t k : {8, 300, 5000, 1'000'000}) {
        const MatmulPlan each = plan(3, m, n, k, (m + n + k) % 3 == 0);
        EXPECT_LE(each.packed_b_bytes, machine().l2_bytes * 3 / 4) << m << " " << n << " " << k;
        EXPECT_LE(each.scratch_bytes(), 4 * machine().l2_bytes) << m << " " << n << " " << k;
      }
    }
  }
}

TEST_P(MatmulPlanOn, NoneOfSixtyFourCoresGetsAThirdMoreThanItsShare) {
  constexpr int kCores = 64;
  for (const auto [batch, m, n, k] : {std::array<std::int64_t, 4>{1, 4096, 4096, 4096},
                                      {1, 1000, 1000, 1000},
                                      {1, 128, 30522, 768},
                                      {1, 100'000, 64, 512},
                                      {1, 1, 50257, 768},
                                      {12, 1024, 1024, 64}}) {
    const MatmulPlan each = plan(batch, m, n, k, true);
    ASSERT_EQ(each.mode, MatmulPlan::Mode::kBlocks) << m << " " << n;
    const Grid grid = each.grid(kCores);
    const std::int64_t blocks = batch * grid.row_blocks * grid.column_blocks;
    std::array<std::int64_t, kCores> shares{};
    for (std::int64_t index = 0; index < blocks; ++index) {
      const ResultBlock block = each.block(grid, index);
      shares[index * kCores / blocks] += block.rows.length * block.columns.length;
    }
    EXPECT_EQ(std::reduce(shares.begin(), shares.end()), batch * m * n);
    EXPECT_LE(3 * std::ranges::max(shares) * kCores, 4 * batch * m * n) << m << " " << n;
  }
}

}  // namespace
}  // namespace shapejit::plan
