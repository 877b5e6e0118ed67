#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

struct NanSum {
  enum Position : std::uint8_t { kSelf, kDim, kKeepdim, kDType };

  static Layout infer(const Call& call) {
    Layout result;
    infer_reduction({.form = ReductionRow::Form::kFolds, .type = type_of_sum}, call, result);
    return result;
  }

  static Ref expand(const Call& call, const Layout& /*result*/, const Composer& composer) {
    Ref terms = composer.tensor(kSelf);
    if (is_floating(call.dtype(kSelf)))
      terms = composer.apply("where", {composer.apply("isnan", {terms}), Scalar(0), terms});
    return composer.apply("sum", {terms, composer[kDim], composer[kKeepdim]}, {{"dtype", composer[kDType]}});
  }
};

constexpr CompositeRow kNanSumRows[] = {
    {"nansum(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
     "`sum`, with 0 in place of each NaN.", "all dtypes; others than floats give i64", NanSum::infer,
     NanSum::expand},
};

}  // namespace

std::span<const CompositeRow> nansum_rows() { return kNanSumRows; }

}  // namespace shapejit::ops
