// A loaded model through each route of C++ and C. The Python tests judge its values, and the refusals of
// files.
#include <gmock/gmock.h>
#include <shapejit/shapejit.h>
#include <shapejit/shapejit.hpp>

#include <array>
#include <vector>

#include "damage.hpp"
#include "src/api/fixture.hpp"

namespace shapejit::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;

class LoadedModel : public testing::Test {
 protected:
  // Whether a route has given what a plain call does. It clears the outputs for the next.
  bool has_results() const {
    const bool are_equal =
        floats_of(logits) == floats_of(expected[0]) && floats_of(halves) == floats_of(expected[1]);
    logits.fill_(0);
    halves.fill_(0);
    return are_equal;
  }

  Function model = load(sample_model_path());
  Tensor ids = arange(6).reshape({2, 3});
  Tensor image = ones({2, 2, 4, 4});
  std::vector<Tensor> expected = model.call({ids, image});
  Tensor logits = zeros({2, 3, 40});
  Tensor halves = zeros({6});
  std::array<void*, 4> addresses{ids.data(), image.data(), logits.data(), halves.data()};
  // For run_batch, with one entry each.
  std::array<void* const*, 4> arrays{addresses.data(), &addresses[1], &addresses[2], &addresses[3]};
};

TEST_F(LoadedModel, TakesOnlyItsOwnInputs) {
  EXPECT_EQ(model.input_count(), 2);
  EXPECT_THAT(expected[0].at<float>({1, 2, 39}), FloatNear(-0.98202F, 1e-4F));  // by sample_model.py
  EXPECT_THAT(floats_of(expected[1]), ElementsAre(0, 0.5, 1, 1.5, 2, 2.5));
  EXPECT_THAT(model.infer({ids, image})[0].shape(), ElementsAre(2, 3, 40));
  model.call({ids, image}, {logits, halves});
  EXPECT_TRUE(has_results());
  EXPECT_THAT(
      refusal_of([&] { model.call({ids}); }),
      HasSubstr(
          "takes the inputs (ids: i64[batch, length], image: f32[batch, 2, 4, 4]), but the call has 1"));
}

TEST_F(LoadedModel, ItsKernelsKeepTheWeights) {
  const Kernel kernel = model.specialize({ids, image});
  const KernelRange lengths = model.specialize_range({1, 3}, [&](std::int64_t length) {
    return Operands{{View(nullptr, DType::kI64, {2, length}), image}};
  });
  model = {};
  clear_cache();

  kernel(ids.data<const std::int64_t>(), image.data<const float>(), logits.data<float>(),
         halves.data<float>());
  EXPECT_TRUE(has_results());
  std::vector<std::byte> workspace(lengths.workspace_bytes());
  lengths.at(3).run(addresses, workspace);
  EXPECT_TRUE(has_results());
  kernel.run_batch(arrays, 1);
  EXPECT_TRUE(has_results());
  EXPECT_THAT(
      refusal_of([&] { kernel(ids.data(), image.data(), logits.data<const float>(), halves.data()); }),
      HasSubstr("output 0 (f32[2, 3, 40]) is written"));
  EXPECT_THAT(refusal_of([&] { kernel(ids.data()); }), HasSubstr("takes 4 addresses"));
}

TEST_F(LoadedModel, RunsInC) {
  std::array<Dims, 4> shapes{ids.shape(), image.shape(), logits.shape(), halves.shape()};
  std::array<sj_tensor, 4> tensors{};
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const sj_dtype dtype = i == 0 ? sj_dtype{SJ_INT, 64, 1} : sj_dtype{SJ_FLOAT, 32, 1};
    tensors[i] = {
        addresses[i], {SJ_DEVICE_CPU, 0}, static_cast<int>(shapes[i].size()), dtype, shapes[i].data()};
  }
  sj_function* function = nullptr;
  EXPECT_NE(sj_load("no/such/model", &function), 0);
  EXPECT_THAT(sj_last_error(), HasSubstr("cannot load \"no/such/model\": No such file"));
  ASSERT_EQ(sj_load(sample_model_path().c_str(), &function), 0);
  EXPECT_EQ(sj_input_count(function), 2);
  shapes[2][1] = 0;
  EXPECT_EQ(sj_infer(function, tensors.data(), 2, &tensors[2], 2), 0);
  EXPECT_THAT(shapes[2], ElementsAre(2, 3, 40));
  EXPECT_EQ(sj_call(function, tensors.data(), 2, &tensors[2], 2), 0);
  EXPECT_TRUE(has_results());

  sj_kernel* kernel = nullptr;
  ASSERT_EQ(sj_specialize(function, tensors.data(), 2, &tensors[2], 2, &kernel), 0);
  sj_function_release(function);
  EXPECT_EQ(sj_run(kernel, addresses.data()), 0);
  EXPECT_TRUE(has_results());
  EXPECT_EQ(sj_run_batch(kernel, arrays.data(), 1), 0);
  EXPECT_TRUE(has_results());
  sj_kernel_release(kernel);
}

TEST(DamagedModels, AreRefusedOrRun) {
  const std::string sample = sample_model_bytes();
  const int count = case_count(1500);
  int loaded = 0;
  for (int seed = 0; seed < count; ++seed) {
    Random random(seed);
    std::string file = damaged(sample, random);
    if (random.percent(30)) file = damaged(file, random);
    ASSERT_NO_THROW(loaded += try_loading(file) ? 1 : 0) << "seed " << seed;
  }
  EXPECT_GT(loaded, count / 50);
  EXPECT_LT(loaded, count / 2);
}

}  // namespace
}  // namespace shapejit::test
