#include <numbers>

#include "math/exp.hpp"
#include "math/math.hpp"
#include "ops/promotion.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

using ir::Op;

// The dtype argument if it is given, and otherwise `usual`.
DType asked_dtype(const Call& call, DType usual) {
  const std::optional<std::size_t> i = call.schema().find("dtype");
  return i && call.has(*i) ? std::get<DType>(call[*i]) : usual;
}

DType type_floats(const Call& call, const Reduction& /*reduction*/) {
  const DType dtype = asked_dtype(call, call.dtype(0));
  if (!is_floating(dtype)) call.refuse({0}, "it is defined for floats, not for {}", dtype);
  return dtype;
}

DType type_of_logsumexp(const Call& call, const Reduction& /*reduction*/) {
  return is_floating(call.dtype(0)) ? call.dtype(0) : call.dialect().default_float;
}

// NumPy averages integers, which ATen refuses.
DType type_of_average(const Call& call, const Reduction& reduction) {
  const bool takes_integers = call.dialect().is_numpy() && !is_floating(call.dtype(0));
  return takes_integers && asked_dtype(call, DType::kF64) == DType::kF64 ? DType::kF64
                                                                         : type_floats(call, reduction);
}

// ATen keeps u8, which once stood for bool.
DType type_of_truth(const Call& call, const Reduction& /*reduction*/) {
  return call.dtype(0) == DType::kU8 && !call.dialect().is_numpy() ? DType::kU8 : DType::kBool;
}

DType type_of_norm(const Call& call, const Reduction& reduction) {
  if (call.number(1) == nullptr) call.refuse({1}, "it must be a constant");
  const DType dtype = type_of_average(call, reduction);
  if (!call.dialect().is_numpy()) call.require_floats(0);
  if (is_floating(call.dtype(0)) && !holds_all_of(dtype, call.dtype(0)))
    call.refuse({0, 4}, "dtype must hold every value of self");
  const auto order = call.number(1)->to<double>();
  if (reduction.length() == 0 && (order < 0 || order == math::kInfinity))
    call.refuse({0, 1, 2}, "for that ord, a reduced dimension must not be empty");
  return dtype;
}

DType type_of_layer_norm(const Call& call, const Reduction& reduction) {
  const DType dtype = type_floats(call, reduction);
  if (call.has(2) && call.has(3)) call.require_same_dtype(2, 3);
  for (const std::size_t i : {2, 3}) {
    if (call.has(i) && !(is_half(dtype) && call.dtype(i) == DType::kF32)) call.require_same_dtype(0, i);
  }
  return dtype;
}

Value row_sum(Builder& /*b*/, const RowArgs& x) {
  return x.fold(x.dtype == DType::kBool && x.length > 0 ? Op::kMax : Op::kAdd, x.element());
}

template <Op kFold>
Value row_truth(Builder& b, const RowArgs& x) {
  if (x.length == 0) return b.integer(ir::Type::kI32, kFold == Op::kMin ? 1 : 0);
  return x.fold(kFold, promote_to(cast(x.values[0], DType::kBool), DType::kI32).value);
}

template <Op kFold>
Value row_extreme(Builder& /*b*/, const RowArgs& x) {
  return x.extreme(kFold, x.element());
}

template <Value (*kSpread)(Builder&, const RowArgs&)>
Value with_mean(Builder& b, const RowArgs& x) {
  return x.call.result() == 0 ? kSpread(b, x) : row_mean(b, x);
}

// exp(-gap) for a gap that is not negative. A subnormal result is inexact, and far ones become 0.
Value weight_at(Builder& b, Value gap) {
  const double farthest = math::kExponentBias.of(gap) * std::numbers::ln2;
  const math::QuickExp weight = math::quick_exp_of_minus(b, b.min(farthest, gap));
  return weight.power * weight.series;
}

Value row_logsumexp(Builder& b, const RowArgs& x) {
  const Value largest = x.fold(Op::kMax, x.element());
  const Value shift = b.select(b.abs(largest) < math::kInfinity, largest, 0);
  return math::log(b, x.sum(weight_at(b, b.max(0, shift - x.element())))) + largest;
}

// The maximum may skip a NaN, but the sum does not, so the whole row still becomes NaN.
Value gap_to_largest(const RowArgs& x) { return x.fold(Op::kMax, x.element()) - x.element(); }

Value row_softmax(Builder& b, const RowArgs& x) {
  const Value weight = weight_at(b, gap_to_largest(x));
  return weight * (1 / x.sum(weight));
}

Value log_of_total(Builder& b, const RowArgs& x) {
  return math::log(b, x.sum(weight_at(b, gap_to_largest(x))));
}

Value row_log_softmax(Builder& b, const RowArgs& x) {
  const Value log_total = log_of_total(b, x);
  return x.element() - x.fold(Op::kMax, x.element()) - log_total;
}

constexpr ReductionRow kLogSoftmaxTermRow{
    .schemas = "log_softmax(Tensor self, int[1] dim, bool keepdim, int term) -> Tensor",
    .form = ReductionRow::Form::kFolds,
    .type = type_floats,
    .lower = [](Builder& b, const RowArgs& x) {
      return x.call.integer(3) == 0 ? x.fold(Op::kMax, x.element()) : log_of_total(b, x);
    }};

using enum ReductionRow::Form;
using enum ReductionRow::Parts;

constexpr ReductionRow kReductionRows[] = {
    {"sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor\n"
     "sum(Tensor self, *, ScalarType? dtype=None) -> Tensor",
     "The sum over `dim`, or over everything, of `self` cast to `dtype`.",
     "all dtypes; others than floats give i64", kFolds, type_of_sum, row_sum, kUnrollOrNest},
    {"mean.dim(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor\n"
     "mean(Tensor self, *, ScalarType? dtype=None) -> Tensor",
     "The mean over `dim`, or over everything, of `self` cast to `dtype`.", "floats", kFolds, type_of_average,
     row_mean, kUnrollOrNest},
    {"amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor",
     "The `maximum` over `dim`, or over everything.", "all dtypes", kFolds, type_of_extreme,
     row_extreme<Op::kMax>, kUnrollOrNest},
    {"amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor",
     "The `minimum` over `dim`, or over everything.", "all dtypes", kFolds, type_of_extreme,
     row_extreme<Op::kMin>, kUnrollOrNest},
    {"var.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> "
     "Tensor\n"
     "var.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor\n"
     "var(Tensor self, bool unbiased=True) -> Tensor",
     "The squared deviations from the mean, summed and divided by their number less `correction`, which is 1 "
     "unless it is given or `unbiased` is false.",
     "floats", kFolds, type_of_average, row_variance},
    {"std.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> "
     "Tensor\n"
     "std.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor\n"
     "std(Tensor self, bool unbiased=True) -> Tensor",
     "`sqrt(var(self, ...))`, with no overflow or underflow on the way.", "floats", kFolds, type_of_average,
     row_deviation},
    {"var_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> "
     "(Tensor, Tensor)\n"
     "var_mean.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> (Tensor, Tensor)\n"
     "var_mean(Tensor self, bool unbiased=True) -> (Tensor, Tensor)",
     "`var` and `mean`.", "floats", kFolds, type_of_average, with_mean<row_variance>},
    {"std_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> "
     "(Tensor, Tensor)\n"
     "std_mean.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> (Tensor, Tensor)\n"
     "std_mean(Tensor self, bool unbiased=True) -> (Tensor, Tensor)",
     "`std` and `mean`.", "floats", kFolds, type_of_average, with_mean<row_deviation>},
    {"prod.dim_int(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor\n"
     "prod(Tensor self, *, ScalarType? dtype=None) -> Tensor",
     "The product along `dim`, or of everything, of `self` cast to `dtype`.",
     "all dtypes; others than floats give i64", kFolds, type_of_sum, row_product, kUnrollIfSafe},
    {"any(Tensor self) -> Tensor\n"
     "any.dim(Tensor self, int dim, bool keepdim=False) -> Tensor\n"
     "any.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor",
     "Whether any element over `dim`, or over everything, is other than zero.",
     "all dtypes; gives bool, or u8 for u8", kFolds, type_of_truth, row_truth<Op::kMax>, kUnrollOrNest},
    {"all(Tensor self) -> Tensor\n"
     "all.dim(Tensor self, int dim, bool keepdim=False) -> Tensor\n"
     "all.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor",
     "Whether every element over `dim`, or over everything, is other than zero.",
     "all dtypes; gives bool, or u8 for u8", kFolds, type_of_truth, row_truth<Op::kMin>, kUnrollOrNest},
    {.schemas = "linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, "
                "ScalarType? dtype=None) -> Tensor",
     .summary = "`sum(abs(self) ** ord, dim) ** (1 / ord)`, with no overflow or underflow on the way. `ord` "
                "is a constant: `inf` and `-inf` give the greatest and the least magnitude, and 0 counts the "
                "elements other than zero.",
     .dtypes = "floats",
     .form = kFolds,
     .type = type_of_norm,
     .lower = row_norm,
     .literals = {"ord"}},
    {"logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor",
     "`log(sum(exp(self), dim))`, with no overflow on the way.", "all dtypes; others than floats give f32",
     kFolds, type_of_logsumexp, row_logsumexp},
    {"softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor",
     "`exp(self)` divided by its sum along `dim`, after a cast to `dtype`, with no overflow on the way.",
     "floats", kAlongDim, type_floats, row_softmax},
    {"log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor",
     "`log(softmax(self, dim, dtype))`, with no underflow on the way.", "floats", kAlongDim, type_floats,
     row_log_softmax},
    {"layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, "
     "float eps=1.0000000000000001e-05, bool cudnn_enable=True) -> Tensor",
     "`(input - mean) / sqrt(variance + eps) * weight + bias` over the last dimensions, with the biased "
     "variance.",
     "floats", kOverTrailing, type_of_layer_norm, row_layer_norm},
    {"rms_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor",
     "`input / sqrt(mean(square(input)) + eps) * weight` over the last dimensions. Unless it is given, `eps` "
     "is 2^-23, or 2^-52 for f64.",
     "floats", kOverTrailing, type_floats, row_rms_norm},
};

}  // namespace

DType type_of_sum(const Call& call, const Reduction& /*reduction*/) {
  return asked_dtype(call, total_dtype(call.dtype(0), call.dialect()));
}

DType type_of_extreme(const Call& call, const Reduction& reduction) {
  if (reduction.length() == 0 && call.size() == 1) call.refuse({0}, "it must not be empty");
  if (reduction.length() == 0) call.refuse({0, 1}, "a reduced dimension must not be empty");
  return call.dtype(0);
}
const Operator& log_softmax_term_operator() { return *unlisted_operator<kLogSoftmaxTermRow>(); }

std::span<const ReductionRow> reduction_rows() { return kReductionRows; }

}  // namespace shapejit::ops
