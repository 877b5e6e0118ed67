// Operators whose result is one of their operands.
#include <cmath>
#include <string>

#include "ops/checks.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

constexpr Typing kChoice = kAnyDType.selecting();
constexpr Typing kBounded = kAnyDType.bounding();
constexpr Typing kLikeSelf{Promotion::kSelf, kAllDTypes};
constexpr Typing kNumericLikeSelf{Promotion::kSelf, kNumbers};

// Whether the bound can be neither NaN nor a float zero. One min or max, bound first, is then enough.
bool is_plain_bound(Builder& b, Value bound) {
  const auto constant = b.constant_value(bound);
  return !ir::is_float(bound.type()) || (constant && *constant != 0 && !std::isnan(*constant));
}

// NaN in either gives NaN, and -0 is below +0.
Value minimum(Builder& b, Value x, Value y) { return is_plain_bound(b, y) ? b.min(y, x) : b.minimum(x, y); }

// max(x, y) and max(y, x) differ only for NaN and for zeros. Or-ing their bits passes NaN on, but the sign
// bit is set only if it is in both, so that +0 beats -0.
Value maximum(Builder& b, Value x, Value y) {
  if (is_plain_bound(b, y)) return b.max(y, x);
  const Value first = b.max(x, y);
  const Value second = b.max(y, x);
  return (first | second) ^ ((first ^ second) & -0.0);
}

// For these two, NaN in either gives NaN, and a tie gives x.
Value at_most(Builder& b, Value x, Value bound) {
  return is_plain_bound(b, bound) ? b.min(bound, x) : b.select(bound != bound, bound, b.min(bound, x));
}

Value at_least(Builder& b, Value x, Value bound) {
  return is_plain_bound(b, bound) ? b.max(bound, x) : b.select(bound != bound, bound, b.max(bound, x));
}

// An operator that gives one of its two operands, by their order.
template <Value (*kChoose)(Builder&, Value, Value)>
Value by_order(Builder& b, Args x) {
  return ordered(kChoose(b, x.ordered(0), x.ordered(1)), x.dtype());
}

// In the form of Args::ordered. A bound beyond the range of an integer dtype saturates; it must not wrap.
Value bound(Builder& b, Args x, std::size_t i) {
  const TypedValue& given = x.given(i);
  if (!is_integer(x.dtype()) || !is_integer(given.dtype) || is_tensor(x.call()[i])) return x.ordered(i);
  const auto [lowest, highest] = range_of(x.dtype());
  const auto [below, above] = excess_of(given, x.dtype());
  return ordered(b.select(below, lowest, b.select(above, highest, promote_to(given, x.dtype()).value)),
                 x.dtype());
}

template <Value (*kLimit)(Builder&, Value, Value)>
Value clamp_one_side(Builder& b, Args x) {
  return ordered(kLimit(b, x.ordered(0), bound(b, x, 1)), x.dtype());
}

Value clamp(Builder& b, Args x) {
  const Value raised = x.has(1) ? at_least(b, x.ordered(0), bound(b, x, 1)) : x.ordered(0);
  return ordered(x.has(2) ? at_most(b, raised, bound(b, x, 2)) : raised, x.dtype());
}

Value rectify(Builder& b, Args x) { return is_unsigned(x.dtype()) ? x[0] : b.max(0, x[0]); }

Value rectify_to_six(Builder& b, Args x) {
  const Value six = ordered(b.integer(x[0].type(), 6), x.dtype());
  return ordered(b.min(six, ordered(rectify(b, x), x.dtype())), x.dtype());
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
  require_fits(call, 0, dtype);
  if (const auto min = call.schema().find("min")) require_bound(call, *min, dtype, Bound::kLower);
  if (const auto max = call.schema().find("max")) require_bound(call, *max, dtype, Bound::kUpper);
}

// ATen takes only tensors here, so a number that does not fit need not wrap as it would there: it is refused.
void check_extreme(const Call& call, DType& dtype) {
  require_in_range(call, 0, dtype);
  require_in_range(call, 1, dtype);
}

// max(x, 1) reduces along dimension 1, so max(x, 1.0) must not quietly mean something else.
void check_no_dimension(const Call& call, DType& dtype) {
  if (call.schema().overload == "other" && is_tensor(call[0]) && is_number(call[1])) {
    call.refuse({1}, "a dimension must be a constant integer; to compare with a number write {}imum",
                call.schema().name);
  }
  check_extreme(call, dtype);
}

std::string limits_out_of_order(const Scalar& low, const Scalar& high, DType /*dtype*/) {
  return low.to<long double>() > high.to<long double>() ? "min_val cannot be the greater" : "";
}

// For an integer tensor, ATen truncates a limit before it looks at it.
std::string limit_out_of_range(const Scalar& limit, const Scalar& /*other*/, DType dtype) {
  const Scalar whole = limit.dtype() == DType::kF64 ? Scalar(std::trunc(limit.to<double>())) : limit;
  if (is_unsigned(dtype) && whole.to<double>() < 0)
    return "the limits of an unsigned tensor cannot be negative";
  return out_of_range(whole, whole, dtype);
}

void check_hardtanh(const Call& call, DType& dtype) {
  call.require(limits_out_of_order, dtype, 1, 2);
  for (const std::size_t i : {1U, 2U}) {
    if (is_integer(dtype) && is_held_to_aten(call, i)) {
      call.require(limit_out_of_range, dtype, i);
    } else {
      require_bound(call, i, dtype, i == 1 ? Bound::kLower : Bound::kUpper);
    }
  }
}

// Of the two orders of the operands, a tie of zeros leaves -0 to fmin and +0 to fmax.
template <ir::Op kExtreme>
Value ignoring_nan(Builder& b, Args x) {
  const Value first = b.binary(kExtreme, x.ordered(0), x.ordered(1));
  if (!x.is_float()) return ordered(first, x.dtype());
  const Value second = b.binary(kExtreme, x[1], x[0]);
  const Value of_numbers = kExtreme == ir::Op::kMin ? first | second : first & second;
  return b.select(x[0] != x[0], x[1], b.select(x[1] != x[1], x[0], of_numbers));
}

void check_threshold(const Call& call, DType& dtype) {
  numbers_must_fit_integers(call, dtype);
  require_fits(call, 2, dtype);
}

void require_bool(const Call& call, std::size_t i) {
  if (call.dtype(i) != DType::kBool) call.refuse({i}, "it must be bool, such as the result of a comparison");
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

void check_heaviside(const Call& call, DType& dtype) {
  if (!call.dialect().is_numpy()) dtypes_must_match(call, dtype);
}

Value heaviside(Builder& b, Args x) {
  const Value one = b.integer(x[0].type(), 1);
  return b.select(x[0] == 0, x[1], is_unsigned(x.dtype()) ? one : b.select(x[0] > 0, one, 0));
}

constexpr PointwiseRow kSelectionRows[] = {
    {.schemas = "minimum(Tensor self, Tensor other) -> Tensor\n"
                "min.other(Tensor self, Tensor other) -> Tensor",
     .summary = "The lesser. NaN in either gives NaN, and -0 is below +0.",
     .typing = kChoice,
     .lower = by_order<minimum>,
     .check = check_no_dimension,
     .name_of_a_reduction = "min"},
    {.schemas = "maximum(Tensor self, Tensor other) -> Tensor\n"
                "max.other(Tensor self, Tensor other) -> Tensor",
     .summary = "The greater. NaN in either gives NaN, and +0 is above -0.",
     .typing = kChoice,
     .lower = by_order<maximum>,
     .check = check_no_dimension,
     .name_of_a_reduction = "max"},
    {"fmin(Tensor self, Tensor other) -> Tensor", "The lesser, ignoring a NaN.", kChoice,
     ignoring_nan<ir::Op::kMin>, check_extreme},
    {"fmax(Tensor self, Tensor other) -> Tensor", "The greater, ignoring a NaN.", kChoice,
     ignoring_nan<ir::Op::kMax>, check_extreme},
    {"clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor\n"
     "clamp.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor\n"
     "clip(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor\n"
     "clip.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor",
     "Raised to `min`, then lowered to `max`. NaN in any gives NaN.", kBounded, clamp, check_bounds},
    {"clamp_min(Tensor self, Scalar min) -> Tensor\n"
     "clamp_min.Tensor(Tensor self, Tensor min) -> Tensor",
     "Raised to `min`. NaN in either gives NaN.", kBounded, clamp_one_side<at_least>, check_bounds},
    {"clamp_max(Tensor self, Scalar max) -> Tensor\n"
     "clamp_max.Tensor(Tensor self, Tensor max) -> Tensor",
     "Lowered to `max`. NaN in either gives NaN.", kBounded, clamp_one_side<at_most>, check_bounds},
    {"hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor",
     "`clamp(self, min_val, max_val)`, in the dtype of `self`.", kNumericLikeSelf, clamp, check_hardtanh},
    {"relu(Tensor self) -> Tensor", "`clamp_min(self, 0)`.", kNumeric, rectify},
    {"relu6(Tensor self) -> Tensor", "`clamp(self, 0, 6)`.", kNumeric, rectify_to_six},
    {"threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor",
     "`value` where `self <= threshold`, and otherwise `self`.", kNumericLikeSelf.stepping(),
     [](Builder& b, Args x) { return b.select(x.ordered(0) <= x.ordered(1), x[2], x[0]); }, check_threshold},
    {"threshold_backward(Tensor grad_output, Tensor self, Scalar threshold) -> Tensor",
     "0 where `self <= threshold`, and otherwise `grad_output`.", kNumeric.stepping(),
     [](Builder& b, Args x) { return b.select(x.ordered(1) <= x.ordered(2), 0, x[0]); },
     numbers_must_fit_integers},
    {.schemas = "where.self(Tensor condition, Tensor self, Tensor other) -> Tensor\n"
                "where.ScalarOther(Tensor condition, Tensor self, Scalar other) -> Tensor\n"
                "where.ScalarSelf(Tensor condition, Scalar self, Tensor other) -> Tensor\n"
                "where.Scalar(Tensor condition, Scalar self, Scalar other) -> Tensor",
     .summary = "`self` where the condition holds, and otherwise `other`.",
     .typing = kChoice,
     .lower = [](Builder& b, Args x) { return b.select(x.truth(0), x.bits(1), x.bits(2)); },
     .check = check_where,
     .first_is_condition = true},
    {"masked_fill.Scalar(Tensor self, Tensor mask, Scalar value) -> Tensor\n"
     "masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor",
     "`value` where the mask holds, and otherwise `self`, in the dtype of `self`.", kLikeSelf.selecting(),
     [](Builder& b, Args x) { return b.select(x.truth(1), x.bits(2), x.bits(0)); }, check_masked_fill},
    {"nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor",
     "Replaces NaN and the infinities, by default with 0 and the largest finite numbers.",
     kAnyDType.stepping(), nan_to_num},
    {"heaviside(Tensor self, Tensor values) -> Tensor",
     "1 above zero, `values` at zero, and otherwise 0.",
     {Promotion::kIntToFloatInNumPy, kAllDTypes, Reading::kStep},
     heaviside,
     check_heaviside},
};

}  // namespace

std::span<const PointwiseRow> selection_rows() { return kSelectionRows; }

}  // namespace shapejit::ops
