#include "ops/rows/checks.hpp"

namespace shapejit::ops {

void numbers_must_fit(const Call& call, DType& dtype) {
  for (std::size_t i = 0; i < call.size(); ++i) require_fits(call, i, dtype);
}

void numbers_must_fit_integers(const Call& call, DType& dtype) {
  if (!is_floating(dtype)) numbers_must_fit(call, dtype);
}

void dtypes_must_match(const Call& call, DType& /*dtype*/) {
  if (is_tensor(call[0]) && is_tensor(call[1])) call.require_same_dtype(0, 1);
}

void require_bool(const Call& call, std::size_t i) {
  if (call.dtype(i) != DType::kBool) call.refuse({i}, "it must be bool, such as the result of a comparison");
}

}  // namespace shapejit::ops
