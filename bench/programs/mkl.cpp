#include <mkl_blas.h>
#include <mkl_service.h>

#include <cstdint>
#include <memory>
#include <string>

#include "harness/program.hpp"
#include "programs/cblas_methods.hpp"

namespace shapejit::bench {
namespace {

/// MKL's own generated kernels, which are its fastest way with small matrices.
template <class T>
void add_jit(Methods& methods, const Matmul& p) {
  void* made = nullptr;
  const mkl_jit_status_t status = routine_for<T>(mkl_cblas_jit_create_sgemm, mkl_cblas_jit_create_dgemm)(
      &made, MKL_ROW_MAJOR, p.transposed_a ? MKL_TRANS : MKL_NOTRANS,
      p.transposed_b ? MKL_TRANS : MKL_NOTRANS, blas_int(p.m), blas_int(p.n), blas_int(p.k), 1,
      blas_int(p.a.leading_dimension), blas_int(p.b.leading_dimension), 0, blas_int(p.c.leading_dimension));
  if (status == MKL_JIT_ERROR) return;
  const std::shared_ptr<void> jitter(made, mkl_jit_destroy);
  if (status == MKL_NO_JIT) return;  // Its kernel would call gemm.

  const auto kernel = routine_for<T>(mkl_jit_get_sgemm_ptr, mkl_jit_get_dgemm_ptr)(made);
  const auto body = [=](std::int64_t begin, std::int64_t end) {
    const Matrices a = p.a;  // Copies that the kernel cannot change keep their strides in registers.
    const Matrices b = p.b;
    const Matrices c = p.c;
    void* handle = jitter.get();
    for (std::int64_t i = begin; i < end; ++i) kernel(handle, a.at<T>(i), b.at<T>(i), c.at<T>(i));
  };
  add_batch_loops(methods, "jit", p.batch, body, p.verify);
}

template <class T>
void add_gemm_batch(Methods& methods, const Matmul& problem) {
  const auto call = [p = problem] {
    routine_for<T>(cblas_sgemm_batch_strided, cblas_dgemm_batch_strided)(
        CblasRowMajor, transposition(p.transposed_a), transposition(p.transposed_b), blas_int(p.m),
        blas_int(p.n), blas_int(p.k), 1, p.a.at<T>(0), blas_int(p.a.leading_dimension),
        blas_int(p.a.batch_stride()), p.b.at<T>(0), blas_int(p.b.leading_dimension),
        blas_int(p.b.batch_stride()), 0, p.c.at<T>(0), blas_int(p.c.leading_dimension),
        blas_int(p.c.batch_stride()), blas_int(p.batch));
  };
  methods.push_back(make_method("gemm-batch", call, problem.verify));
}

template <class T>
void add_gemv_batch(Methods& methods, const Matmul& problem) {
  const auto call = [v = as_gemv(problem), batch = problem.batch] {
    routine_for<T>(cblas_sgemv_batch_strided, cblas_dgemv_batch_strided)(
        CblasRowMajor, v.transposed, v.rows, v.columns, 1, v.matrix.at<T>(0),
        blas_int(v.matrix.leading_dimension), blas_int(v.matrix.batch_stride()), v.x.at<T>(0), v.x_step,
        blas_int(v.x.batch_stride()), 0, v.y.at<T>(0), v.y_step, blas_int(v.y.batch_stride()),
        blas_int(batch));
  };
  methods.push_back(make_method("gemv-batch", call, problem.verify));
}

template <class T>
Methods matmul_methods(const Matmul& problem) {
  Methods methods = cblas_methods<T>(problem);
  add_jit<T>(methods, problem);
  if (problem.batch > 1) add_gemm_batch<T>(methods, problem);
  if (is_gemv(problem) && problem.batch > 1) add_gemv_batch<T>(methods, problem);
  return methods;
}

}  // namespace

std::string describe_library() {
  MKLVersion version;
  mkl_get_version(&version);
  const std::string processor = version.Processor;
  const char* isa = processor.find("AVX-512") != std::string::npos ? "AVX-512"
                    : processor.find("AVX2") != std::string::npos  ? "AVX2"
                                                                   : "generic";
  return std::to_string(version.MajorVersion) + "." + std::to_string(version.UpdateVersion) + " (" + isa +
         ")";
}

Methods prepare(const Job& job, Arena& arena) {
  return prepare_product(job, arena, matmul_methods<float>, matmul_methods<double>);
}

}  // namespace shapejit::bench
