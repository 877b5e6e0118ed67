#include <shapejit/shapejit.h>

#include <array>
#include <cstring>
#include <functional>
#include <thread>

#include "allocation_count.hpp"
#include "fixture.hpp"

namespace shapejit::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

// DLTensor's layout.
static_assert(sizeof(sj_tensor) == 48 && offsetof(sj_tensor, ndim) == 16 &&
              offsetof(sj_tensor, dtype) == 20 && offsetof(sj_tensor, shape) == 24 &&
              offsetof(sj_tensor, byte_offset) == 40);

class CInterface : public FreshLibrary {
 protected:
  CInterface() { EXPECT_EQ(sj_parse("(a, b) -> a - b", &function), 0); }
  ~CInterface() override {
    sj_function_release(function);
    sj_kernel_release(kernel);
  }

  sj_tensor matrix(float* data) {
    return {data, {SJ_DEVICE_CPU, 0}, 2, {SJ_FLOAT, 32, 1}, shape.data(), nullptr, 0};
  }
  int call() { return sj_call(function, inputs.data(), 2, &output, 1); }
  static std::string failure(int status) { return status != 0 ? sj_last_error() : "(no failure)"; }

  std::array<std::int64_t, 2> shape{2, 2};
  std::vector<float> a{10, 20, 30, 40, 50};
  std::vector<float> b{1, 2, 3, 4};
  std::vector<float> out{0, 0, 0, 0};
  std::array<sj_tensor, 2> inputs{matrix(a.data()), matrix(b.data())};
  sj_tensor output = matrix(out.data());
  sj_function* function = nullptr;
  sj_kernel* kernel = nullptr;
};

TEST_F(CInterface, HonoursNullStridesAndByteOffsets) {
  ASSERT_EQ(call(), 0);
  EXPECT_THAT(out, ElementsAre(9, 18, 27, 36));

  std::array<std::int64_t, 2> strides{1, 2};
  inputs[0].byte_offset = sizeof(float);
  inputs[1].strides = strides.data();
  ASSERT_EQ(call(), 0);
  EXPECT_THAT(out, ElementsAre(19, 27, 38, 46));

  inputs[1].strides = shape.data();  // as values, these are what a tensor without strides is keyed by
  inputs[1].data = a.data();
  ASSERT_EQ(call(), 0);
  EXPECT_THAT(out, ElementsAre(10, 0, 10, 0));
}

TEST_F(CInterface, RefusesABadIndexByEveryWayOfRunning) {
  sj_function_release(function);
  ASSERT_EQ(sj_parse("(a, index) -> gather(a, 1, index)", &function), 0);
  std::array<std::int64_t, 4> index{1, 0, 0, (std::int64_t{1} << 32) + 1};
  inputs[1].data = index.data();
  inputs[1].dtype = {SJ_INT, 64, 1};
  ASSERT_EQ(sj_specialize(function, inputs.data(), 2, &output, 1, &kernel), 0);
  std::size_t bytes = 0;
  ASSERT_EQ(sj_workspace_bytes(kernel, 1, &bytes), 0);
  std::vector<std::byte> workspace(bytes);
  const std::array<void*, 3> data{a.data(), index.data(), out.data()};
  const std::array<void* const*, 3> batch{data.data(), &data[1], &data[2]};
  EXPECT_THAT((std::array{failure(call()), failure(sj_run(kernel, data.data())),
                          failure(sj_run_in_workspace(kernel, data.data(), workspace.data(), bytes)),
                          failure(sj_run_batch(kernel, batch.data(), 1))}),
              Each(HasSubstr("gather: index holds 4294967297")));
  EXPECT_THAT(out, Each(0));
  index.back() = 1;
  ASSERT_EQ(sj_run(kernel, data.data()), 0);
  EXPECT_THAT(out, ElementsAre(20, 10, 30, 40));
}

TEST_F(CInterface, RefusesABadTensorEvenAfterItsGoodTwin) {
  const std::vector<std::pair<std::function<void(sj_tensor&)>, const char*>> faults{
      {[](sj_tensor& t) { t.device.device_type = 2; }, "has device_type 2"},
      {[](sj_tensor& t) { t.ndim = -1; }, "has ndim -1"},
      {[](sj_tensor& t) { t.ndim = 258; }, "has ndim 258"},
      {[](sj_tensor& t) { t.shape = nullptr; }, "has a null shape"},
      {[](sj_tensor& t) { t.dtype.lanes = 4; }, "has a dtype of 4 lanes"},
      {[](sj_tensor& t) { t.dtype.code = 5; }, "has dtype code 5 with 32 bits"},
      {[](sj_tensor& t) { t.dtype.code = SJ_BFLOAT; }, "has dtype code 4 with 32 bits"},
      {[](sj_tensor& t) { t.data = nullptr, t.byte_offset = 16; }, "(f32[2, 2]) has null data"},
  };
  ASSERT_EQ(sj_specialize(function, inputs.data(), 2, &output, 1, &kernel), 0);
  for (const auto& [damage, message] : faults) {
    for (const auto& [tensor, name] : {std::pair{&inputs[1], "input 'b' "}, {&output, "output 0 "}}) {
      const sj_tensor good = *tensor;
      damage(*tensor);
      EXPECT_THAT(failure(call()), HasSubstr(std::string(name) + message));
      *tensor = good;
    }
  }
  EXPECT_THAT(out, Each(0));
}

TEST_F(CInterface, RefusesNullArgumentsAndWrongCounts) {
  sj_function* unparsed = function;
  const char* text = nullptr;
  EXPECT_THAT(failure(sj_parse(nullptr, &unparsed)), HasSubstr("'text' is null"));
  EXPECT_THAT(failure(sj_parse("(x) -> x", nullptr)), HasSubstr("'function' is null"));
  EXPECT_THAT(failure(sj_parse("(x) -> sqroot(x)", &unparsed)), HasSubstr("sqroot"));
  EXPECT_EQ(unparsed, nullptr);
  EXPECT_THAT(failure(sj_call(nullptr, inputs.data(), 2, &output, 1)), HasSubstr("'function' is null"));
  EXPECT_THAT(failure(sj_call(function, nullptr, 2, &output, 1)), HasSubstr("'inputs' is null"));
  EXPECT_THAT(failure(sj_call(function, inputs.data(), 2, nullptr, 1)), HasSubstr("'outputs' is null"));
  EXPECT_THAT(failure(sj_call(function, inputs.data(), SIZE_MAX, &output, 1)), HasSubstr("takes 2 inputs"));
  EXPECT_THAT(failure(sj_specialize(function, inputs.data(), 2, &output, 0, &kernel)),
              HasSubstr("has 1 output"));
  EXPECT_THAT(failure(sj_specialize(function, inputs.data(), 2, &output, 1, nullptr)),
              HasSubstr("'kernel' is null"));
  EXPECT_THAT(failure(sj_run(nullptr, nullptr)), HasSubstr("is null"));
  EXPECT_THAT(failure(sj_explain(nullptr, &text)), HasSubstr("'kernel' is null"));
  ASSERT_EQ(sj_specialize(function, inputs.data(), 2, &output, 1, &kernel), 0);
  EXPECT_THAT(failure(sj_run(kernel, nullptr)), HasSubstr("'data' is null"));
  EXPECT_THAT(failure(sj_run_batch(kernel, nullptr, 1)), HasSubstr("'data' is null"));
}

TEST_F(CInterface, ReportsAFailedAllocationAndKeepsErrorsToTheirThread) {
  fail_allocation_after(0);
  EXPECT_EQ(failure(call()), "out of memory");
  std::thread([] { EXPECT_STREQ(sj_last_error(), ""); }).join();
  EXPECT_EQ(call(), 0);
}

TEST_F(CInterface, SurvivesTheFailureOfAnyAllocationOnANewThread) {
  const auto use = [&] {
    sj_function* product = nullptr;
    sj_packed* packed = nullptr;
    sj_kernel* made = nullptr;
    const char* page = nullptr;
    const bool works = sj_parse("(a, b) -> relu(a @ b)", &product) == 0 &&
                       sj_pack(&inputs[1], -2, &packed) == 0 &&
                       sj_specialize(product, inputs.data(), 2, &output, 1, &made) == 0 &&
                       sj_explain(made, &page) == 0 && sj_call(product, inputs.data(), 2, &output, 1) == 0;
    sj_kernel_release(made);
    sj_packed_release(packed);
    sj_function_release(product);
    return works;
  };
  bool has_failed = true;
  for (int failures = 0; has_failed; ++failures) {
    clear_cache();
    std::thread([&] {
      const std::int64_t before = allocation_count();
      fail_allocation_after(failures);
      const bool works = use();
      fail_allocation_after(-1);
      has_failed = allocation_count() - before > failures;
      EXPECT_TRUE(works || std::strstr(sj_last_error(), "out of memory"))
          << failures << ": " << sj_last_error();
    }).join();
  }
  EXPECT_THAT(out, ElementsAre(70, 100, 150, 220));
  clear_cache();
  EXPECT_EQ(statistics().cache_bytes, 0);
}

TEST_F(CInterface, InfersResultsFromEveryDtypeCode) {
  sj_function_release(function);
  ASSERT_EQ(sj_parse("(x) -> clone(x), x > 0", &function), 0);
  EXPECT_EQ(sj_input_count(function), 1U);
  EXPECT_EQ(sj_output_count(function), 2U);
  shape = {3, 5};
  for (const sj_dtype dtype : {sj_dtype{6, 8, 1},
                               {1, 8, 1},
                               {0, 8, 1},
                               {0, 16, 1},
                               {0, 32, 1},
                               {0, 64, 1},
                               {2, 16, 1},
                               {4, 16, 1},
                               {2, 32, 1},
                               {2, 64, 1}}) {
    sj_tensor input = matrix(nullptr);
    input.dtype = dtype;
    std::array<std::array<std::int64_t, SJ_MAX_RANK>, 3> room{};
    std::array<sj_tensor, 2> results{
        {{.shape = room[0].data(), .strides = room[1].data()}, {.shape = room[2].data()}}};
    ASSERT_EQ(sj_infer(function, &input, 1, results.data(), 2), 0) << sj_last_error();
    EXPECT_THAT(results[0].dtype, testing::FieldsAre(dtype.code, dtype.bits, 1));
    EXPECT_THAT(results[1].dtype, testing::FieldsAre(6, 8, 1));
    EXPECT_THAT(
        (std::array<std::int64_t, 5>{results[0].ndim, room[0][0], room[0][1], room[1][0], room[1][1]}),
        ElementsAre(2, 3, 5, 5, 1));
  }
  EXPECT_EQ(kernels_made(), 0);
}

TEST_F(CInterface, AKernelOutlivesItsFunctionAndTheCache) {
  inputs[0].data = inputs[1].data = output.data = nullptr;
  ASSERT_EQ(sj_specialize(function, inputs.data(), 2, &output, 1, &kernel), 0);
  sj_function_release(std::exchange(function, nullptr));
  ASSERT_EQ(sj_clear_cache(), 0);

  const std::array<void*, 3> data{a.data(), b.data(), out.data()};
  EXPECT_EQ(sj_run(kernel, data.data()), 0);
  EXPECT_THAT(out, ElementsAre(9, 18, 27, 36));

  const std::array<void*, 2> outs{out.data(), out.data()};
  const std::array<void*, 2> bs{b.data(), b.data()};
  const std::array<void* const*, 3> arrays{outs.data(), bs.data(), outs.data()};
  EXPECT_EQ(sj_run_batch(kernel, arrays.data(), 2), 0);
  EXPECT_THAT(out, ElementsAre(7, 14, 21, 28));

  const char* text = nullptr;
  ASSERT_EQ(sj_explain(kernel, &text), 0);
  EXPECT_THAT(text, HasSubstr("input 'b': f32[2, 2]"));
}

TEST_F(CInterface, HasOptionsAndStatisticsByName) {
  const char* value = nullptr;
  ASSERT_EQ(sj_set_option("max_isa", "NONE"), 0);
  ASSERT_EQ(sj_get_option("max_isa", &value), 0);
  EXPECT_STREQ(value, "none");
  EXPECT_STREQ(sj_instruction_set(), "none");
  EXPECT_THAT(failure(sj_set_option("max_isa", "neon")), HasSubstr("'neon'"));

  std::int64_t before = 0;
  std::int64_t after = 0;
  ASSERT_EQ(sj_get_statistic("interpreted", &before), 0);
  ASSERT_EQ(call(), 0);
  ASSERT_EQ(sj_get_statistic("interpreted", &after), 0);
  EXPECT_EQ(after - before, 1);
  EXPECT_THAT(failure(sj_get_statistic("hits", &after)), HasSubstr("cache_hits"));
}

}  // namespace
}  // namespace shapejit::test
