// The base class of every operator and function. It remembers each Form of call, and asks its subclass's
// _resolve only about new ones. The type is made by hand, so that a call arrives with no tuple or dict built.
#include "dispatcher.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>
#include <structmember.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <utility>
#include <vector>

#include "bindings.hpp"
#include "form.hpp"
#include "graph/blame.hpp"

namespace shapejit::python {
namespace {

// A limit, since each call searches the forms in turn, and each new constant, such as a shape, adds one.
constexpr std::size_t kMaxForms = 64;

using Forms = decltype(Dispatcher::forms);
using Action = nb::object (*)(const Recipe&, const Arguments&, CallMemory&);

nb::handle error_type;
nb::handle index_error_type;
nb::handle dim_keyword;  // in a tuple, as a call names its keywords

Forms& forms_of(PyObject* self) { return reinterpret_cast<Dispatcher*>(self)->forms; }

// By index and by shared ownership, since comparing a constant can run Python code that calls again.
// The one that serves moves to the front, where a loop will find it next time.
std::shared_ptr<const Form> find_form(Forms& forms, const Arguments& arguments) {
  for (std::ptrdiff_t i = 0; i < std::ssize(forms); ++i) {
    std::shared_ptr<const Form> form = forms[i];
    if (!form->serves(arguments)) continue;
    if (i > 0 && i < std::ssize(forms)) std::rotate(forms.begin(), forms.begin() + i, forms.begin() + i + 1);
    return form;
  }
  return nullptr;
}

// Calls a method that takes the positional arguments as a tuple, and the others but for `out` as a dict.
nb::object ask_subclass(PyObject* self, const char* method, const Arguments& arguments) {
  const nb::tuple positional = arguments.positional_tuple();
  const nb::dict keywords = arguments.keyword_dict();
  const std::array call{positional.ptr(), keywords.ptr()};
  return call_unseen_by_dynamo(nb::getattr(self, method), call.data(), call.size(), nullptr);
}

// Inside a fused function, _resolve gives the traced result in place of a Recipe, and that is returned.
[[gnu::cold]] nb::object dispatch_new_form(PyObject* self, const Arguments& arguments, Action action,
                                           CallMemory& memory) {
  nb::object answer = ask_subclass(self, "_resolve", arguments);
  if (!nb::isinstance<Recipe>(answer)) {
    if (action == explain) throw Error("explain takes arrays, since a traced value has no shape yet");
    if (arguments.out().is_valid()) {
      throw Error("a traced call takes no out=; return the value, and give out= to the fused function");
    }
    return answer;
  }
  const auto form = std::make_shared<const Form>(nb::cast<const Recipe&>(answer), arguments);
  Forms& forms = forms_of(self);
  std::shared_ptr<const Form> dropped;  // released only once the list is whole again
  if (forms.size() == kMaxForms) {
    dropped = std::move(forms.back());
    forms.pop_back();
  }
  forms.insert(forms.begin(), form);
  return action(form->recipe(), arguments, memory);
}

template <Action kAction>
nb::object call_form(PyObject* self, const Arguments& arguments, CallMemory& memory) {
  const std::shared_ptr<const Form> form = find_form(forms_of(self), arguments);
  return form ? kAction(form->recipe(), arguments, memory)
              : dispatch_new_form(self, arguments, kAction, memory);
}

template <Action kAction>
PyObject* dispatch(PyObject* self, PyObject* const* objects, std::size_t count, PyObject* keywords) noexcept {
  return answer_python([&] {
    CallMemory memory;
    return call_form<kAction>(
        self, {objects, static_cast<std::size_t>(PyVectorcall_NARGS(count)), keywords, memory}, memory);
  });
}

// Runs a call in which the items of the list at `position` are positional arguments, and the last ones.
nb::object run_spread(PyObject* self, PyObject* const* objects, std::size_t position, PyObject* keywords) {
  const nb::object items = new_reference(PySequence_Tuple(objects[position]));  // since a list may change
  const auto length = static_cast<std::size_t>(PyTuple_GET_SIZE(items.ptr()));
  const std::span named(objects + position + 1, count_of(keywords));
  CallMemory memory;
  BoundedList<PyObject*> spread(position + length + named.size(), memory);
  for (PyObject* const value : std::span(objects, position)) spread.add(value);
  for (PyObject* const item : std::span(&PyTuple_GET_ITEM(items.ptr(), 0), length)) spread.add(item);
  for (PyObject* const value : named) spread.add(value);
  return call_form<run>(self, {spread.begin(), position + length, keywords, memory}, memory);
}

bool is_plain_list(PyObject* object) { return PyList_CheckExact(object) || PyTuple_CheckExact(object); }

// For cat(tensors, dim): each item of the list becomes a positional argument, and `dim` a keyword. The
// subclass's _spell_out turns any other spelling into that one, or refuses it.
PyObject* dispatch_list(PyObject* self, PyObject* const* objects, std::size_t count,
                        PyObject* keywords) noexcept {
  const std::size_t positional = PyVectorcall_NARGS(count);
  const bool names_dim = positional == 2 && keywords == nullptr;
  const bool is_usual = (names_dim || positional == 1) && is_plain_list(objects[0]);
  return answer_python([&] {
    if (!is_usual) return call_python(nb::getattr(self, "_spell_out"), objects, positional, keywords);
    return run_spread(self, objects, 0, names_dim ? dim_keyword.ptr() : keywords);
  });
}

// For einsum(equation, *tensors) and einsum(equation, tensors). The subclass's _with_equation takes the rest.
PyObject* dispatch_equation(PyObject* self, PyObject* const* objects, std::size_t count,
                            PyObject* keywords) noexcept {
  const std::size_t positional = PyVectorcall_NARGS(count);
  const bool is_usual = positional >= 2 && PyUnicode_Check(objects[0]);
  if (is_usual && (positional > 2 || !is_sequence(objects[1])))
    return dispatch<run>(self, objects, count, keywords);
  return answer_python([&] {
    return is_usual ? run_spread(self, objects, 1, keywords)
                    : call_python(nb::getattr(self, "_with_equation"), objects, positional, keywords);
  });
}

// For index(self, indices, ...): the list becomes its length and then its items, all of them positional. The
// subclass's _with_indices takes a call that names the list.
PyObject* dispatch_indices(PyObject* self, PyObject* const* objects, std::size_t count,
                           PyObject* keywords) noexcept {
  const std::size_t positional = PyVectorcall_NARGS(count);
  return answer_python([&] {
    if (positional < 2 || !is_plain_list(objects[1]))
      return call_python(nb::getattr(self, "_with_indices"), objects, positional, keywords);
    const nb::object items = new_reference(PySequence_Tuple(objects[1]));  // since a list may change
    const auto length = static_cast<std::size_t>(PyTuple_GET_SIZE(items.ptr()));
    const nb::int_ length_object(length);
    const std::span rest(objects + 2, positional - 2 + count_of(keywords));
    CallMemory memory;
    BoundedList<PyObject*> spread(2 + length + rest.size(), memory);
    spread.add(objects[0]);
    spread.add(length_object.ptr());
    for (PyObject* const item : std::span(&PyTuple_GET_ITEM(items.ptr(), 0), length)) spread.add(item);
    for (PyObject* const value : rest) spread.add(value);
    return call_form<run>(self, {spread.begin(), positional + length, keywords, memory}, memory);
  });
}

// For arange and the like, which have no argument to show that they are traced. Without out=, the subclass's
// _trace_if_fusing gives the traced result, or else None.
PyObject* dispatch_source(PyObject* self, PyObject* const* objects, std::size_t count,
                          PyObject* keywords) noexcept {
  const std::size_t positional = PyVectorcall_NARGS(count);
  return answer_python([&] {
    CallMemory memory;
    const Arguments arguments(objects, positional, keywords, memory);
    if (!arguments.out().is_valid()) {
      nb::object traced = ask_subclass(self, "_trace_if_fusing", arguments);
      if (!traced.is_none()) return traced;
    }
    return call_form<run>(self, arguments, memory);
  });
}

Role role_of(nb::handle object) {
  const Kind kind = kind_of(object);
  return is_array(kind) ? Role::kArray : kind == Kind::kOther ? Role::kConstant : Role::kScalar;
}

PyObject* new_plain_dispatcher(PyTypeObject* type, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  const auto has = [&](const char* name) {
    return PyObject_HasAttrString(reinterpret_cast<PyObject*>(type), name) != 0;
  };
  if (has("_with_equation")) return new_dispatcher(type, dispatch_equation);
  if (has("_with_indices")) return new_dispatcher(type, dispatch_indices);
  if (has("_trace_if_fusing")) return new_dispatcher(type, dispatch_source);
  return new_dispatcher(type, has("_spell_out") ? dispatch_list : dispatch<run>);
}

nb::object make_dispatcher_type() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Dispatcher, vectorcall), READONLY}, {}};
  static PyMethodDef methods[] = {
      {"explain", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(dispatch<explain>)),
       METH_FASTCALL | METH_KEYWORDS,
       "explain($self, /, *args, out=None, **kwargs)\n--\n\n"
       "Describes the call with these arguments: its loops, its IR and its machine code. It runs nothing."},
      {}};
  PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(new_plain_dispatcher)},
                         {Py_tp_dealloc, reinterpret_cast<void*>(delete_dispatcher)},
                         {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                         {Py_tp_members, members},
                         {Py_tp_methods, methods},
                         {}};
  PyType_Spec spec{"shapejit._core.Dispatcher", sizeof(Dispatcher), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_VECTORCALL, slots};
  return new_reference(PyType_FromSpec(&spec));
}

}  // namespace

void raise_in_python() noexcept {
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const nb::builtin_exception& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const graph::OperatorError& error) {
    PyErr_SetString((error.is_index_error() ? index_error_type : error_type).ptr(), error.what());
  } catch (const IndexError& error) {
    PyErr_SetString(index_error_type.ptr(), error.what());
  } catch (const std::exception& error) {
    PyErr_SetString(error_type.ptr(), error.what());
  }
}

nb::object call_unseen_by_dynamo(nb::handle function, PyObject* const* arguments, std::size_t count,
                                 PyObject* keywords) {
  const nb::object set_hook = imported_attribute("torch._C._dynamo.eval_frame", "set_eval_frame");
  if (set_hook.is_none()) return call_python(function, arguments, count, keywords);
  const nb::object hook = set_hook(nb::none());
  try {
    nb::object result = call_python(function, arguments, count, keywords);
    set_hook(hook);
    return result;
  } catch (const nb::python_error&) {
    set_hook(hook);
    throw;
  }
}

PyObject* new_dispatcher(PyTypeObject* type, vectorcallfunc call) {
  // Before Python 3.12, a subclass does not inherit this flag.
  if (type->tp_call == PyVectorcall_Call) type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
  PyObject* const self = type->tp_alloc(type, 0);
  if (self == nullptr) return nullptr;
  reinterpret_cast<Dispatcher*>(self)->vectorcall = call;
  std::construct_at(&forms_of(self));
  return self;
}

void delete_dispatcher(PyObject* self) {
  PyTypeObject* const type = Py_TYPE(self);
  std::destroy_at(&forms_of(self));
  type->tp_free(self);
  Py_DECREF(type);
}

void bind_dispatcher(nb::module_& module) {
  error_type = nb::getattr(module, "Error").release();
  index_error_type = nb::getattr(module, "IndexError").release();
  dim_keyword = nb::make_tuple(nb::steal(PyUnicode_InternFromString("dim"))).release();
  module.attr("Dispatcher") = make_dispatcher_type();
  nb::enum_<Role>(module, "Role")
      .value("ARRAY", Role::kArray)
      .value("SCALAR", Role::kScalar)
      .value("CONSTANT", Role::kConstant);
  nb::class_<Recipe>(module, "Recipe")
      .def(nb::init<Program, std::vector<Role>, nb::object, std::vector<std::vector<double>>>(), nb::arg(),
           nb::arg(), nb::arg().none(), nb::arg());
  module.def("role_of", role_of, nb::arg("value").none());
}

}  // namespace shapejit::python
