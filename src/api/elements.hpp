#pragma once

#include <shapejit/scalar.hpp>
#include <shapejit/view.hpp>

#include <cstdint>
#include <string_view>

// Single elements of a View, for code that runs no kernel.
namespace shapejit::api {

// Throws Error for a View that has not been assigned, or whose layout or data no call would take.
void require_elements(std::string_view operation, const View& view);

// The element that lies `offset` elements after the first.
Scalar element_at(const View& view, std::int64_t offset);

// Throws Error unless the dtype holds the number, rounded or truncated.
void require_fits(std::string_view operation, Scalar number, DType dtype);

}  // namespace shapejit::api
