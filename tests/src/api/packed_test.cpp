#include <shapejit/shapejit.h>

#include <array>
#include <type_traits>

#include "fixture.hpp"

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

}  // namespace
}  // namespace shapejit::test
