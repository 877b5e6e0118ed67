#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

namespace shapejit::python {

namespace nb = nanobind;

inline nb::object new_reference(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

// Runs work that may ask for the interpreter lock, as any call of Python code may. While Python exits, it
// ends a daemon thread that does so by unwinding its stack, which would abort in a noexcept frame and run
// destructors without the lock. Such a thread sleeps here until the process ends, as it does from
// Python 3.14.
template <class Work>
[[gnu::always_inline]] inline decltype(auto) or_sleep_at_exit(Work work) {
  try {
    return work();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

// `keywords` names the arguments that follow the `count` positional ones, as in any vectorcall.
inline nb::object call_python(nb::handle function, PyObject* const* arguments, std::size_t count,
                              PyObject* keywords = nullptr) {
  return new_reference(
      or_sleep_at_exit([&] { return PyObject_Vectorcall(function.ptr(), arguments, count, keywords); }));
}

// The arguments are Python objects already.
template <class... Objects>
nb::object call_method(nb::handle object, const char* name, const Objects&... arguments) {
  const auto method = object.attr(name);
  return or_sleep_at_exit([&] { return method(arguments...); });
}

// Lets other Python threads run during its life.
class Unlocked {
 public:
  Unlocked() : state_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    or_sleep_at_exit([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

}  // namespace shapejit::python
