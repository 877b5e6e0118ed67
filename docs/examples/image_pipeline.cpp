// Checks image_pipeline.hpp against its plain loop.
#include "image_pipeline.hpp"

#include <iostream>
#include <random>

namespace sj = shapejit;

int main() {
  image_pipeline::Image image{120, 170, std::vector<std::uint8_t>(std::size_t{120} * 170 * 3)};
  std::mt19937 engine(1);
  for (std::uint8_t& value : image.pixels) value = engine() % 256;
  const image_pipeline::Calibration calibration{
      {1.6F, -0.4F, -0.2F, -0.3F, 1.5F, -0.2F, 0.1F, -0.6F, 1.5F}, {124, 116, 104}, {58, 57, 59}};

  std::vector<float> planes(image.pixels.size() / 4);
  std::vector<float> expected = planes;
  preprocess(image, calibration, planes);
  preprocess_plainly(image, calibration, expected);

  const auto error = (sj::View(planes) - sj::View(expected)).abs().amax().item<float>();
  std::cout << sj::View(planes, {3, 60, 85}) << "\ndiffers from the plain loop by " << error << '\n';
  return error < 1e-5F ? 0 : 1;
}
