// A product may sum over any number of axes. No operator makes more than two, so the stage is written out.
#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "calls/random.hpp"
#include "end_to_end/setting.hpp"
#include "runtime/compile.hpp"
#include "runtime/host.hpp"

namespace shapejit::test {
namespace {

// A convolution with no padding, from an image of [height, width, channels] and filters of
// [rows, columns, channels, outputs].
struct Convolution {
  std::int64_t height;  // of the result
  std::int64_t width;
  std::int64_t outputs;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t channels;

  std::int64_t image_row() const { return (width + columns - 1) * channels; }

  graph::Stage stage(ir::Features features) const {
    const std::int64_t filter_column = channels * outputs;
    return {.extents = {height, width, outputs, rows, columns, channels},
            .reads = {{.buffer = 0, .strides = {image_row(), channels, 0, image_row(), channels, 1}},
                      {.buffer = 1, .strides = {0, 0, 1, columns * filter_column, filter_column, outputs}}},
            .writes = {{.buffer = 2, .strides = {width * outputs, outputs, 1, 0, 0, 0}}},
            .program = ir::copy_program(DType::kF32, DType::kF32, features),
            .body = graph::Product{3}};
  }

  std::vector<float> apply(const std::vector<float>& image, const std::vector<float>& filters) const {
    std::vector<float> result(height * width * outputs);
    for (std::int64_t pixel = 0; pixel < height * width; ++pixel) {
      for (std::int64_t tap = 0; tap < rows * columns * channels; ++tap) {
        const std::int64_t y = pixel / width + tap / (columns * channels);
        const float value = image[y * image_row() + pixel % width * channels + tap % (columns * channels)];
        for (std::int64_t i = 0; i < outputs; ++i)
          result[pixel * outputs + i] += value * filters[tap * outputs + i];
      }
    }
    return result;
  }
};

TEST(SummedAxes, ThreeGiveAConvolution) {
  for (int seed = 0; seed < case_count(60); ++seed) {
    Random random(seed);
    const Convolution convolution{random.between(1, 5), random.between(1, 30), random.between(1, 90),
                                  random.between(1, 4), random.between(1, 4),  random.pick({1, 3, 17, 300})};
    // Their sums are exact in any order.
    const auto small_integers = [&](std::int64_t count) {
      std::vector<float> values(count);
      for (float& value : values) value = static_cast<float>(random.between(-3, 3));
      return values;
    };
    std::vector<float> image =
        small_integers((convolution.height + convolution.rows - 1) * convolution.image_row());
    std::vector<float> filters =
        small_integers(convolution.rows * convolution.columns * convolution.channels * convolution.outputs);
    const std::vector<float> right = convolution.apply(image, filters);

    const Setting setting = random.pick(all_settings());
    const ScopedSetting scope(setting);
    const runtime::Signature signature{.operands = std::vector<ops::Layout>(3),
                                       .machine = runtime::current_machine()};
    const graph::Schedule schedule{.stages = {convolution.stage(signature.machine.target.features())}};
    plan::DistinctStages distinct(schedule);
    distinct.loops.front().for_each_amount(
        [&](plan::Amount& amount) { amount.changes = seed % 2 == 1 && random.percent(50); });

    std::vector<float> result(right.size());
    std::vector<runtime::Compilation> unreported;
    runtime::compile(signature, schedule, distinct, {}, false, unreported)
        .run(std::array<void*, 3>{image.data(), filters.data(), result.data()}.data());
    ASSERT_EQ(result, right) << "seed " << seed << " on " << setting.name;
  }
}

}  // namespace
}  // namespace shapejit::test
