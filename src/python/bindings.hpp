#pragma once

#include <nanobind/nanobind.h>

// The parts of the module shapejit._core, which shapejit/_core.pyi describes.
namespace shapejit::python {

void bind_graphs(nanobind::module_& module);
void bind_openmp_pool(nanobind::module_& module);
void bind_operator_table(nanobind::module_& module);
// The module must have its DType by then.
void bind_packed(nanobind::module_& module);
// The module must have its Error by then.
void bind_dispatcher(nanobind::module_& module);
// The module must have its Dispatcher by then.
void bind_scripts(nanobind::module_& module);
void bind_snapshot(nanobind::module_& module);
void bind_arrays(nanobind::module_& module);

}  // namespace shapejit::python
