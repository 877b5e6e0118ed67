// Checks kalman_filter.hpp against Eigen.
#include "kalman_filter.hpp"

#include <algorithm>
#include <iostream>

int main() {
  using namespace kalman_filter;
  constexpr std::size_t kTracks = 100;
  Model model = constant_velocity(0.1F);
  model.sensor_noise(0, 1) = model.sensor_noise(1, 0) = 0.1F;
  Tracks tracks{{kTracks, Eigen::Vector4f::Zero()}, {kTracks, Eigen::Matrix4f::Identity()}};
  Tracks expected = tracks;

  Measurements measurements(kTracks);
  for (int i = 0; i < 10; ++i) {
    std::ranges::generate(measurements, [] { return Eigen::Vector2f::Random(); });
    step(model, measurements, tracks);
    step_in_eigen(model, measurements, expected);
  }

  const auto distance = [](const sj::View& a, const sj::View& b) {
    return (a - b).abs().amax().item<float>();
  };
  const float error =
      std::max(distance(tracks.states, expected.states), distance(tracks.covariances, expected.covariances));
  std::cout << sj::View(tracks.covariances[0]) << "\ndiffers from Eigen by " << error << '\n';
  return error < 1e-5F ? 0 : 1;
}
