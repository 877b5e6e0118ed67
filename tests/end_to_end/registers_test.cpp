// A generator may ask for any number of registers.
#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <vector>

#include "end_to_end/setting.hpp"
#include "kernels/matmul/matmul.hpp"
#include "runtime/cache/routine_cache.hpp"

namespace shapejit::test {
namespace {

constexpr std::int64_t kProductRows = 18;
constexpr std::int64_t kProductColumns = 64;
constexpr std::int64_t kProductDepth = 601;  // two blocks and a rest, so that loops nest

// Of row-major matrices of f32, in tiles that span the columns.
kernels::SharedDescription product_in_tiles_of(int rows, const x86::Target& target) {
  kernels::Matmul kernel;
  kernel.target = target;
  kernel.tile = {.rows = rows, .columns = kProductColumns, .lanes = target.vector_bytes() / 4, .unroll = 2};
  kernel.loops = {{1}, {kProductRows}, {kProductColumns}, {kProductDepth}};
  kernel.a = {0, DType::kF32, {0, 4 * kProductDepth, 0, 4}};
  kernel.b = {1, DType::kF32, {0, 0, 4, 4 * kProductColumns}};
  kernel.b_column_stride = 4;
  kernel.epilogue = ir::copy_program(DType::kF32, DType::kF32, target.features());
  kernel.operands = {{2, DType::kF32, {0, 4 * kProductColumns, 4, 0}}};
  kernel.cut_sums_into_blocks({&kProductDepth, 1});
  return std::make_shared<kernels::Description>(kernel);
}

TEST(Registers, AccumulatorsThatDoNotFitLiveOnTheStack) {
  std::vector<float> factors(kProductDepth * kProductColumns);
  for (std::size_t i = 0; i < factors.size(); ++i) factors[i] = static_cast<float>(i % 11);
  std::vector<float> right(kProductRows * kProductColumns);
  for (std::size_t i = 0; i < right.size(); ++i) {
    for (std::int64_t k = 0; k < kProductDepth; ++k)
      right[i] += factors[i / kProductColumns * kProductDepth + k] *
                  factors[k * kProductColumns + i % kProductColumns];
  }
  for (const Setting& setting : all_settings()) {
    for (const int rows : {1, 2, 9}) {
      std::vector<float> result(right.size());
      const std::array<void*, 3> data{factors.data(), factors.data(), result.data()};
      const auto found = runtime::find_routine(product_in_tiles_of(rows, setting.overrides.machine->target));
      EXPECT_EQ(found.routine->entry() == nullptr, setting.isa() == x86::Isa::kNone);
      (*found.routine)(data.data(), nullptr);
      EXPECT_EQ(result, right) << rows << " rows on " << setting.name;
    }
  }
}

}  // namespace
}  // namespace shapejit::test
