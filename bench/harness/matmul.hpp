#pragma once

#include <shapejit/dtype.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "harness/arena.hpp"
#include "harness/method.hpp"

namespace shapejit::bench {

/// C[batch, m, n] = A[batch, m, k] @ B[batch, k, n].
struct MatmulShape {
  DType dtype = DType::kF32;
  std::int64_t batch = 1;
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  bool transposed_a = false;
  bool transposed_b = false;
  std::int64_t padding = 0;  ///< Unused elements after each stored row of every operand.
};

/// A batch of matrices, stored by rows or, if transposed, by columns. Strides are in elements.
struct Matrices {
  std::byte* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t leading_dimension = 0;
  bool transposed = false;

  std::int64_t batch_stride() const { return leading_dimension * (transposed ? columns : rows); }
  std::int64_t row_stride() const { return transposed ? 1 : leading_dimension; }
  std::int64_t column_stride() const { return transposed ? leading_dimension : 1; }

  template <class T>
  T* at(std::int64_t index, std::int64_t row = 0, std::int64_t column = 0) const {
    return reinterpret_cast<T*>(data) + index * batch_stride() + row * row_stride() +
           column * column_stride();
  }
};

struct Matmul : MatmulShape {
  Matrices a;
  Matrices b;
  Matrices c;
  /// Throws unless c holds the product.
  std::function<void()> verify;
};

/// Reads the fields after a job's kind: dtype, batch, m, n, k, transposition (such as "nt") and padding.
MatmulShape parse_matmul(const Job& job);

/// Makes random operands whose product has elements of about unit size.
Matmul make_matmul(const MatmulShape& shape, Arena& arena);

/// A method that meets a new f32 shape under 64x64x64 on each call, in the same order in every program.
/// `timed` and then `untimed`, if there is one, must leave the product in c.
Method on_new_shapes(std::string name, Arena& arena, const std::function<void(const Matmul&)>& timed,
                     const std::function<void(const Matmul&)>& untimed = nullptr);

}  // namespace shapejit::bench
