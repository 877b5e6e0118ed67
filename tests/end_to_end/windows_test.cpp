// Convolutions and poolings.
#include <gmock/gmock.h>
#include <shapejit/shapejit.hpp>

#include <cmath>
#include <string>
#include <vector>

#include "calls/families/windows.hpp"
#include "calls/random_call.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

void expect_random_calls_to_pass(Family family, int count) {
  const std::vector<Setting> settings = all_settings();
  for (int seed = 0; seed < case_count(count); ++seed) {
    Random random(seed);
    ASSERT_TRUE(passes(random_call(random, family), {settings[seed % settings.size()]})) << "seed " << seed;
  }
}

TEST(Windows, RandomConvolutionsMatchTheReference) { expect_random_calls_to_pass(write_convolution, 700); }

TEST(Windows, RandomPoolingsMatchTheReference) { expect_random_calls_to_pass(write_pooling, 500); }

Array f32_array(const Shape& shape, const std::vector<Real>& values) {
  return array_of(DType::kF32, shape, values);
}

Array f32_ones(const Shape& shape) { return filled(DType::kF32, shape, 1); }

TEST(Windows, PaddingMayBeAlmostAsLongAsTheFilter) {
  std::vector<Real> overlaps;
  for (int i = 1; i <= 38; ++i) overlaps.push_back(std::min(i, 39 - i));
  EXPECT_TRUE(gives("conv1d($0, $1, padding=18)", {f32_ones({1, 1, 20}), f32_ones({1, 1, 19})},
                    f32_array({1, 1, 38}, overlaps)));
}

TEST(Windows, SamePutsTheOddPaddingAtTheEnd) {
  EXPECT_TRUE(gives("conv2d($0, $1, padding='same', dilation=[1, 2])",
                    {f32_ones({1, 1, 3, 4}), f32_ones({1, 1, 2, 3})},
                    f32_array({1, 1, 3, 4}, {4, 4, 4, 4, 4, 4, 4, 4, 2, 2, 2, 2})));
}

TEST(Windows, AFilterMayHaveOverAThousandTaps) {
  Random random(1);
  for (const std::int64_t padding : {0, 512}) {
    Case c;
    const Case::Id signal = c.input(random_array(random, DType::kF32, {1, 1, 1100}, Values::kSmallWhole));
    const Case::Id filters = c.input(random_array(random, DType::kF32, {1, 1, 1025}, Values::kSmallWhole));
    c.output(add_convolution(c, signal, filters, {{.taps = 1025, .before = padding, .after = padding}}));
    EXPECT_TRUE(passes(c, instruction_sets()));
  }
}

TEST(Windows, CeilModeAddsNoWindowThatStartsInThePadding) {
  EXPECT_TRUE(gives("max_pool1d($0, 2, 2, 1, ceil_mode=True)", {f32_array({1, 3}, {-1, -2, -3})},
                    f32_array({1, 2}, {-1, -2})));
}

TEST(Windows, AMeanCountsPaddingButNotWhatLiesBeyondIt) {
  EXPECT_TRUE(gives("avg_pool1d($0, 3, 2, 1, ceil_mode=True)", {filled(DType::kF32, {1, 4}, 6)},
                    f32_array({1, 3}, {4, 6, 3})));
}

struct ConvolutionLayer {
  Shape images;
  Shape filters;
  Slide slide;  // along each dimension
  std::int64_t groups = 1;
};

// Enough to reach each kind of tile.
const ConvolutionLayer kConvolutionLayers[] = {
    {{2, 12, 9, 10}, {96, 12, 3, 3}, {.taps = 3, .before = 1, .after = 1}},
    {{1, 3, 30, 37}, {10, 3, 5, 5}, {.taps = 5, .stride = 2, .before = 2, .after = 2}},
    {{2, 40, 19, 21}, {40, 1, 3, 3}, {.taps = 3, .before = 1, .after = 1}, 40},
    {{1, 32, 9, 18}, {32, 4, 3, 3}, {.taps = 3, .dilation = 2, .before = 2, .after = 2}, 8},
    {{1, 300, 23}, {33, 300, 3}, {.taps = 3, .before = 1, .after = 1}},
    {{1, 5, 4, 5, 17}, {17, 5, 3, 3, 3}, {.taps = 3, .before = 1, .after = 1}},
};

// A layer's operands in a Case, with the convolution as its last step.
struct LayerCall {
  LayerCall(const ConvolutionLayer& layer, const Array& image_values, const Array& filter_values,
            bool has_channels_last)
      : images(c.input(image_values, has_channels_last ? channels_last_layout(layer.images)
                                                       : Layout{row_major_strides(layer.images)})),
        filters(c.input(filter_values)),
        sums(add_convolution(c, images, filters, Slides(layer.images.size() - 2, layer.slide),
                             layer.groups)) {}

  Case c;
  Case::Id images;
  Case::Id filters;
  Case::Id sums;
};

// With values whose sums show their order.
std::vector<LayerCall> calls_with_rounding(const ConvolutionLayer& layer) {
  Random random(1);
  const Array images = random_array(random, DType::kF32, layer.images, Values::kOrdinary);
  const Array filters = random_array(random, DType::kF32, layer.filters, Values::kOrdinary);
  return {{layer, images, filters, false}, {layer, images, filters, true}};
}

std::vector<Setting> compiling_settings() {
  std::vector<Setting> settings = all_settings();
  if (instruction_sets().size() > 1)
    std::erase_if(settings, [](const Setting& setting) { return setting.isa() == x86::Isa::kNone; });
  return settings;
}

// Padding that was multiplied would make a NaN of each result at the edge.
TEST(Windows, PaddingIsLeftOutOfTheSum) {
  for (const ConvolutionLayer& layer : kConvolutionLayers) {
    for (const bool has_channels_last : {false, true}) {
      Array filters = f32_ones(layer.filters);
      const std::size_t length = filters.elements.size() / layer.filters[0];
      for (std::size_t first = 0; first < filters.elements.size(); first += length)
        filters.elements[first + (first / length % 2) * (length - 1)].value = HUGE_VALL;
      LayerCall call(layer, f32_ones(layer.images), filters, has_channels_last);
      Array expected = call.c.array(call.sums);
      for (Number& sum : expected.elements) sum.error = 0;
      ASSERT_TRUE(std::isfinite(expected.elements.front().value));
      call.c.output(call.sums);
      call.c.expect(0, expected);
      EXPECT_TRUE(passes(call.c, compiling_settings()));
      call.c.pack_filters(call.filters, layer.groups);
      EXPECT_TRUE(passes(call.c, compiling_settings()));
    }
  }
}

TEST(Windows, NoBitDependsOnTheThreadsOrOnWhichSizesChange) {
  for (const ConvolutionLayer& layer : kConvolutionLayers) {
    for (LayerCall& call : calls_with_rounding(layer)) {
      call.c.output(call.sums);
      expect_same_bits_on_any_thread_count(call.c);
      expect_general_bits_to_be_exact_bits(call.c);
    }
  }
}

TEST(Windows, NoBitOfAMeanDependsOnTheThreads) {
  Random random(1);
  const Array values = random_array(random, DType::kF32, {2, 35, 40, 41}, Values::kOrdinary);
  const Array means =
      window_means(values, Slides(2, {.taps = 3, .stride = 2, .before = 1, .after = 1}), false);
  for (const Layout& layout : {Layout{row_major_strides(values.shape)}, channels_last_layout(values.shape)}) {
    Case c;
    c.output(c.define("avg_pool2d($0, 3, 2, 1, count_include_pad=False)", {c.input(values, layout)}, means));
    expect_same_bits_on_any_thread_count(c);
  }
}

// Each is a way to get the same sums as the first result.
std::vector<Case> variants_of(const LayerCall& call, std::int64_t groups) {
  const Array& sums = call.c.array(call.sums);
  std::vector<Case> variants(4, call.c);
  variants[0].pack_filters(call.filters, groups);
  variants[0].output(call.sums);

  variants[1].output(call.sums, sums.dtype, channels_last_layout(sums.shape));

  const Case::Id residual =
      variants[2].input(filled(sums.dtype, sums.shape, 0.5), channels_last_layout(sums.shape));
  variants[2].output(call.sums);
  variants[2].output(variants[2].define("gelu($0 + $1)", {call.sums, residual}, sums));

  const Case::Id twos = variants[3].input(filled(sums.dtype, sums.shape, 2));
  variants[3].output(variants[3].define("to($0 * $1, f64) / $1", {call.sums, twos}, cast(sums, DType::kF64)));
  return variants;
}

TEST(Windows, NoBitDependsOnPackingOnAnEpilogueOrOnAnotherResult) {
  for (const ConvolutionLayer& layer : kConvolutionLayers) {
    for (LayerCall& call : calls_with_rounding(layer)) {
      const std::vector<Case> variants = variants_of(call, layer.groups);
      call.c.output(call.sums);
      for (const Setting& setting : compiling_settings()) {
        const ScopedSetting scope(setting);
        const Array alone = outputs_of(call.c).front();
        for (const Case& variant : variants) {
          EXPECT_TRUE(matches(cast(outputs_of(variant).front(), DType::kF32), alone))
              << setting.name << ": " << variant.description();
        }
      }
    }
  }
}

TEST(Windows, ScratchDoesNotGrowWithTheImage) {
  constexpr std::size_t kMostBytes = 1 << 20;  // an image below has 64 times as many, or more
  for (const char* text :
       {"(x, w) -> conv2d(x, w, padding=1)", "(x, w) -> conv2d(x, w[:, :1], None, 2, 1, 1, 64)",
        "(x, w) -> max_pool2d(x, 3, 2, 1)", "(x, w) -> avg_pool2d(x, 3, 2, 1)"}) {
    for (const DType dtype : {DType::kF32, DType::kBF16}) {
      for (const std::int64_t side : {1024, 4096}) {
        const View filters(nullptr, dtype, {64, 64, 3, 3});
        for (const View& images : {View(nullptr, dtype, {1, 64, side, side}),
                                   View(nullptr, dtype, {1, side, side, 64}).permute({0, 3, 1, 2})}) {
          const Function function = Function::parse(text);
          const Kernel kernel =
              function.specialize({images, filters}, {function.infer({images, filters}).front()});
          EXPECT_LE(kernel.workspace_bytes(), kMostBytes) << kernel.explain().substr(0, 600);
        }
      }
    }
  }
}

}  // namespace
}  // namespace shapejit::test
