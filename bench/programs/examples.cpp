// The manual's examples, beside the plain loop or the Eigen code that each of them has.
#include <algorithm>
#include <cstddef>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>

#include "harness/program.hpp"
#include "image_pipeline.hpp"
#include "kalman_filter.hpp"

namespace shapejit::bench {
namespace {

template <class Storage>
void require_close(const Storage& actual, const Storage& expected) {
  const auto error = (View(actual) - View(expected)).abs().amax().item<float>();
  if (!(error < 1e-4F)) throw std::runtime_error("the two differ by " + std::to_string(error));
}

Methods image_methods(std::size_t height, std::size_t width) {
  using image_pipeline::Calibration, image_pipeline::Image;
  using image_pipeline::preprocess, image_pipeline::preprocess_plainly;
  struct Work {
    Image image;
    Calibration calibration{
        {1.6F, -0.4F, -0.2F, -0.3F, 1.5F, -0.2F, 0.1F, -0.6F, 1.5F}, {124, 116, 104}, {58, 57, 59}};
    std::vector<float> planes = std::vector<float>(image.pixels.size() / 4);
  };
  const auto work =
      std::make_shared<Work>(Work{{height, width, std::vector<std::uint8_t>(height * width * 3)}});
  std::ranges::generate(work->image.pixels, std::mt19937(1));
  // Each method is judged by the other.
  const auto method = [work](const char* name, auto run, auto other) {
    return make_method(
        name, [=] { run(work->image, work->calibration, work->planes); },
        [=] {
          std::vector<float> expected(work->planes.size());
          other(work->image, work->calibration, expected);
          require_close(work->planes, expected);
          std::ranges::fill(work->planes, 0);
        });
  };
  return {method("shapejit", preprocess, preprocess_plainly),
          method("plain", preprocess_plainly, preprocess)};
}

Methods kalman_methods(std::size_t count) {
  using kalman_filter::Measurements, kalman_filter::Model, kalman_filter::Tracks;
  using kalman_filter::step, kalman_filter::step_in_eigen;
  struct Work {
    Measurements measurements;
    Tracks tracks;
    Tracks expected = tracks;
    Model model = kalman_filter::constant_velocity(0.1F);
  };
  const auto work = std::make_shared<Work>(
      Work{Measurements(count), {{count, Eigen::Vector4f::Zero()}, {count, Eigen::Matrix4f::Identity()}}});
  std::ranges::generate(work->measurements, [] { return Eigen::Vector2f::Random(); });
  // With correlated noise and a sensor at an angle, no element settles at zero or among the subnormals.
  work->model.process_noise.array() += 0.002F;
  work->model.observation += 0.2F * Eigen::Matrix<float, 2, 4>::Random();
  const auto method = [work](const char* name, auto run, auto other) {
    return make_method(
        name, [=] { run(work->model, work->measurements, work->tracks); },
        [=] {
          other(work->model, work->measurements, work->expected);
          require_close(work->tracks.states, work->expected.states);
          require_close(work->tracks.covariances, work->expected.covariances);
        });
  };
  return {method("shapejit", step, step_in_eigen), method("plain", step_in_eigen, step)};
}

}  // namespace

std::string describe_library() { return SHAPEJIT_BENCH_COMPILER; }

/// The job is "image", a height and a width, or "kalman" and a number of tracks.
Methods prepare(const Job& job, Arena& /*arena*/) {
  if (job.at(0) == "image") return image_methods(std::stoul(job.at(1)), std::stoul(job.at(2)));
  return job.at(0) == "kalman" ? kalman_methods(std::stoul(job.at(1))) : Methods();
}

}  // namespace shapejit::bench
