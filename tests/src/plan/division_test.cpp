#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "plan/attention/division.hpp"
#include "plan/contraction/division.hpp"
#include "src/plan/planned.hpp"

namespace shapejit::plan {
namespace {

ProductBlocks blocks_of(const test::Spelled& call, std::string_view processor = "Skylake") {
  return std::get<ProductBlocks>(
      test::planned(call, test::machine_named(processor)).steps.front().launch.work);
}

TEST(ProductDivision, TakesEachResultOnceForEachChunk) {
  for (const test::Spelled& call : {test::Spelled{"(a, b) -> a @ b", {"f32[401,300]", "f32[300,397]"}},
                                    {"(a, b) -> a.mT @ b", {"f64[3,9000,70]", "f64[3,9000,45]"}},
                                    {"(a, b) -> a @ b", {"f32[1,5000]", "f32[5000,3001]"}},
                                    {"(a, b) -> a @ b.mT", {"f32[9001,4000]", "f32[33,4000]"}}}) {
    const ProductBlocks blocks = blocks_of(call);
    const std::int64_t m = blocks.extents[kernels::kM];
    const std::int64_t n = blocks.extents[kernels::kN];
    for (const int threads : {1, 2, 7, 32, 200}) {
      const ProductDivision division(blocks, threads);
      std::vector<int> visits(blocks.chunks * blocks.items * m * n);
      for (std::int64_t unit = 0; unit < division.units(0)[ProductDivision::kMultiply]; ++unit) {
        ProductDivision::Route route = division.route_of({unit, 1});
        while (const auto block = division.take_block(route)) {
          ASSERT_EQ(block->rows.first % blocks.tile_rows + block->columns.first % blocks.tile_columns, 0);
          ASSERT_TRUE(block->rows.length <= blocks.block_rows &&
                      block->columns.length <= blocks.block_columns);
          for (std::int64_t row = block->rows.first; row < block->rows.end(); ++row) {
            int* const first = &visits[((block->chunk * blocks.items + block->item) * m + row) * n];
            for (std::int64_t column = block->columns.first; column < block->columns.end(); ++column)
              ++first[column];
          }
        }
      }
      EXPECT_EQ(std::ranges::count(visits, 1), std::ssize(visits)) << call.inputs[0] << " on " << threads;
    }
  }
}

TEST(ProductDivision, SharesAPackedFactorOnlyWhereThreadsWouldRepeatIt) {
  const ProductBlocks blocks = blocks_of({"(a, b) -> a @ b.mT", {"f32[512,512]", "f32[512,512]"}});
  EXPECT_EQ(ProductDivision(blocks, 1).shared_bytes(), 0);
  EXPECT_EQ(ProductDivision(blocks, 2).shared_bytes(), 0);
  EXPECT_TRUE(ProductDivision(blocks, 32).shares(Gemm::kB));
}

TEST(ProductDivision, KeepsItsSharedMemorySmallByGoingInRounds) {
  const ProductBlocks blocks = blocks_of({"(x) -> x.mT @ x", {"f32[1000000,600]"}});
  const ProductDivision division(blocks, 32);
  EXPECT_TRUE(division.shares(Gemm::kA) && division.shares(Gemm::kB));
  EXPECT_GT(division.rounds(), 1);
  EXPECT_LE(division.shared_bytes(), 32 << 20);
}

TEST(ProductChunks, AreForALongSumWithASmallResult) {
  EXPECT_GE(blocks_of({"(x) -> x.mT @ x", {"f32[1000000,32]"}}).chunks, 64);
  EXPECT_GE(blocks_of({"(a, b) -> dot(a, b)", {"f32[10000000]", "f32[10000000]"}}).chunks, 256);
  EXPECT_GE(
      blocks_of({"(c, a, b) -> addbmm(c, a, b)", {"f32[8]", "f32[100000,8,8]", "f32[100000,8,8]"}}).chunks,
      64);
  EXPECT_EQ(blocks_of({"(a, b) -> a @ b", {"f32[1000,100000]", "f32[100000,1000]"}}).chunks, 1);
}

TEST(AttentionDivision, TakesEachQueryOnceForEachSegment) {
  for (const std::string_view options : {"", ", is_causal=True"}) {
    for (const auto& [heads, queries, keys] : {std::tuple(12, 197, 300),
                                               {5, 512, 512},
                                               {3, 139, 900},
                                               {7, 176, 700},
                                               {1, 2500, 2500},
                                               {3, 1, 90'000}}) {
      const std::string function = fmt::format("(q, k) -> scaled_dot_product_attention(q, k, k{})", options);
      const std::string q = fmt::format("f32[{},{},128]", heads, queries);
      const std::string k = fmt::format("f32[{},{},128]", heads, keys);
      const StagePlan plan = test::planned({function, {q, k}}, test::machine_named("Zen5"));
      const auto& work = std::get<AttentionBlocks>(plan.steps.front().launch.work);
      for (const int threads : {1, 2, 7, 32, 200}) {
        const AttentionDivision division(work, heads, threads);
        std::vector<int> visits(work.blocking.segments() * heads * queries);
        const auto visit_group = [&, count = heads, length = queries](AttentionDivision::Group group) {
          for (int panels = 1; group.pieces.length > 0; ++panels) {
            EXPECT_LE(panels, work.blocking.group_panels);
            const AttentionDivision::PanelAt at = division.panel_at(group.pieces);
            for (std::int64_t i = 0; i < work.kernels->panels[at.kind].queries; ++i)
              ++visits.at((group.segment * count + at.head) * length + at.first_query + i);
            group.pieces = {group.pieces.first + at.pieces, group.pieces.length - at.pieces};
          }
        };
        for (std::int64_t unit = 0; unit < division.units()[AttentionDivision::kAttend]; ++unit) {
          Range units{unit, 1};
          for (Range pieces = division.take_pieces(units); pieces.length > 0;)
            visit_group(division.take_group(pieces));
        }
        EXPECT_EQ(std::ranges::count(visits, 1), std::ssize(visits)) << function << q << " on " << threads;
      }
    }
  }
}

}  // namespace
}  // namespace shapejit::plan
