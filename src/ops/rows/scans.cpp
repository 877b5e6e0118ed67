#include "ops/promotion.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

// ATen only copies what has no dimension or no element, and so takes any dtype for that.
bool is_scanned(const Call& call) { return call.rank(0) > 0 && element_count(call.shape(0)) > 0; }

DType type_of_scan(const Call& call, const Reduction& /*reduction*/) {
  const DType dtype = call.has(2) ? std::get<DType>(call[2]) : total_dtype(call.dtype(0), call.dialect());
  if (dtype == DType::kBool && is_scanned(call) && !call.dialect().is_numpy())
    call.refuse({2}, "dtype must not be bool");
  return dtype;
}

Value scan_row(Builder& b, const RowArgs& x, ir::Op scan) {
  const Value element = x.element();
  if (x.length <= 1) return element;
  return b.convert(x.fold(scan, element), element.type());
}

// It starts from 0, so it is never -0.
Value row_cumsum(Builder& b, const RowArgs& x) {
  return x.length == 1 && is_scanned(x.call) ? x.element() + 0 : scan_row(b, x, ir::Op::kRunningSum);
}

Value row_cumprod(Builder& b, const RowArgs& x) { return scan_row(b, x, ir::Op::kRunningProduct); }

constexpr ReductionRow kScanRows[] = {
    {"cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor",
     "The running sum along `dim` of `self` cast to `dtype`.", "all dtypes; others than floats give i64",
     ReductionRow::Form::kAlongDim, type_of_scan, row_cumsum},
    {"cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor",
     "The running product along `dim` of `self` cast to `dtype`.", "all dtypes; others than floats give i64",
     ReductionRow::Form::kAlongDim, type_of_scan, row_cumprod},
};

}  // namespace

std::span<const ReductionRow> scan_rows() { return kScanRows; }

}  // namespace shapejit::ops
