#include "harness/matmul.hpp"

#include <cmath>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "harness/elements.hpp"

namespace shapejit::bench {
namespace {

using Vector = std::vector<double>;

/// One matrix of the batch times `x`, in double.
Vector times_vector(DType dtype, const Matrices& matrices, std::int64_t index, const Vector& x) {
  Vector y(matrices.rows);
  with_element_type(dtype, [&]<class T>(T) {
    const auto add = [&](std::int64_t i, std::int64_t j) {
      y[i] += static_cast<double>(*matrices.at<T>(index, i, j)) * x[j];
    };
    if (matrices.transposed) {
      for (std::int64_t j = 0; j < matrices.columns; ++j) {
        for (std::int64_t i = 0; i < matrices.rows; ++i) add(i, j);
      }
    } else {
      for (std::int64_t i = 0; i < matrices.rows; ++i) {
        for (std::int64_t j = 0; j < matrices.columns; ++j) add(i, j);
      }
    }
  });
  return y;
}

/// How far rounding can move an element of C x: several times the sum of n independent errors, each from k
/// additions and one store. A single wrong element of C moves it by about 1.
double tolerance(const MatmulShape& shape) {
  const double addition = shape.dtype == DType::kF64 ? 0x1p-45 : 0x1p-21;
  const double store = shape.dtype == DType::kBF16 ? 0x1p-7 : 0;
  const double element = addition * (std::sqrt(static_cast<double>(shape.k)) + 4) + store;
  return element * (2 * std::sqrt(static_cast<double>(shape.n)) + 4);
}

/// Freivalds' check, C x = A (B x) for a vector of random signs, reads every element in quadratic time.
std::function<void()> product_check(const Matmul& problem) {
  Vector signs(problem.n);
  RandomValues random(problem.n);
  for (double& sign : signs) sign = std::copysign(1.0, random());

  auto expected = std::make_shared<std::vector<Vector>>();
  for (std::int64_t index = 0; index < problem.batch; ++index) {
    const Vector bx = times_vector(problem.dtype, problem.b, index, signs);
    expected->push_back(times_vector(problem.dtype, problem.a, index, bx));
  }
  return [problem, signs, expected] {
    const double allowed = tolerance(problem);
    for (std::int64_t index = 0; index < problem.batch; ++index) {
      const Vector actual = times_vector(problem.dtype, problem.c, index, signs);
      for (std::int64_t row = 0; row < problem.m; ++row) {
        if (std::abs(actual[row] - (*expected)[index][row]) <= allowed) continue;
        throw std::runtime_error("wrong answer in row " + std::to_string(row) + " of matrix " +
                                 std::to_string(index));
      }
    }
  };
}

DType parse_dtype(const std::string& name) {
  for (const DType dtype : {DType::kF32, DType::kF64, DType::kBF16}) {
    if (name == name_of(dtype)) return dtype;
  }
  throw std::invalid_argument("a matmul's dtype is f32, f64 or bf16, not " + name);
}

/// Visits every shape with extents from 2 to 63 once, in a scattered order.
MatmulShape next_new_shape() {
  constexpr std::int64_t kExtents = 62;
  constexpr std::int64_t kShapes = kExtents * kExtents * kExtents;
  constexpr std::int64_t kStep = 147'299;  // Coprime with kShapes, and near its golden section.
  static std::int64_t visited = 0;
  if (++visited > kShapes) throw std::length_error("no new shape is left");
  const std::int64_t code = visited * kStep % kShapes;
  return {.m = 2 + code % kExtents, .n = 2 + code / kExtents % kExtents, .k = 2 + code / kExtents / kExtents};
}

}  // namespace

MatmulShape parse_matmul(const Job& job) {
  if (job.size() != 8 || job[6].size() != 2) {
    throw std::invalid_argument("a matmul is: dtype batch m n k nn|nt|tn|tt padding");
  }
  return {.dtype = parse_dtype(job[1]),
          .batch = std::stoll(job[2]),
          .m = std::stoll(job[3]),
          .n = std::stoll(job[4]),
          .k = std::stoll(job[5]),
          .transposed_a = job[6][0] == 't',
          .transposed_b = job[6][1] == 't',
          .padding = std::stoll(job[7])};
}

Matmul make_matmul(const MatmulShape& shape, Arena& arena) {
  const auto lay_out = [&](std::int64_t rows, std::int64_t columns, bool transposed) {
    return Matrices{nullptr, rows, columns, (transposed ? rows : columns) + shape.padding, transposed};
  };
  Matmul problem{shape, lay_out(shape.m, shape.k, shape.transposed_a),
                 lay_out(shape.k, shape.n, shape.transposed_b), lay_out(shape.m, shape.n, false), nullptr};
  const double b_bound = 3 / std::sqrt(static_cast<double>(shape.k));
  problem.a.data = arena.input(shape.dtype, shape.batch * problem.a.batch_stride());
  problem.b.data = arena.input(shape.dtype, shape.batch * problem.b.batch_stride(), b_bound);
  problem.c.data = arena.output(shape.dtype, shape.batch * problem.c.batch_stride());
  problem.verify = product_check(problem);
  return problem;
}

Method on_new_shapes(std::string name, Arena& arena, const std::function<void(const Matmul&)>& timed,
                     const std::function<void(const Matmul&)>& untimed) {
  const auto problem = std::make_shared<Matmul>();
  const auto finish = [problem, untimed] {
    if (untimed) untimed(*problem);
    problem->verify();
  };
  Method method = make_method(std::move(name), [problem, timed] { timed(*problem); }, finish);
  method.advance = [problem, &arena] {
    arena.reset();
    *problem = make_matmul(next_new_shape(), arena);
    arena.poison_outputs();
  };
  return method;
}

}  // namespace shapejit::bench
