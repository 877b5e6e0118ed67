#include <shapejit/shapejit.h>

#include <algorithm>
#include <array>
#include <optional>
#include <type_traits>

#include "fixture.hpp"
#include "support/usage.hpp"

namespace shapejit::test {
namespace {

using testing::HasSubstr;

static_assert(!std::is_constructible_v<Output, Packed>);

TEST(Pack, RefusesWhatIsNoFactor) {
  const std::vector<float> values(24);
  EXPECT_THAT(refusal_of([&] { pack(View(values.data(), {24})); }), HasSubstr("at least 2 dimensions"));
  EXPECT_THAT(refusal_of([&] { pack(View(values.data(), {2, 3, 4}), 0); }), HasSubstr("sum_dim is 0"));
  EXPECT_THAT(refusal_of([&] { pack(View(values.data(), {-2, 3})); }), HasSubstr("negative size"));
  EXPECT_THAT(refusal_of([] { pack(View(nullptr, DType::kF32, {2, 3})); }), HasSubstr("null data"));
}

TEST(Pack, InCItIsAnInputAndNeverAnOutput) {
  std::vector<float> weights = counting(200);
  std::array<float, 2> x{1, 2};
  std::vector<float> out(100);
  std::array<std::int64_t, 2> shape{2, 100};
  const auto tensor = [&](float* data, int rank, std::int64_t* sizes) {
    return sj_tensor{data, {SJ_DEVICE_CPU, 0}, rank, {SJ_FLOAT, 32, 1}, sizes, nullptr, 0};
  };
  const sj_tensor w = tensor(weights.data(), 2, shape.data());
  sj_packed* packed = nullptr;
  sj_function* function = nullptr;
  ASSERT_EQ(sj_pack(&w, -2, &packed), 0);
  ASSERT_EQ(sj_parse("(x, w) -> x @ w", &function), 0);
  weights.assign(200, 0);

  std::array inputs{tensor(x.data(), 1, shape.data()), *sj_packed_tensor(packed)};
  const sj_tensor output = tensor(out.data(), 1, &shape[1]);
  ASSERT_EQ(sj_call(function, inputs.data(), 2, &output, 1), 0);
  for (int n = 0; n < 100; ++n) EXPECT_EQ(out[n], n + (2 * (100 + n)));

  EXPECT_NE(sj_call(function, inputs.data(), 2, sj_packed_tensor(packed), 1), 0);
  EXPECT_THAT(sj_last_error(), HasSubstr("output 0 is packed"));
  inputs[1].strides = nullptr;
  EXPECT_NE(sj_call(function, inputs.data(), 2, &output, 1), 0);
  EXPECT_THAT(sj_last_error(), HasSubstr("have been changed"));
  sj_function_release(function);
  sj_packed_release(packed);
}

TEST(Pack, WeightsThatShareHugePagesEndOneByOne) {
  std::vector<std::optional<Packed>> weights;
  for (int i = 0; i < 3; ++i) weights.emplace_back(pack(full({100, 300}, i, DType::kF32)));
  const void* const middle = weights[1]->data();
  weights[1].reset();
  EXPECT_EQ(access_of(middle), "");
  for (const int i : {0, 2})
    EXPECT_THAT(floats_of(matmul(ones({100}, DType::kF32), *weights[i])), testing::Each(100 * i));
}

TEST(Pack, InCFiltersMustKeepTheirShape) {
  std::vector<float> weights = counting(192);
  std::array<float, 2> x{1, 2};
  std::vector<float> out(96);
  std::array<std::int64_t, 3> shape{96, 2, 1};
  std::array<std::int64_t, 2> out_shape{96, 1};
  const auto tensor = [&](float* data, int rank, std::int64_t* sizes) {
    return sj_tensor{data, {SJ_DEVICE_CPU, 0}, rank, {SJ_FLOAT, 32, 1}, sizes, nullptr, 0};
  };
  const sj_tensor w = tensor(weights.data(), 3, shape.data());
  sj_packed* packed = nullptr;
  EXPECT_NE(sj_pack_filters(&w, 5, &packed), 0);
  EXPECT_THAT(sj_last_error(), HasSubstr("groups is 5"));
  EXPECT_NE(sj_pack_filters(nullptr, 1, &packed), 0);
  sj_function* function = nullptr;
  ASSERT_EQ(sj_parse("(x, w) -> conv1d(x, w)", &function), 0);

  for (int filters = 1; filters <= 96; ++filters) {
    shape[0] = out_shape[0] = filters;
    ASSERT_EQ(sj_pack_filters(&w, 1, &packed), 0);
    std::array inputs{tensor(x.data(), 2, &shape[1]), *sj_packed_tensor(packed)};
    const sj_tensor output = tensor(out.data(), 2, out_shape.data());
    std::ranges::fill(out, 0.0F);
    ASSERT_EQ(sj_call(function, inputs.data(), 2, &output, 1), 0) << filters << ": " << sj_last_error();
    for (int n = 0; n < filters; ++n) EXPECT_EQ(out[n], (2 * n) + (2 * (2 * n + 1)));

    inputs[1].ndim = 2;
    EXPECT_NE(sj_call(function, inputs.data(), 2, &output, 1), 0);
    // One filter needs no panels, so it is an ordinary tensor.
    EXPECT_THAT(sj_last_error(), HasSubstr(filters > 1 ? "have been changed" : "conv1d"));
    sj_packed_release(packed);
  }
  sj_function_release(function);
}

TEST(Pack, InCAQuantizedWeightStandsForItsValues) {
  std::array<std::int8_t, 4> codes{1, 2, -3, 127};
  std::array<float, 2> scales{0.5, 2};
  std::array<float, 4> values{};
  std::array<std::int64_t, 2> shape{2, 2};
  const auto tensor = [&](void* data, int rank, sj_dtype dtype) {
    return sj_tensor{data, {SJ_DEVICE_CPU, 0}, rank, dtype, shape.data(), nullptr, 0};
  };
  const sj_tensor c = tensor(codes.data(), 2, {SJ_INT, 8, 1});
  const sj_tensor s = tensor(scales.data(), 1, {SJ_FLOAT, 32, 1});
  const sj_tensor v = tensor(values.data(), 2, {SJ_FLOAT, 32, 1});
  sj_function* copy = nullptr;
  sj_packed* packed = nullptr;
  ASSERT_EQ(sj_parse("(w) -> w", &copy), 0);
  ASSERT_EQ(sj_pack_quantized(&c, "INT8", &s, nullptr, "f32", &packed), 0);
  ASSERT_EQ(sj_call(copy, sj_packed_tensor(packed), 1, &v, 1), 0);
  EXPECT_THAT(values, testing::ElementsAre(0.5, 1, -6, 254));
  sj_packed_release(packed);

  values = {127, 1.25, 0, -254};
  ASSERT_EQ(sj_quantize(&v, "int8", "i8", 0, &packed), 0);
  ASSERT_EQ(sj_call(copy, sj_packed_tensor(packed), 1, &v, 1), 0);
  EXPECT_THAT(values, testing::ElementsAre(127, 1, 0, -254));
  sj_packed_release(packed);

  EXPECT_NE(sj_pack_quantized(&c, "int8", nullptr, nullptr, "f32", &packed), 0);
  EXPECT_THAT(sj_last_error(), HasSubstr("scales has not been given"));
  EXPECT_NE(sj_pack_quantized(&c, nullptr, &s, nullptr, "f32", &packed), 0);
  EXPECT_EQ(packed, nullptr);
  sj_function_release(copy);
}

}  // namespace
}  // namespace shapejit::test
