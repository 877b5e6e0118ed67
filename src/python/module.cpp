#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <shapejit/error.hpp>
#include <shapejit/options.hpp>
#include <shapejit/statistics.hpp>

#include "bindings.hpp"
#include "graph/blame.hpp"
#include "ir/dtypes.hpp"
#include "ops/cast.hpp"
#include "ops/promotion.hpp"
#include "runtime/report/counters.hpp"

namespace shapejit::python {
namespace {

nb::dict statistics_by_name() {
  const Statistics totals = statistics();
  nb::dict dict;
  for (const runtime::NamedCounter& counter : runtime::kCounters)
    dict[nb::cast(counter.name)] = totals.*counter.total;
  return dict;
}

void bind_dtypes(nb::module_& module) {
  nb::enum_<DType> dtypes(module, "DType",
                          "The type of an array's elements, as `to` and `out_dtype` take it.");
  nb::dict by_long_name;
  nb::dict ranges;
  for (const DTypeRow& row : kDTypeRows) {
    dtypes.value(row.name, row.dtype);
    by_long_name[row.long_name] = row.dtype;
    if (!ops::is_integer(row.dtype)) continue;
    const ops::IntegerRange range = ops::range_of(row.dtype);
    ranges[nb::cast(row.dtype)] = nb::make_tuple(range.lowest, range.highest);
  }
  module.attr("DTYPES_BY_LONG_NAME") = by_long_name;
  module.attr("INTEGER_RANGES") = ranges;
  module.def("can_cast", ops::can_cast);
}

// What it throws goes on to the other translators.
void keep_index_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const graph::OperatorError& error) {
    if (error.is_index_error()) throw IndexError(error.what());
    throw;
  }
}

void bind_runtime(nb::module_& module) {
  module.attr("VERSION") = SHAPEJIT_VERSION_TEXT;
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  error.attr("__doc__") = "What every refused call raises. A refused call has written nothing.";
  const nb::exception<IndexError> index_error(module, "IndexError",
                                              nb::make_tuple(error, nb::handle(PyExc_IndexError)));
  index_error.attr("__doc__") =
      "What an index that is out of range raises: both an Error and Python's IndexError.";
  nb::register_exception_translator(keep_index_error);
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
  python::bind_dtypes(module);
  python::bind_graphs(module);
  python::bind_operator_table(module);
  python::bind_packed(module);
  python::bind_quantized(module);
  python::bind_models(module);
  python::bind_openmp_pool(module);
  python::bind_dispatcher(module);
  python::bind_scripts(module);
  python::bind_snapshot(module);
  python::bind_arrays(module);
}
