#include "ops/rows/rows.hpp"

namespace shapejit::ops {

std::span<const MatmulRow> window_rows() { return {}; }

}  // namespace shapejit::ops
