#pragma once

#include <nanobind/nanobind.h>

#include <memory_resource>

#include "arguments.hpp"
#include "form.hpp"

namespace shapejit::python {

// Runs the recipe's program, and gives `out` or the results that it allocated.
nb::object run(const Recipe& recipe, const Arguments& arguments, std::pmr::memory_resource& memory);

// Compiles the same call, and describes it instead.
nb::object explain(const Recipe& recipe, const Arguments& arguments, std::pmr::memory_resource& memory);

}  // namespace shapejit::python
