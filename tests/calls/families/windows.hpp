#pragma once

#include <cstdint>

#include "calls/draft.hpp"
#include "calls/reference/reference_windows.hpp"

namespace shapejit::test {

// Of images or filters: dense, with dimension 1 innermost.
Layout channels_last_layout(const Shape& shape);

// Adds a convolution without a bias, of images with a batch. Each padding is the same before and after.
Case::Id add_convolution(Case& c, Case::Id images, Case::Id filters, const Slides& slides,
                         std::int64_t groups = 1);

void write_convolution(Draft& draft);
void write_pooling(Draft& draft);

}  // namespace shapejit::test
