// A step of the heat equation on hexahedral spectral elements, in f64: u - dt * inverse_mass * (K u).
// The stiffness operator K is never formed. It is a derivative along each of an element's three axes, a
// weight at each point, and the transposed derivatives: batches of 8x8 matmuls, with the rest fused in.
#include <shapejit/shapejit.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <vector>

namespace sj = shapejit;

namespace {

constexpr std::int64_t kElements = 50;
constexpr std::int64_t kNodes = 8;  // along each axis of an element
constexpr std::int64_t kPoints = kElements * kNodes * kNodes * kNodes;
constexpr double kTimeStep = 1e-3;

using Numbers = std::vector<double>;

struct Mesh {
  Numbers derivative;    // [node, node]
  Numbers weights[3];    // for each axis, [element, z, y, x]
  Numbers inverse_mass;  // [element, z, y, x]
};

void step(const Mesh& mesh, Numbers& u) {
  static const sj::Function update = sj::fuse([](sj::Expr u, sj::Expr d, sj::Expr wx, sj::Expr wy,
                                                 sj::Expr wz, sj::Expr inverse_mass, sj::ScalarExpr dt) {
    const auto swap_zy = [](const sj::Expr& field) { return field.transpose(1, 2); };
    const sj::Expr along_x = (wx * u.matmul(d.mT())).matmul(d);
    const sj::Expr along_y = d.mT().matmul(wy * d.matmul(u));
    const sj::Expr along_z = swap_zy(d.mT().matmul(swap_zy(wz) * d.matmul(swap_zy(u))));
    return u - dt * inverse_mass * (along_x + along_y + along_z);
  });
  const auto field = [](auto& numbers) { return sj::View(numbers, {kElements, kNodes, kNodes, kNodes}); };
  update.call({field(u), sj::View(mesh.derivative, {kNodes, kNodes}), field(mesh.weights[0]),
               field(mesh.weights[1]), field(mesh.weights[2]), field(mesh.inverse_mass), kTimeStep},
              {field(u)});
}

// The same in plain loops, as a check.
void step_plainly(const Mesh& mesh, Numbers& u) {
  Numbers stiffness(kPoints);
  std::int64_t stride = 1;
  for (const Numbers& weights : mesh.weights) {
    for (std::int64_t point = 0; point < kPoints; ++point) {
      const std::int64_t node = point / stride % kNodes;
      const std::int64_t line = point - node * stride;
      const double* derivative = &mesh.derivative[node * kNodes];
      double slope = 0;
      for (std::int64_t i = 0; i < kNodes; ++i) slope += derivative[i] * u[line + i * stride];
      for (std::int64_t i = 0; i < kNodes; ++i)
        stiffness[line + i * stride] += derivative[i] * weights[point] * slope;
    }
    stride *= kNodes;
  }
  for (std::int64_t point = 0; point < kPoints; ++point)
    u[point] -= kTimeStep * mesh.inverse_mass[point] * stiffness[point];
}

}  // namespace

int main() {
  std::mt19937 engine(1);
  const auto random = [&](std::int64_t count, double low, double high) {
    Numbers numbers(count);
    std::ranges::generate(numbers, [&] { return std::uniform_real_distribution(low, high)(engine); });
    return numbers;
  };
  const auto positive = [&] { return random(kPoints, 0.5, 1.5); };
  const Mesh mesh{random(kNodes * kNodes, -1, 1), {positive(), positive(), positive()}, positive()};

  Numbers u = random(kPoints, -1, 1);
  Numbers expected = u;
  for (int i = 0; i < 5; ++i) {
    step(mesh, u);
    step_plainly(mesh, expected);
  }
  const bool agree = (sj::View(u) - sj::View(expected)).abs().amax().item<double>() < 1e-13;
  std::cout << (agree ? "agrees with" : "differs from") << " plain loops\n";
  return agree ? 0 : 1;
}
