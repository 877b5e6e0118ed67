#pragma once

#include <nanobind/nanobind.h>

// The parts of the module shapejit._core, which shapejit/_core.pyi describes.
namespace shapejit::python {

namespace nb = nanobind;

void bind_graphs(nb::module_& module);
void bind_models(nb::module_& module);
void bind_openmp_pool(nb::module_& module);
void bind_operator_table(nb::module_& module);
// The module must have its DType by then.
void bind_packed(nb::module_& module);
void bind_quantized(nb::module_& module);
// The module must have its Error by then.
void bind_dispatcher(nb::module_& module);
// The module must have its Dispatcher by then.
void bind_scripts(nb::module_& module);
void bind_snapshot(nb::module_& module);
void bind_arrays(nb::module_& module);

}  // namespace shapejit::python
