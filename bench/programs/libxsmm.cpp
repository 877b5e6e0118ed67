#include <cstdint>
#include <stdexcept>
#include <string>

#include "harness/batch_loops.hpp"
#include "harness/matmul.hpp"
#include "harness/program.hpp"

// Last, since it changes feature macros that the standard headers must agree on.
#include <libxsmm.h>

namespace shapejit::bench {
namespace {

// A kernel transposes its first operand on the stack, and crashes if that takes several megabytes.
constexpr std::int64_t kMaxTransposedBytes = 1 << 20;
// Kernels do no cache blocking. Beyond this many multiplications they only waste the run's time.
constexpr std::int64_t kMaxMultiplications = std::int64_t{1} << 29;
// One register block of f32 on AVX-512, which keeps a panel of B in the cache while A passes by.
constexpr std::int64_t kPanelColumns = 64;

/// The kernel for `columns` columns of C. LIBXSMM is column-major, so it computes C' = B' A'.
libxsmm_gemmfunction dispatch(const Matmul& problem, std::int64_t columns) {
  const auto narrow = [](std::int64_t value) { return static_cast<libxsmm_blasint>(value); };
  const libxsmm_datatype type = problem.dtype == DType::kF64 ? LIBXSMM_DATATYPE_F64 : LIBXSMM_DATATYPE_F32;
  const libxsmm_gemm_shape shape = libxsmm_create_gemm_shape(
      narrow(columns), narrow(problem.m), narrow(problem.k), narrow(problem.b.leading_dimension),
      narrow(problem.a.leading_dimension), narrow(problem.c.leading_dimension), type, type, type, type);
  libxsmm_bitfield flags = LIBXSMM_GEMM_FLAG_BETA_0;
  if (problem.transposed_b) flags |= LIBXSMM_GEMM_FLAG_TRANS_A;
  if (problem.transposed_a) flags |= LIBXSMM_GEMM_FLAG_TRANS_B;
  return libxsmm_dispatch_gemm(shape, flags, LIBXSMM_GEMM_PREFETCH_NONE);
}

libxsmm_gemm_param first_matrices(const Matmul& problem) {
  libxsmm_gemm_param parameters{};
  parameters.a.primary = problem.b.data;
  parameters.b.primary = problem.a.data;
  parameters.c.primary = problem.c.data;
  return parameters;
}

void dispatch_and_call(const Matmul& problem, const libxsmm_gemm_param& parameters) {
  const libxsmm_gemmfunction kernel = dispatch(problem, problem.n);
  if (kernel == nullptr) throw std::runtime_error("LIBXSMM made no kernel");
  kernel(&parameters);
}

/// Null if LIBXSMM has no kernel, or one that would crash.
libxsmm_gemmfunction usable_kernel(const Matmul& problem, std::int64_t columns) {
  const bool overflows =
      problem.transposed_b && columns * problem.k * size_of(problem.dtype) > kMaxTransposedBytes;
  return overflows ? nullptr : dispatch(problem, columns);
}

template <class T>
void add_whole_matrices(Methods& methods, const Matmul& problem) {
  const libxsmm_gemmfunction kernel = usable_kernel(problem, problem.n);
  if (kernel == nullptr) return;
  const auto body = [=](std::int64_t begin, std::int64_t end) {
    const Matrices a = problem.a;  // Copies that the kernel cannot change keep their strides in registers.
    const Matrices b = problem.b;
    const Matrices c = problem.c;
    libxsmm_gemm_param parameters{};
    for (std::int64_t i = begin; i < end; ++i) {
      parameters.a.primary = b.at<T>(i);
      parameters.b.primary = a.at<T>(i);
      parameters.c.primary = c.at<T>(i);
      kernel(&parameters);
    }
  };
  add_batch_loops(methods, "kernel", problem.batch, body, problem.verify);
}

template <class T>
void add_panels(Methods& methods, const Matmul& problem) {
  const std::int64_t panels = (problem.n + kPanelColumns - 1) / kPanelColumns;
  if (panels < 2) return;
  const libxsmm_gemmfunction kernel = usable_kernel(problem, kPanelColumns);
  const libxsmm_gemmfunction last_kernel = usable_kernel(problem, problem.n - (panels - 1) * kPanelColumns);
  if (kernel == nullptr || last_kernel == nullptr) return;
  const auto body = [=](std::int64_t begin, std::int64_t end) {
    libxsmm_gemm_param parameters{};
    for (std::int64_t i = begin; i < end; ++i) {
      const std::int64_t panel = i % panels;
      parameters.a.primary = problem.b.at<T>(i / panels, 0, panel * kPanelColumns);
      parameters.b.primary = problem.a.at<T>(i / panels);
      parameters.c.primary = problem.c.at<T>(i / panels, 0, panel * kPanelColumns);
      (panel == panels - 1 ? last_kernel : kernel)(&parameters);
    }
  };
  add_batch_loops(methods, "panels", problem.batch * panels, body, problem.verify);
}

template <class T>
Methods matmul_methods(const Matmul& problem) {
  Methods methods;
  add_whole_matrices<T>(methods, problem);
  add_panels<T>(methods, problem);
  return methods;
}

Methods call_methods(const Matmul& problem) {
  const libxsmm_gemm_param parameters = first_matrices(problem);
  const libxsmm_gemmfunction kernel = dispatch(problem, problem.n);
  if (kernel == nullptr) return {};
  return {make_method(
              "handle", [=] { kernel(&parameters); }, problem.verify),
          make_method("lookup", [=] { dispatch_and_call(problem, parameters); }, problem.verify)};
}

}  // namespace

std::string describe_library() {
  libxsmm_init();
  return std::string(LIBXSMM_CONFIG_VERSION) + " (" + libxsmm_get_target_arch() + ")";
}

Methods prepare(const Job& job, Arena& arena) {
  if (job.at(0) == "new-shapes") {
    return {on_new_shapes("first-result", arena, [](const Matmul& problem) {
      dispatch_and_call(problem, first_matrices(problem));
    })};
  }
  if (job[0] != "matmul" && job[0] != "call") return {};
  const MatmulShape shape = parse_matmul(job);
  if (shape.dtype == DType::kBF16 || shape.m * shape.n * shape.k > kMaxMultiplications) return {};
  const Matmul problem = make_matmul(shape, arena);
  if (job[0] == "call") return call_methods(problem);
  return shape.dtype == DType::kF64 ? matmul_methods<double>(problem) : matmul_methods<float>(problem);
}

}  // namespace shapejit::bench
