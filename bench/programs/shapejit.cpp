#include <shapejit/shapejit.h>
#include <shapejit/function.hpp>
#include <shapejit/packed.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numbers>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/matmul.hpp"
#include "harness/program.hpp"
#include "programs/functions.hpp"
#include "programs/new_functions.hpp"
#include "programs/seed_loops.hpp"
#include "programs/tensor_field.hpp"
#include "programs/verify_each.hpp"

namespace shapejit::bench {
namespace {

constexpr const char* kProduct = "(a, b) -> a @ b";

/// Runs `text` through a Kernel. The last of the operands is the output.
Method kernel_method(std::string name, const std::string& text, const std::vector<View>& operands,
                     std::function<void()> verify) {
  const std::vector<Input> inputs(operands.begin(), operands.end() - 1);
  const std::array outputs{Output(operands.back())};
  const Kernel kernel = Function::parse(text).specialize(inputs, outputs);
  std::vector<void*> data;
  for (const View& operand : operands) data.push_back(operand.data());
  return make_method(std::move(name), [=] { kernel.run(data); }, std::move(verify));
}

View view_of(const Matmul& problem, const Matrices& matrices) {
  return {matrices.data,
          problem.dtype,
          {problem.batch, matrices.rows, matrices.columns},
          {matrices.batch_stride(), matrices.row_stride(), matrices.column_stride()}};
}

Method matmul_method(const Matmul& problem) {
  const std::vector operands{view_of(problem, problem.a), view_of(problem, problem.b),
                             view_of(problem, problem.c)};
  return kernel_method("kernel", kProduct, operands, problem.verify);
}

/// The plain product, the same with B packed beforehand, and the packing itself.
Methods packed_methods(const Matmul& problem) {
  const View a = view_of(problem, problem.a);
  const View b = view_of(problem, problem.b);
  const View c = view_of(problem, problem.c);
  const auto packed = std::make_shared<Packed>(pack(b));
  const Kernel kernel = Function::parse(kProduct).specialize({a, *packed}, {c});
  const auto multiply = [=] { kernel(a.data(), packed->data(), c.data()); };
  const auto verify_packing = [=] {
    multiply();
    problem.verify();
  };
  return {matmul_method(problem), make_method("packed", multiply, problem.verify),
          make_method("pack", [=] { *packed = pack(b); }, verify_packing)};
}

/// The plain product, and the same with a bias and an activation, all writing the same memory.
Methods epilogue_methods(const Matmul& problem, Arena& arena) {
  if (problem.dtype != DType::kF32 || problem.padding != 0) return {};
  const auto* bias = reinterpret_cast<const float*>(arena.input(DType::kF32, problem.n));
  const auto* out = problem.c.at<const float>(0);
  const std::int64_t count = problem.batch * problem.m * problem.n;

  const Method plain = matmul_method(problem);
  plain.repeat(1);
  plain.verify();
  const auto product = std::make_shared<const std::vector<float>>(out, out + count);

  const auto activated = [&](const std::string& name, double (*activation)(double)) {
    const auto verify = [=, n = problem.n] {
      verify_each(out, count, 1e-4, [&](std::int64_t i) { return activation((*product)[i] + bias[i % n]); });
    };
    const std::vector operands{view_of(problem, problem.a), view_of(problem, problem.b),
                               View(bias, {problem.n}), view_of(problem, problem.c)};
    return kernel_method(name, "(x, w, b) -> " + name + "(x @ w + b)", operands, verify);
  };
  return {plain, activated("relu", [](double x) { return std::max(x, 0.0); }),
          activated("gelu", [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; })};
}

/// The job is: "seed", the case's name, its function, then its inputs as in functions.hpp.
Method seed_method(const Job& job, Arena& arena) {
  const SeedCase seed = make_seed_case(job.at(1), arena);
  std::vector<View> operands;
  for (std::size_t i = 3; i < job.size(); ++i) {
    const View layout = parse_tensor(job[i]).layout;
    operands.emplace_back(i == 3 ? seed.a : seed.b, layout.shape(), layout.strides());
  }
  const std::vector<Input> inputs(operands.begin(), operands.end());
  const Dims shape = Function::parse(job.at(2)).infer(inputs).at(0).shape();
  operands.emplace_back(seed.out, shape);

  auto* expected = reinterpret_cast<float*>(arena.reserve(seed.out_count * size_of(DType::kF32)));
  const auto verify = [=] {
    seed.loop(seed.a, seed.b, expected);
    verify_each(seed.out, seed.out_count, 0, [&](std::int64_t i) { return expected[i]; });
  };
  return kernel_method("kernel", job[2], operands, verify);
}

Method multiply_method(std::int64_t count, Arena& arena) {
  const auto* a = reinterpret_cast<const float*>(arena.input(DType::kF32, count));
  const auto* b = reinterpret_cast<const float*>(arena.input(DType::kF32, count));
  auto* out = reinterpret_cast<float*>(arena.output(DType::kF32, count));
  const auto verify = [=] { verify_each(out, count, 0, [&](std::int64_t i) { return a[i] * b[i]; }); };
  return kernel_method("kernel", "(a, b) -> a * b", {View(a, {count}), View(b, {count}), View(out, {count})},
                       verify);
}

void require(int status) {
  if (status != 0) throw std::runtime_error(sj_last_error());
}

std::shared_ptr<sj_function> parse_product() {
  sj_function* function = nullptr;
  require(sj_parse(kProduct, &function));
  return {function, sj_function_release};
}

/// One row-major f32 product, as the C interface takes it.
class CTensors {
 public:
  explicit CTensors(const Matmul& problem)
      : shapes_{{{problem.m, problem.k}, {problem.k, problem.n}, {problem.m, problem.n}}},
        tensors_{matrix(problem.a, shapes_[0]), matrix(problem.b, shapes_[1]),
                 matrix(problem.c, shapes_[2])} {}
  CTensors(const CTensors&) = delete;
  CTensors& operator=(const CTensors&) = delete;
  ~CTensors() = default;

  void call(const sj_function* function) const {
    require(sj_call(function, tensors_.data(), 2, &tensors_[2], 1));
  }

  std::shared_ptr<sj_kernel> specialize(const sj_function* function) const {
    sj_kernel* kernel = nullptr;
    require(sj_specialize(function, tensors_.data(), 2, &tensors_[2], 1, &kernel));
    return {kernel, sj_kernel_release};
  }

 private:
  using Shape = std::array<std::int64_t, 2>;

  static sj_tensor matrix(const Matrices& matrices, Shape& shape) {
    return {matrices.data, {SJ_DEVICE_CPU, 0}, 2, {SJ_FLOAT, 32, 1}, shape.data(), nullptr, 0};
  }

  std::array<Shape, 3> shapes_;
  std::array<sj_tensor, 3> tensors_;
};

Methods call_methods(const Matmul& problem) {
  const auto function = parse_product();
  const auto tensors = std::make_shared<const CTensors>(problem);
  const auto kernel = tensors->specialize(function.get());
  const std::array<void*, 3> data{problem.a.data, problem.b.data, problem.c.data};
  return {make_method(
              "handle", [=] { sj_run(kernel.get(), data.data()); }, problem.verify),
          make_method("lookup", [=] { tensors->call(function.get()); }, problem.verify)};
}

Method first_result_method(Arena& arena) {
  return on_new_shapes("first-result", arena, [function = parse_product()](const Matmul& problem) {
    CTensors(problem).call(function.get());
  });
}

}  // namespace

std::string describe_library() {
  return std::string(SHAPEJIT_BENCH_VERSION " (") + sj_instruction_set() + ")";
}

Methods prepare(const Job& job, Arena& arena) {
  const std::string& kind = job.at(0);
  if (kind == "matmul") return {matmul_method(make_matmul(parse_matmul(job), arena))};
  if (kind == "packed") return packed_methods(make_matmul(parse_matmul(job), arena));
  if (kind == "epilogue") return epilogue_methods(make_matmul(parse_matmul(job), arena), arena);
  if (kind == "call") return call_methods(make_matmul(parse_matmul(job), arena));
  if (kind == "seed") return {seed_method(job, arena)};
  if (kind == "function") return {placed_function(job, arena)};
  if (kind == "recorded-function") return {standalone_function(job, arena, Results::kRecord)};
  if (kind == "compared-function") return {standalone_function(job, arena, Results::kCompare)};
  if (kind == "multiply") return {multiply_method(std::stoll(job.at(1)), arena)};
  if (kind == "new-shapes") return {first_result_method(arena)};
  if (kind == "new-functions") return compile_methods(ten_operators(), arena);
  if (kind == "long-functions") return compile_methods(long_chain(std::stoi(job.at(1))), arena);
  return {};
}

}  // namespace shapejit::bench
