// A Script replays one call of a fused function, for later calls that pass its checks.
// It runs no bytecode: it checks a Snapshot, redoes the arithmetic among numbers, and calls the programs.
#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>
#include <structmember.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "bindings.hpp"
#include "dispatcher.hpp"
#include "interpreter_lock.hpp"
#include "snapshot.hpp"

namespace shapejit::python {
namespace {

using Objects = std::span<PyObject* const>;

// A script that needs more goes to the heap.
constexpr std::size_t kStackSlots = 64;

// Where a value is: an argument or the result of a call from 0 up, and a constant from -1 down.
using Slot = std::ptrdiff_t;

class Script {
 public:
  // For calls with these keywords, and arguments of exactly these types. The arguments fill the first slots.
  Script(const nb::tuple& types, const nb::tuple& keywords)
      : types_(keep(types)), keywords_(keep(keywords)), slot_count_(static_cast<Slot>(types.size())) {}

  Slot constant(nb::handle value) {
    constants_.push_back(keep(value).ptr());
    return -std::ssize(constants_);
  }

  // `keywords` names the last of the arguments, as in a vectorcall.
  Slot call(Slot function, std::vector<Slot> arguments, const nb::tuple& keywords) {
    widest_call_ = std::max(widest_call_, arguments.size());
    const std::size_t positional_count = arguments.size() - keywords.size();
    steps_.push_back({function,
                      {},
                      std::move(arguments),
                      positional_count,
                      keywords.size() != 0 ? keep(keywords).ptr() : nullptr});
    return result_ = slot_count_++;
  }

  // The script serves a call only if the slot has this value.
  void expect(Slot slot, nb::handle value) { steps_.push_back({slot, keep(value)}); }

  // The steps so far have no effects, and only decide whether it serves a call. So does the snapshot.
  void end_checks(nb::handle snapshot) {
    snapshot_ = &nb::cast<const Snapshot&>(keep(snapshot));
    check_count_ = steps_.size();
  }

  // Makes this slot the script's result. By default, that is the result of its last call.
  void give(Slot slot) { result_ = slot; }

  // The result is not valid if the call fails one of the checks.
  [[gnu::always_inline]] nb::object run(Objects arguments, PyObject* keywords) const {
    if (!has_types_of(arguments) || !are_same_keywords(keywords, keywords_.ptr())) return {};
    std::array<PyObject*, kStackSlots> stack;
    const std::size_t room = slot_count_ + widest_call_;
    const auto heap = room > kStackSlots ? std::make_unique<PyObject*[]>(room) : nullptr;
    Values values(arguments, constants_, heap ? heap.get() : stack.data());
    for (const Step& step : std::span(steps_).first(check_count_)) {
      if (!(step.expected.is_valid() ? is_same_value(values[step.slot], step.expected) : values.add(step)))
        return decline();
    }
    if (snapshot_ != nullptr && !snapshot_->holds()) return {};
    for (const Step& step : std::span(steps_).subspan(check_count_)) {
      if (!values.add(step)) throw nb::python_error();
    }
    return nb::borrow(values[result_]);
  }

  nb::handle kept() const { return kept_; }

 private:
  // A check of a slot's value, or a call of the function in a slot.
  struct Step {
    Slot slot;
    nb::handle expected;  // not valid for a call
    std::vector<Slot> arguments;
    std::size_t positional_count = 0;
    PyObject* keywords = nullptr;
  };

  // The values of the slots in one run. It owns the results of its calls.
  class Values {
   public:
    Values(Objects arguments, Objects constants, PyObject** room)
        : arguments_(arguments), constants_(constants), results_(room), end_(room) {}
    Values(const Values&) = delete;
    Values& operator=(const Values&) = delete;
    ~Values() {
      while (end_ != results_) Py_DECREF(*--end_);
    }

    PyObject* operator[](Slot slot) const {
      if (slot < 0) return constants_[~slot];
      return slot < std::ssize(arguments_) ? arguments_[slot] : results_[slot - std::ssize(arguments_)];
    }

    // False if the call raised. Its arguments are lined up in the room that is still free.
    [[gnu::always_inline]] bool add(const Step& call) {
      for (PyObject** argument = end_; const Slot slot : call.arguments) *argument++ = (*this)[slot];
      PyObject* const function = (*this)[call.slot];
      *end_ = or_sleep_at_exit(
          [&] { return PyObject_Vectorcall(function, end_, call.positional_count, call.keywords); });
      if (*end_ == nullptr) return false;
      ++end_;
      return true;
    }

   private:
    Objects arguments_;
    Objects constants_;
    PyObject** results_;
    PyObject** end_;
  };

  nb::handle keep(nb::handle object) {
    kept_.append(object);
    return object;
  }

  bool has_types_of(Objects arguments) const {
    if (PyTuple_GET_SIZE(types_.ptr()) != std::ssize(arguments)) return false;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!nb::handle(arguments[i]).type().is(PyTuple_GET_ITEM(types_.ptr(), i))) return false;
    }
    return true;
  }

  // If arithmetic fails, as by a division by zero, the function's own code runs, and may catch the error.
  static nb::object decline() {
    if (PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
    PyErr_Clear();
    return {};
  }

  nb::list kept_;
  nb::handle types_;
  nb::handle keywords_;
  std::vector<PyObject*> constants_;
  std::vector<Step> steps_;
  std::size_t check_count_ = 0;
  const Snapshot* snapshot_ = nullptr;
  Slot slot_count_;
  Slot result_ = 0;
  std::size_t widest_call_ = 0;
};

struct Scripted {
  Dispatcher base;
  // A tuple of Scripts, or null. It is replaced and never changed, so a script may run code that adds
  // another.
  PyObject* scripts;
};

PyObject*& scripts_of(PyObject* self) { return reinterpret_cast<Scripted*>(self)->scripts; }

PyObject* call_by_script(PyObject* self, PyObject* const* objects, std::size_t flagged_count,
                         PyObject* keywords) noexcept {
  return answer_python([&] {
    const std::size_t count = PyVectorcall_NARGS(flagged_count);
    const Objects arguments(objects, count + count_of(keywords));
    const nb::object scripts = nb::borrow(scripts_of(self));
    for (Py_ssize_t i = 0; scripts.is_valid() && i < PyTuple_GET_SIZE(scripts.ptr()); ++i) {
      const Script& script = *nb::inst_ptr<Script>(PyTuple_GET_ITEM(scripts.ptr(), i));
      if (nb::object result = script.run(arguments, keywords); result.is_valid()) return result;
    }
    return call_unseen_by_dynamo(nb::getattr(self, "_call_anew"), objects, count, keywords);
  });
}

nb::object make_scripted_type(nb::handle dispatcher) {
  constexpr newfunc kNew = [](PyTypeObject* type, PyObject*, PyObject*) {
    return new_dispatcher(type, call_by_script);
  };
  constexpr traverseproc kTraverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(scripts_of(self));
    return 0;
  };
  constexpr destructor kDelete = [](PyObject* self) {
    PyObject_GC_UnTrack(self);
    Py_CLEAR(scripts_of(self));
    delete_dispatcher(self);
  };
  static PyMemberDef members[] = {{"_scripts", T_OBJECT_EX, offsetof(Scripted, scripts), 0}, {}};
  PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(kNew)},
                         {Py_tp_traverse, reinterpret_cast<void*>(kTraverse)},
                         {Py_tp_dealloc, reinterpret_cast<void*>(kDelete)},
                         {Py_tp_members, members},
                         {}};
  PyType_Spec spec{"shapejit._core.Scripted", sizeof(Scripted), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
  return new_reference(PyType_FromSpecWithBases(&spec, dispatcher.ptr()));
}

}  // namespace

void bind_scripts(nb::module_& module) {
  module.attr("Scripted") = make_scripted_type(nb::getattr(module, "Dispatcher"));
  nb::class_<Script>(module, "Script", nb::type_slots(collected_through_kept<Script>()))
      .def(nb::init<const nb::tuple&, const nb::tuple&>())
      .def("constant", &Script::constant, nb::arg().none())
      .def("call", &Script::call)
      .def("expect", &Script::expect, nb::arg(), nb::arg().none())
      .def("give", &Script::give)
      .def("end_checks", &Script::end_checks);
  module.def("is_same_value", is_same_value, nb::arg().none(), nb::arg().none());
}

}  // namespace shapejit::python
