// Prepares an image for a network: from interleaved u8 RGB to normalized f32 planes of half the size.
#pragma once

#include <shapejit/shapejit.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace image_pipeline {

namespace sj = shapejit;

struct Image {
  std::size_t height;
  std::size_t width;
  std::vector<std::uint8_t> pixels;  // [y, x, channel]
};

struct Calibration {
  std::array<float, 9> colours;  // a matrix, with a row for each channel of the result
  std::array<float, 3> mean;
  std::array<float, 3> deviation;
};

inline void preprocess(const Image& image, const Calibration& calibration, std::vector<float>& planes) {
  static const sj::Function pipeline = sj::fuse([](auto blocks, auto colours, auto mean, auto deviation) {
    const sj::Expr small = blocks.to(sj::DType::kF32).mean({1, 3});
    return ((small.matmul(colours.mT()) - mean) / deviation).permute({2, 0, 1});
  });
  const std::size_t height = image.height / 2;
  const std::size_t width = image.width / 2;
  pipeline.call({sj::View(image.pixels, {height, 2, width, 2, 3}), sj::View(calibration.colours, {3, 3}),
                 sj::View(calibration.mean), sj::View(calibration.deviation)},
                {sj::View(planes, {3, height, width})});
}

// The same as a plain loop.
inline void preprocess_plainly(const Image& image, const Calibration& calibration,
                               std::vector<float>& planes) {
  const auto [colours, mean, deviation] = calibration;
  const std::size_t height = image.height / 2;
  const std::size_t width = image.width / 2;
  for (std::size_t y = 0; y < height; ++y) {
    const std::uint8_t* __restrict top = &image.pixels[2 * y * image.width * 3];
    const std::uint8_t* __restrict bottom = top + image.width * 3;
    float* __restrict row = &planes[y * width];
    for (std::size_t x = 0; x < width; ++x) {
      std::array<float, 3> small{};
      for (std::size_t c = 0, i = 6 * x; c < 3; ++c, ++i)
        small[c] = static_cast<float>(top[i] + top[i + 3] + bottom[i] + bottom[i + 3]) / 4;
      for (std::size_t c = 0; c < 3; ++c) {
        const float mixed =
            colours[3 * c] * small[0] + colours[3 * c + 1] * small[1] + colours[3 * c + 2] * small[2];
        row[c * height * width + x] = (mixed - mean[c]) / deviation[c];
      }
    }
  }
}

}  // namespace image_pipeline
