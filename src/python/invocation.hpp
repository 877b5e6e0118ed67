#pragma once

#include <nanobind/nanobind.h>

#include "arguments.hpp"
#include "form.hpp"

namespace shapejit::python {

// Runs the recipe's program, and gives `out` or the results that it allocated.
nb::object run(const Recipe& recipe, const Arguments& arguments, CallMemory& memory);

// Compiles the same call, and describes it instead.
nb::object explain(const Recipe& recipe, const Arguments& arguments, CallMemory& memory);

}  // namespace shapejit::python
