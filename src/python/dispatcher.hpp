#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <vector>

#include "form.hpp"
#include "interpreter_lock.hpp"

// What a type needs in order to take vectorcalls as a Dispatcher does.
namespace shapejit::python {

// Makes the exception that is being handled Python's current one.
void raise_in_python() noexcept;

// The work's nanobind::object as a new reference, or null with an exception set.
template <class Work>
[[gnu::always_inline]] inline PyObject* answer_python(Work work) noexcept {
  try {
    return or_sleep_at_exit(work).release().ptr();
  } catch (...) {
    raise_in_python();
    return nullptr;
  }
}

// Calls the package's own Python code. Under torch.compile, Dynamo would otherwise try to compile its frames,
// and with them a fused function's body on traced values.
nb::object call_unseen_by_dynamo(nb::handle function, PyObject* const* arguments, std::size_t count,
                                 PyObject* keywords);

struct Dispatcher {
  PyObject header;
  vectorcallfunc vectorcall;
  std::vector<std::shared_ptr<const Form>> forms;
};

PyObject* new_dispatcher(PyTypeObject* type, vectorcallfunc call);
void delete_dispatcher(PyObject* self);

}  // namespace shapejit::python
