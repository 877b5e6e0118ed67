#pragma once

#include <nanobind/nanobind.h>

#include "array_library.hpp"
#include "interpreter_lock.hpp"

namespace shapejit::python {

// Calls the package's own Python code. Under torch.compile, Dynamo would otherwise try to compile its frames,
// and with them a fused function's body on traced values.
inline nb::object call_unseen_by_dynamo(nb::handle function, PyObject* const* arguments, std::size_t count,
                                        PyObject* keywords) {
  const auto call = [&] {
    return new_reference(
        or_sleep_at_exit([&] { return PyObject_Vectorcall(function.ptr(), arguments, count, keywords); }));
  };
  const nb::object set_hook = imported_attribute("torch._C._dynamo.eval_frame", "set_eval_frame");
  if (set_hook.is_none()) return call();
  const nb::object hook = set_hook(nb::none());
  try {
    nb::object result = call();
    set_hook(hook);
    return result;
  } catch (const nb::python_error&) {
    set_hook(hook);
    throw;
  }
}

}  // namespace shapejit::python
