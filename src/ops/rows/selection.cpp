// Operators whose result is one of their operands.
#include <cmath>

#include "ops/rows/bounds.hpp"
#include "ops/rows/checks.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

using ir::Builder;
using ir::Value;

constexpr Typing kLikeSelf{Promotion::kSelf, kAllDTypes};
constexpr Typing kNumericLikeSelf{Promotion::kSelf, kNumbers};

// A number beyond the range of an integer dtype bounds nothing, or everything; it must not wrap.
Value bound(Builder& b, Args x, std::size_t i) {
  const TypedValue& given = x.given(i);
  if (!is_integer(x.dtype()) || given.dtype != DType::kI64 || is_tensor(x.call()[i])) return x[i];
  const auto [lowest, highest] = range_of(x.dtype());
  return b.convert(clamp_between(b, given.value, lowest, highest), ir::compute_type(x.dtype()));
}

Value clamp(Builder& b, Args x) {
  const Value raised = x.has(1) ? at_least(b, x[0], bound(b, x, 1)) : x[0];
  return x.has(2) ? at_most(b, raised, bound(b, x, 2)) : raised;
}

// ATen takes bools only where it can use minimum or maximum instead.
void check_bounds(const Call& call, DType& dtype) {
  std::size_t bounds = 0;
  std::size_t tensors = 0;
  for (std::size_t i = 1; i < call.size(); ++i) {
    bounds += call.has(i) ? 1 : 0;
    tensors += is_tensor(call[i]) ? 1 : 0;
  }
  if (bounds == 0) call.refuse({1, 2}, "at least one of them must be given");
  if (dtype == DType::kBool && (bounds > 1 || tensors == 0)) {
    call.refuse({0}, "it is defined for bool only with one bound, which is a tensor; use & and |");
  }
  numbers_must_fit(call, dtype);
}

// PyTorch reads max(x, 1) as a reduction over dimension 1, so it must not quietly mean something else here.
void check_no_dimension(const Call& call, DType& /*dtype*/) {
  if (call.schema().overload == "other" && is_tensor(call[0]) && is_number(call[1])) {
    call.refuse({1}, "PyTorch would take that for a dimension; to compare with a number, write " +
                         std::string(call.schema().name) + "imum");
  }
}

// For an integer tensor, ATen truncates the limits before it looks at them.
void check_hardtanh(const Call& call, DType& dtype) {
  const Scalar* low = call.number(1);
  const Scalar* high = call.number(2);
  if (low != nullptr && high != nullptr && low->to<long double>() > high->to<long double>()) {
    call.refuse({1, 2}, "min_val cannot be the greater");
  }
  for (const std::size_t i : {1U, 2U}) {
    const Scalar* limit = call.number(i);
    if (limit == nullptr) continue;
    const double whole = std::trunc(limit->to<double>());
    if (dtype == DType::kU8 && whole < 0)
      call.refuse({0, i}, "the limits of an unsigned tensor cannot be negative");
    const bool is_fraction = is_integer(dtype) && std::isfinite(whole) && whole != limit->to<double>();
    if (!is_fraction || whole < static_cast<double>(range_of(dtype).lowest) ||
        whole > static_cast<double>(range_of(dtype).highest)) {
      require_fits(call, i, dtype);
    }
  }
}

template <Value (*kChoose)(Builder&, Value, Value)>
Value ignoring_nan(Builder& b, Args x) {
  if (!x.is_float()) return kChoose(b, x[0], x[1]);
  return kChoose(b, b.select(x[0] != x[0], x[1], x[0]), b.select(x[1] != x[1], x[0], x[1]));
}

void check_threshold(const Call& call, DType& dtype) {
  numbers_must_fit_integers(call, dtype);
  require_fits(call, 2, dtype);
}

void check_where(const Call& call, DType& dtype) {
  numbers_must_fit_integers(call, dtype);
  if (call.dtype(0) != DType::kU8) require_bool(call, 0);
}

void check_masked_fill(const Call& call, DType& dtype) {
  require_bool(call, 1);
  call.require_rank(2, 0);
  require_fits(call, 2, dtype);
}

Value nan_to_num(Builder& b, Args x) {
  if (!x.is_float()) return x.bits(0);
  const double largest = largest_finite(x.dtype());
  const auto given_or = [&](std::size_t i, double usual) {
    return x.has(i) ? ir::Term(x[i]) : ir::Term(usual);
  };
  const Value not_low = b.select(x[0] == -INFINITY, given_or(3, -largest), x[0]);
  return b.select(x[0] != x[0], given_or(1, 0), b.select(x[0] == INFINITY, given_or(2, largest), not_low));
}

Value heaviside(Builder& b, Args x) {
  return b.select(x[0] == 0, x[1], b.select(x[0] > 0, b.integer(x[0].type(), 1), 0));
}

constexpr PointwiseRow kSelectionRows[] = {
    {"minimum(Tensor self, Tensor other) -> Tensor\n"
     "min.other(Tensor self, Tensor other) -> Tensor",
     "The lesser. NaN in either gives NaN, and -0 is below +0.", kAnyDType, binary<minimum>,
     check_no_dimension},
    {"maximum(Tensor self, Tensor other) -> Tensor\n"
     "max.other(Tensor self, Tensor other) -> Tensor",
     "The greater. NaN in either gives NaN, and +0 is above -0.", kAnyDType, binary<maximum>,
     check_no_dimension},
    {"fmin(Tensor self, Tensor other) -> Tensor", "The lesser, ignoring a NaN.", kAnyDType,
     ignoring_nan<minimum>},
    {"fmax(Tensor self, Tensor other) -> Tensor", "The greater, ignoring a NaN.", kAnyDType,
     ignoring_nan<maximum>},
    {"clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor\n"
     "clamp.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor\n"
     "clip(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor\n"
     "clip.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor",
     "Raised to `min`, then lowered to `max`. NaN in any gives NaN.", kAnyDType, clamp, check_bounds},
    {"clamp_min(Tensor self, Scalar min) -> Tensor\n"
     "clamp_min.Tensor(Tensor self, Tensor min) -> Tensor",
     "Raised to `min`. NaN in either gives NaN.", kAnyDType,
     [](Builder& b, Args x) { return at_least(b, x[0], bound(b, x, 1)); }, check_bounds},
    {"clamp_max(Tensor self, Scalar max) -> Tensor\n"
     "clamp_max.Tensor(Tensor self, Tensor max) -> Tensor",
     "Lowered to `max`. NaN in either gives NaN.", kAnyDType,
     [](Builder& b, Args x) { return at_most(b, x[0], bound(b, x, 1)); }, check_bounds},
    {"hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor",
     "`clamp(self, min_val, max_val)`, in the dtype of `self`.", kNumericLikeSelf, clamp, check_hardtanh},
    {"relu(Tensor self) -> Tensor", "`clamp_min(self, 0)`.", kNumeric,
     [](Builder& b, Args x) { return b.max(0, x[0]); }},
    {"relu6(Tensor self) -> Tensor", "`clamp(self, 0, 6)`.", kNumeric,
     [](Builder& b, Args x) { return clamp_between(b, x[0], 0, 6); }},
    {"threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor",
     "`value` where `self <= threshold`, and otherwise `self`.", kNumericLikeSelf,
     [](Builder& b, Args x) { return b.select(x[0] <= x[1], x[2], x[0]); }, check_threshold},
    {"threshold_backward(Tensor grad_output, Tensor self, Scalar threshold) -> Tensor",
     "0 where `self <= threshold`, and otherwise `grad_output`.", kNumeric,
     [](Builder& b, Args x) { return b.select(x[1] <= x[2], 0, x[0]); }, numbers_must_fit_integers},
    {"where.self(Tensor condition, Tensor self, Tensor other) -> Tensor\n"
     "where.ScalarOther(Tensor condition, Tensor self, Scalar other) -> Tensor\n"
     "where.ScalarSelf(Tensor condition, Scalar self, Tensor other) -> Tensor\n"
     "where.Scalar(Tensor condition, Scalar self, Scalar other) -> Tensor",
     "`self` where the condition holds, and otherwise `other`.", kAnyDType,
     [](Builder& b, Args x) { return b.select(x.truth(0), x.bits(1), x.bits(2)); }, check_where},
    {"masked_fill.Scalar(Tensor self, Tensor mask, Scalar value) -> Tensor\n"
     "masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor",
     "`value` where the mask holds, and otherwise `self`, in the dtype of `self`.", kLikeSelf,
     [](Builder& b, Args x) { return b.select(x.truth(1), x.bits(2), x.bits(0)); }, check_masked_fill},
    {"nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor",
     "Replaces NaN and the infinities, by default with 0 and the largest finite numbers.", kAnyDType,
     nan_to_num},
    {"heaviside(Tensor self, Tensor values) -> Tensor", "1 above zero, `values` at zero, and otherwise 0.",
     kAnyDType, heaviside, dtypes_must_match},
};

}  // namespace

std::span<const PointwiseRow> selection_rows() { return kSelectionRows; }

}  // namespace shapejit::ops
