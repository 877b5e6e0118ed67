#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "calls/reference/array.hpp"

// What the numerical contract says that each operator gives, element by element and with no thought of speed.
// Every result carries the error that the contract allows it.
namespace shapejit::test {

struct Operator {
  template <class T>
  using Rule = T (*)(T, T, T);

  std::string_view spelling;      // in the text form; $0, $1 and $2 stand for the arguments
  Rule<Real> real = nullptr;      // null if it takes integers only
  Rule<double> in_f64 = nullptr;  // if correctly rounded: going through long double would round twice
  Rule<Wide> integer = nullptr;   // null if it takes floats only
  Real ulps = 0;
  bool gives_bool = false;
  bool steps = false;  // so it reads its arguments as they would be stored

  int arity() const;
  bool takes(DType dtype) const { return is_floating(dtype) ? real != nullptr : integer != nullptr; }
};

const std::vector<Operator>& reference_operators();
const Operator& operator_spelled(std::string_view spelling);

// Broadcasts the arguments, and computes as the library does for a result of `dtype`: not yet rounded to f16.
Array evaluate(const Operator& op, DType dtype, const std::vector<const Array*>& arguments);

Array cast(const Array& array, DType dtype);
Array transposed(const Array& matrix);
Array with_matrices_transposed(const Array& array);

// NumPy's matmul, summed in any order.
Array matrix_product(const Array& a, const Array& b);
// The sum over i of a[i] @ b[i].
Array summed_matrix_product(const Array& a, const Array& b);
// einsum, by visiting every combination of the indices. An operand's extent of 1 broadcasts.
Array sum_of_products(const std::vector<const Array*>& operands, const std::vector<std::string>& subscripts,
                      const std::string& result);
// beta * addend + alpha * product, contracted or not. A factor of 0 hides its term's NaNs.
Array scaled_sum(Real beta, const Array& addend, Real alpha, const Array& product);

// softmax(scores, -1) @ values, where a row of nothing but -inf gives `of_masked_row`.
Array softmax_product(const Array& scores, const Array& values, Real of_masked_row);

}  // namespace shapejit::test
