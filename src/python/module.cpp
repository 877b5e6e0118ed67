#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <shapejit/error.hpp>
#include <shapejit/options.hpp>
#include <shapejit/statistics.hpp>

#include "array_library.hpp"
#include "bindings.hpp"

namespace shapejit::python {
namespace {

nb::dict statistics_by_name() {
  const Statistics totals = statistics();
  nb::dict dict;
  dict["cache_hits"] = totals.cache_hits;
  dict["cache_misses"] = totals.cache_misses;
  dict["compilations"] = totals.compilations;
  dict["interpreted"] = totals.interpreted;
  dict["compile_nanoseconds"] = totals.compile_nanoseconds;
  dict["evictions"] = totals.evictions;
  dict["cache_bytes"] = totals.cache_bytes;
  dict["parallel_jobs"] = totals.parallel_jobs;
  dict["overlap_copies"] = totals.overlap_copies;
  return dict;
}

void bind_runtime(nb::module_& module) {
  module.attr("VERSION") = SHAPEJIT_VERSION_TEXT;
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  error.attr("__doc__") = "What every refused call raises. A refused call has written nothing.";
  module.def("set_option", [](std::string_view name, std::string_view value) { set_option(name, value); });
  module.def("get_option", get_option);
  module.def("instruction_set", instruction_set);
  module.def("clear_cache", clear_cache);
  module.def("statistics", statistics_by_name);
}

}  // namespace
}  // namespace shapejit::python

NB_MODULE(_core, module) {
  namespace python = shapejit::python;
  nanobind::set_leak_warnings(false);  // functions at the top of a user's module may well outlive this one
  python::bind_runtime(module);
  python::bind_graphs(module);
  python::bind_operator_table(module);
  python::bind_packed(module);
  python::bind_openmp_pool(module);
  python::bind_dispatcher(module);
  python::bind_scripts(module);
  python::bind_snapshot(module);
  python::bind_arrays(module);
}
