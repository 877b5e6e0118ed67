#include "ir/dtypes.hpp"

#include <gmock/gmock.h>
#include <shapejit/shapejit.h>

#include <cfloat>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ops/cast.hpp"
#include "ops/layout.hpp"
#include "ops/promotion.hpp"

namespace shapejit::ops {
namespace {

using ::testing::FieldsAre;

constexpr auto kReleasedDTypes = std::span(kDTypes).first<10>();

TEST(DTypes, EachRowIsAtItsEnumerator) {
  for (const DTypeRow& row : kDTypeRows) {
    EXPECT_EQ(&row_of(row.dtype), &row) << row.name;
    EXPECT_EQ(find_dtype(row.encoding, std::size_t{8} * row.size), row.dtype) << row.name;
  }
}

TEST(DTypes, ReleasedValuesStay) {
  EXPECT_EQ(fmt::format("{}", fmt::join(kReleasedDTypes, " ")), "bool u8 i8 i16 i32 i64 f16 bf16 f32 f64");
}

TEST(DTypes, EncodingsAreTheCodesOfTheCInterface) {
  EXPECT_EQ(find_dtype(Encoding{SJ_BOOL}, 8), DType::kBool);
  EXPECT_EQ(find_dtype(Encoding{SJ_UINT}, 8), DType::kU8);
  EXPECT_EQ(find_dtype(Encoding{SJ_INT}, 16), DType::kI16);
  EXPECT_EQ(find_dtype(Encoding{SJ_FLOAT}, 16), DType::kF16);
  EXPECT_EQ(find_dtype(Encoding{SJ_BFLOAT}, 16), DType::kBF16);
  EXPECT_EQ(find_dtype(Encoding{SJ_FLOAT}, 8), std::nullopt);
}

TEST(DTypes, LimitsFollowFromTheDigits) {
  EXPECT_THAT(range_of(DType::kU8), FieldsAre(0, 255));
  EXPECT_THAT(range_of(DType::kI16), FieldsAre(INT16_MIN, INT16_MAX));
  EXPECT_THAT(range_of(DType::kI64), FieldsAre(INT64_MIN, INT64_MAX));
  EXPECT_THAT(range_of(DType::kU64), FieldsAre(0, UINT64_MAX));
  EXPECT_EQ(largest_finite(DType::kF16), 65504);
  EXPECT_EQ(largest_finite(DType::kBF16), 0x1.FEp127);
  EXPECT_EQ(largest_finite(DType::kF32), FLT_MAX);
  EXPECT_EQ(largest_finite(DType::kF64), DBL_MAX);
}

// The common dtype of a tensor of `dtype` and a tensor of each released dtype.
std::string promotions_of(DType dtype, Dialect dialect = {}) {
  std::vector<DType> row;
  for (const DType other : kReleasedDTypes) {
    CommonDType common(dialect);
    common.add(dtype);
    common.add(other);
    row.push_back(common.get());
  }
  return fmt::format("{}", fmt::join(row, " "));
}

TEST(DTypes, PromoteAsInATen) {
  EXPECT_EQ(promotions_of(DType::kBool), "bool u8 i8 i16 i32 i64 f16 bf16 f32 f64");
  EXPECT_EQ(promotions_of(DType::kU8), "u8 u8 i16 i16 i32 i64 f16 bf16 f32 f64");
  EXPECT_EQ(promotions_of(DType::kI64), "i64 i64 i64 i64 i64 i64 f16 bf16 f32 f64");
  EXPECT_EQ(promotions_of(DType::kF16), "f16 f16 f16 f16 f16 f16 f16 f32 f32 f64");
  EXPECT_EQ(promotions_of(DType::kBF16), "bf16 bf16 bf16 bf16 bf16 bf16 f32 bf16 f32 f64");
}

TEST(DTypes, WideUnsignedOnesPromoteWithIntegersAsInNumPy) {
  EXPECT_EQ(promotions_of(DType::kU16), "u16 u16 i32 i32 i32 i64 f16 bf16 f32 f64");
  EXPECT_EQ(promotions_of(DType::kU32), "u32 u32 i64 i64 i64 i64 f16 bf16 f32 f64");
  EXPECT_EQ(promotions_of(DType::kU64), "u64 u64 f64 f64 f64 f64 f16 bf16 f32 f64");
}

TEST(DTypes, NumPyWidensAFloatToTheDigitsOfAnInteger) {
  EXPECT_EQ(promotions_of(DType::kF16, kNumPyDialect), "f16 f16 f16 f32 f64 f64 f16 f32 f32 f64");
  EXPECT_EQ(promotions_of(DType::kF32, kNumPyDialect), "f32 f32 f32 f32 f64 f64 f32 f32 f32 f64");
}

TEST(DTypes, PrintInMessages) {
  EXPECT_EQ(fmt::format("{} {}", Layout{DType::kBF16, {8, 64}}, Layout{DType::kBool}), "bf16[8, 64] bool[]");
}

}  // namespace
}  // namespace shapejit::ops
