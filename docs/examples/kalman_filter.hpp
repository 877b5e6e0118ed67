// A step of many Kalman filters that share a model, in place on vectors of Eigen's matrices. Each tracks a
// position and a velocity in a plane.
#pragma once

#include <shapejit/shapejit.hpp>

#include <Eigen/Dense>

#include <cstddef>
#include <tuple>
#include <vector>

namespace kalman_filter {

namespace sj = shapejit;

struct Model {
  Eigen::Matrix4f transition;
  Eigen::Matrix4f process_noise;
  Eigen::Matrix<float, 2, 4> observation;
  Eigen::Matrix2f sensor_noise;
};

struct Tracks {
  std::vector<Eigen::Vector4f> states;
  std::vector<Eigen::Matrix4f> covariances;
};

using Measurements = std::vector<Eigen::Vector2f>;

// Of a batch of 2x2 matrices.
inline sj::Expr inverse(const sj::Expr& matrices) {
  const auto at = [&](int i, int j) { return matrices.slice(1, i, i + 1).slice(2, j, j + 1); };
  const sj::Expr adjugate =
      sj::cat({sj::cat({at(1, 1), -at(0, 1)}, 2), sj::cat({-at(1, 0), at(0, 0)}, 2)}, 1);
  return adjugate / (at(0, 0) * at(1, 1) - at(0, 1) * at(1, 0));
}

inline void step(const Model& model, const Measurements& measurements, Tracks& tracks) {
  static const sj::Function filter = sj::fuse([](auto x, auto p, auto z, auto f, auto q, auto h, auto r) {
    x = f.matmul(x.unsqueeze(-1));
    p = f.matmul(p).matmul(f.mT()) + q;
    const sj::Expr cross = p.matmul(h.mT());
    const sj::Expr gain = cross.matmul(inverse(h.matmul(cross) + r));
    x += gain.matmul(z.unsqueeze(-1) - h.matmul(x));
    return std::tuple(x.squeeze(-1), p - gain.matmul(cross.mT()));
  });
  const sj::View states(tracks.states);
  const sj::View covariances(tracks.covariances);
  filter.call({states, covariances, sj::View(measurements), sj::View(model.transition),
               sj::View(model.process_noise), sj::View(model.observation), sj::View(model.sensor_noise)},
              {states, covariances});
}

// The same in Eigen, one track at a time.
inline void step_in_eigen(const Model& model, const Measurements& measurements, Tracks& tracks) {
  const auto [f, q, h, r] = model;
  for (std::size_t i = 0; i < measurements.size(); ++i) {
    const Eigen::Vector4f x = f * tracks.states[i];
    const Eigen::Matrix4f p = f * tracks.covariances[i] * f.transpose() + q;
    const Eigen::Matrix<float, 4, 2> cross = p * h.transpose();
    const Eigen::Matrix<float, 4, 2> gain = cross * (h * cross + r).inverse();
    tracks.states[i] = x + gain * (measurements[i] - h * x);
    tracks.covariances[i] = p - gain * cross.transpose();
  }
}

// Constant velocity, of which only the position is measured.
inline Model constant_velocity(float interval) {
  Model model{Eigen::Matrix4f::Identity(), 0.01F * Eigen::Matrix4f::Identity(),
              Eigen::Matrix<float, 2, 4>::Identity(), 0.25F * Eigen::Matrix2f::Identity()};
  model.transition(0, 2) = model.transition(1, 3) = interval;
  return model;
}

}  // namespace kalman_filter
