#pragma once

// What OpenBLAS and MKL have in common.

#ifdef SHAPEJIT_BENCH_MKL
#include <mkl_cblas.h>
#else
#include <cblas.h>
#endif

#include <cstdint>
#include <type_traits>

#include "harness/batch_loops.hpp"
#include "harness/matmul.hpp"

namespace shapejit::bench {

/// The routine for T, of a pair.
template <class T>
constexpr auto routine_for(auto single_precision, auto double_precision) {
  if constexpr (std::is_same_v<T, float>) {
    return single_precision;
  } else {
    return double_precision;
  }
}

inline int blas_int(std::int64_t value) { return static_cast<int>(value); }

inline CBLAS_TRANSPOSE transposition(bool transposed) { return transposed ? CblasTrans : CblasNoTrans; }

/// A product with one row or one column, as the arguments of a row-major gemv.
struct Gemv {
  Matrices matrix;
  Matrices x;
  Matrices y;
  CBLAS_TRANSPOSE transposed;
  int rows;  ///< Of the matrix as it is stored.
  int columns;
  int x_step;
  int y_step;
};

inline bool is_gemv(const Matmul& problem) { return problem.m == 1 || problem.n == 1; }

inline Gemv as_gemv(const Matmul& problem) {
  const bool one_column = problem.n == 1;
  const Matrices& matrix = one_column ? problem.a : problem.b;
  return {.matrix = matrix,
          .x = one_column ? problem.b : problem.a,
          .y = problem.c,
          .transposed = transposition(matrix.transposed == one_column),
          .rows = blas_int(matrix.transposed ? matrix.columns : matrix.rows),
          .columns = blas_int(matrix.transposed ? matrix.rows : matrix.columns),
          .x_step = blas_int(one_column ? problem.b.row_stride() : problem.a.column_stride()),
          .y_step = blas_int(one_column ? problem.c.row_stride() : 1)};
}

template <class T>
void add_gemm(Methods& methods, const Matmul& problem) {
  const auto body = [p = problem](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      routine_for<T>(cblas_sgemm, cblas_dgemm)(
          CblasRowMajor, transposition(p.transposed_a), transposition(p.transposed_b), blas_int(p.m),
          blas_int(p.n), blas_int(p.k), 1, p.a.at<T>(i), blas_int(p.a.leading_dimension), p.b.at<T>(i),
          blas_int(p.b.leading_dimension), 0, p.c.at<T>(i), blas_int(p.c.leading_dimension));
    }
  };
  add_batch_loops(methods, "gemm", problem.batch, body, problem.verify);
}

template <class T>
void add_gemv(Methods& methods, const Matmul& problem) {
  const auto body = [v = as_gemv(problem)](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      routine_for<T>(cblas_sgemv, cblas_dgemv)(CblasRowMajor, v.transposed, v.rows, v.columns, 1,
                                               v.matrix.at<T>(i), blas_int(v.matrix.leading_dimension),
                                               v.x.at<T>(i), v.x_step, 0, v.y.at<T>(i), v.y_step);
    }
  };
  add_batch_loops(methods, "gemv", problem.batch, body, problem.verify);
}

template <class T>
Methods cblas_methods(const Matmul& problem) {
  Methods methods;
  add_gemm<T>(methods, problem);
  if (is_gemv(problem)) add_gemv<T>(methods, problem);
  return methods;
}

/// A BLAS does only products, of f32 or f64.
inline Methods prepare_product(const Job& job, Arena& arena, Methods (*of_f32)(const Matmul&),
                               Methods (*of_f64)(const Matmul&)) {
  if (job.at(0) != "matmul") return {};
  const MatmulShape shape = parse_matmul(job);
  if (shape.dtype == DType::kBF16) return {};
  const Matmul problem = make_matmul(shape, arena);
  return shape.dtype == DType::kF64 ? of_f64(problem) : of_f32(problem);
}

}  // namespace shapejit::bench
