// Checks kalman_filter.hpp against Eigen.
#include "kalman_filter.hpp"

#include <algorithm>
#include <iostream>

namespace sj = shapejit;

int main() {
  constexpr std::size_t kTracks = 100;
  kalman_filter::Model model = kalman_filter::constant_velocity(0.1F);
  model.sensor_noise(0, 1) = model.sensor_noise(1, 0) = 0.1F;
  kalman_filter::Tracks tracks{{kTracks, Eigen::Vector4f::Zero()}, {kTracks, Eigen::Matrix4f::Identity()}};
  kalman_filter::Tracks expected = tracks;

  kalman_filter::Measurements measurements(kTracks);
  for (int i = 0; i < 10; ++i) {
    std::ranges::generate(measurements, [] { return Eigen::Vector2f::Random(); });
    step(model, measurements, tracks);
    step_in_eigen(model, measurements, expected);
  }

  const auto distance = [](const auto& a, const auto& b) {
    return (sj::View(a) - sj::View(b)).abs().amax().item<float>();
  };
  const float error =
      std::max(distance(tracks.states, expected.states), distance(tracks.covariances, expected.covariances));
  std::cout << sj::View(tracks.covariances[0]) << "\ndiffers from Eigen by " << error << '\n';
  return error < 1e-5F ? 0 : 1;
}
