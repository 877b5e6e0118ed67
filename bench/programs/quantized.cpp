// Products with quantized weights, and of integers. They are kept out of shapejit.cpp, which must also
// compile against commits that lack them. A call of any method is a pass over every copy of the weight.

#include <shapejit/shapejit.hpp>

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "cli/operands.hpp"
#include "harness/elements.hpp"
#include "harness/matmul.hpp"
#include "harness/program.hpp"
#include "harness/quantized.hpp"

namespace shapejit::bench {
namespace {

constexpr const char* kLinear = "(x, w) -> linear(x, w)";
constexpr const char* kIntegerProduct = "(a, b) -> mm(a, b, i32)";

/// Runs one Kernel on each of `copies` weights, which `make_weight` gives as a Packed or a View.
template <class MakeWeight>
Method pass_method(std::string name, const char* text, const View& x, const View& y, std::int64_t copies,
                   MakeWeight make_weight, std::function<void()> verify) {
  std::vector<decltype(make_weight())> weights;
  for (std::int64_t copy = 0; copy < copies; ++copy) weights.push_back(make_weight());
  const Kernel kernel = Function::parse(text).specialize({x, weights.at(0)}, {y});
  const auto pass = [=] {
    for (const auto& weight : weights) kernel(x.data(), weight.data(), y.data());
  };
  return make_method(std::move(name), pass, std::move(verify));
}

Method quantized_method(const QuantizedMatmul& problem, const char* activations, double tolerance) {
  const View x(problem.x, {problem.m, problem.k});
  const View blocks(problem.w, {problem.n, problem.row_bytes()});
  const View y(problem.y, {problem.m, problem.n});
  const auto packed = [&] { return pack_quantized(blocks, problem.format.name, activations); };
  return pass_method(activations, kLinear, x, y, problem.copies, packed, [=] { problem.verify(tolerance); });
}

/// The same product with x, w and y in f16.
Method f16_method(const QuantizedMatmul& problem, std::int64_t copies, Arena& arena) {
  const auto [m, n, k] = std::tuple(problem.m, problem.n, problem.k);
  const View x(arena.reserve(m * k * size_of(DType::kF16)), DType::kF16, {m, k});
  const Tensor w(DType::kF16, {n, k});
  const View y(arena.output(DType::kF16, m * n), DType::kF16, {m, n});
  x.copy_(View(problem.x, {m, k}));
  for (std::int64_t row = 0; row < n; ++row) {
    const std::vector<double> values = problem.dequantized_row(row);
    w.select(0, row).copy_(View(values, {k}));
  }
  const auto verify = [=] {
    View(problem.y, y.shape()).copy_(y);
    problem.verify(kF16Tolerance);
  };
  return pass_method("f16", kLinear, x, y, copies, [&] { return pack(w, -1); }, verify);
}

/// A row-major matrix times `x`, modulo 2^64.
template <class T>
std::vector<std::uint64_t> times_wrapping(const View& matrix, const std::vector<std::uint64_t>& x) {
  const auto* element = static_cast<const T*>(matrix.data());
  std::vector<std::uint64_t> y(matrix.shape()[0]);
  for (std::uint64_t& sum : y) {
    for (const std::uint64_t factor : x) sum += static_cast<std::uint64_t>(*element++) * factor;
  }
  return y;
}

/// Freivalds' check, C x = A (B x), is exact in integers.
void verify_integer_product(const View& a, const View& b, const View& c) {
  std::vector<std::uint64_t> x(b.shape()[1]);
  RandomValues random(b.shape()[1]);
  for (std::uint64_t& factor : x) factor = random.bits();
  const auto times_a = a.dtype() == DType::kU8 ? times_wrapping<std::uint8_t> : times_wrapping<std::int8_t>;
  if (times_wrapping<std::int32_t>(c, x) != times_a(a, times_wrapping<std::int8_t>(b, x))) {
    throw std::runtime_error("wrong answer");
  }
}

/// The job is: "integer"; whether b is "constant" or "input"; a, as in "u8[m,k]"; b; and the copies of b.
Method integer_method(const Job& job, Arena& arena) {
  const auto random_matrix = [&](const std::string& spelling) {
    const View layout = cli::parse_layout(spelling);
    return View(arena.random_bytes(layout.numel() * size_of(layout.dtype())), layout.dtype(), layout.shape());
  };
  const View a = random_matrix(job.at(2));
  const View b = random_matrix(job.at(3));
  const std::int64_t copies = std::stoll(job.at(4));
  const View c(arena.output(DType::kI32, a.shape()[0] * b.shape()[1]), DType::kI32,
               {a.shape()[0], b.shape()[1]});
  const auto verify = [=] { verify_integer_product(a, b, c); };
  if (job[1] == "constant")
    return pass_method("packed", kIntegerProduct, a, c, copies, [&] { return pack(b); }, verify);
  return pass_method("kernel", kIntegerProduct, a, c, copies, [&] { return b.clone(); }, verify);
}

/// For the dense f32 job on which the driver starts the pool, before it pins the threads.
Method warm_up_method(const Matmul& problem) {
  const auto view = [&](const Matrices& matrices) {
    return View(matrices.at<float>(0), {problem.batch, matrices.rows, matrices.columns});
  };
  return pass_method(
      "kernel", "(a, b) -> a @ b", view(problem.a), view(problem.c), 1, [&] { return view(problem.b); },
      problem.verify);
}

}  // namespace

std::string describe_library() { return "shapejit"; }

Methods prepare(const Job& job, Arena& arena) {
  const std::string& kind = job.at(0);
  if (kind == "quantized") return {quantized_method(QuantizedMatmul(job, arena), "i8", kI8Tolerance)};
  if (kind == "weight-only") {  // Its last field is the copies of the f16 weight.
    const QuantizedMatmul problem(job, arena);
    return {quantized_method(problem, "f32", kF32Tolerance),
            f16_method(problem, std::stoll(job.at(6)), arena)};
  }
  if (kind == "integer") return {integer_method(job, arena)};
  if (kind == "matmul") return {warm_up_method(make_matmul(parse_matmul(job), arena))};
  return {};
}

}  // namespace shapejit::bench
