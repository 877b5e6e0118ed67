#pragma once

#include <shapejit/view.hpp>

namespace shapejit::api {

// Row-major memory for a packed weight, with any values. A model reads hundreds of weights in turn, and with
// pages of 4 KB a good part of that time goes to finding them. So those that are too small for huge pages of
// their own share some. Each gives its part back to the system when it ends.
View weight_memory(DType dtype, const Dims& shape);

}  // namespace shapejit::api
