#include <bit>

#include "fixture.hpp"

namespace shapejit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

void expect_layout(const View& view, const Dims& shape, const Dims& strides) {
  EXPECT_EQ(view.shape(), shape);
  EXPECT_EQ(view.strides(), strides);
}

TEST(View, TakesItsDtypeAndConstnessFromThePointer) {
  static_assert(dtype_of<const bool>() == DType::kBool && dtype_of<std::uint8_t>() == DType::kU8);
  static_assert(dtype_of<std::int8_t>() == DType::kI8 && dtype_of<std::int16_t>() == DType::kI16);
  static_assert(dtype_of<int>() == DType::kI32 && dtype_of<long long>() == DType::kI64);
  static_assert(dtype_of<unsigned>() == DType::kU32 && !Element<long double>);
  const double value = 1;
  const View view(&value, {1, 1});
  EXPECT_EQ(view.dtype(), DType::kF64);
  EXPECT_FALSE(view.mT().writable());
  EXPECT_EQ(view.data<const double>(), &value);
  EXPECT_THAT(refusal_of([&] { view.data<double>(); }), HasSubstr("const"));
  EXPECT_THAT(refusal_of([&] { view.data<const float>(); }), HasSubstr("not f32"));
}

TEST(View, RearrangesAsATenDoes) {
  const View x(nullptr, DType::kF16, {2, 1, 4});
  expect_layout(x, {2, 1, 4}, {4, 4, 1});
  expect_layout(x.mT(), {2, 4, 1}, {4, 1, 4});
  expect_layout(x.transpose(0, -1), {4, 1, 2}, {1, 4, 4});
  expect_layout(x.permute({-1, 0, 1}), {4, 2, 1}, {1, 4, 4});
  expect_layout(x.unsqueeze(0), {1, 2, 1, 4}, {8, 4, 4, 1});
  expect_layout(x.unsqueeze(-1), {2, 1, 4, 1}, {4, 4, 1, 1});
  expect_layout(x.broadcast_to({5, -1, 3, 4}), {5, 2, 3, 4}, {0, 4, 0, 1});
  expect_layout(View(nullptr, DType::kF32, {}).transpose(0, -1), {}, {});
}

TEST(View, RefusesWhatATenRefuses) {
  const View x(nullptr, DType::kF32, {2, 3});
  EXPECT_EQ(refusal_of([&] { x.transpose(0, 2); }),
            "transpose: self is f32[2, 3]; dimension 2 is not from -2 to 1");
  EXPECT_THAT(refusal_of([&] { x.permute({0, -2}); }), HasSubstr("each dimension once"));
  EXPECT_THAT(refusal_of([&] { x.permute({0, 1, 0}); }), HasSubstr("each dimension once"));
  EXPECT_THAT(refusal_of([&] { x.unsqueeze(-4); }), HasSubstr("-3 to 2"));
  for (const Dims& size : {Dims{3}, Dims{2, 4}, Dims{-1, 2, 3}}) {
    EXPECT_THAT(refusal_of([&] { x.broadcast_to(size); }), HasSubstr("does not broadcast"));
  }
  EXPECT_THAT(refusal_of([] { View(nullptr, DType::kF32, {3}).mT(); }), HasSubstr("at least 2"));
  EXPECT_THAT(refusal_of([] { View(nullptr, DType::kF32, {3}, {1, 1}); }), HasSubstr("one stride"));
  EXPECT_THAT(refusal_of([] { View(nullptr, DType::kF32, Dims::filled(32, 1)).unsqueeze(0); }),
              HasSubstr("32"));
}

TEST(Tensor, IsAlignedAndLivesOnInItsRearrangements) {
  const Tensor transposed = [] {
    const Tensor tensor(DType::kF32, {2, 2});
    std::iota(tensor.data<float>(), tensor.data<float>() + 4, 1.0F);
    return tensor.mT();
  }();
  EXPECT_THAT(floats_of(transposed), ElementsAre(1, 2, 3, 4));
  for (const std::int64_t size : {0, 1, 1000, 5'000'000}) {
    EXPECT_EQ(std::bit_cast<std::uintptr_t>(Tensor(DType::kU8, {size}).data()) % 64, 0U);
  }
}

TEST(Tensor, RefusesLayoutsThatItCannotAllocate) {
  EXPECT_THAT(refusal_of([] { Tensor(DType::kF32, {2, -1}); }), HasSubstr("negative size"));
  EXPECT_THAT(refusal_of([] { Tensor(DType::kF32, {2}, {-1}); }), HasSubstr("negative stride"));
  EXPECT_THAT(refusal_of([] { Tensor(DType::kF32, {1LL << 32, 1LL << 32}); }), HasSubstr("overflows"));
}

}  // namespace
}  // namespace shapejit::test
