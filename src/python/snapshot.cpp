#include "snapshot.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace shapejit::python {
namespace {

std::span<PyObject*> items_of(nb::handle sequence) {
  return {PySequence_Fast_ITEMS(sequence.ptr()),
          static_cast<std::size_t>(PySequence_Fast_GET_SIZE(sequence.ptr()))};
}

nb::tuple keys_and_values(nb::handle dict) {
  nb::list flat;
  for (const auto [key, value] : nb::borrow<nb::dict>(dict)) {
    flat.append(key);
    flat.append(value);
  }
  return nb::tuple(flat);
}

bool has_keys_and_values(nb::handle dict, std::span<PyObject*> flat) {
  if (2 * PyDict_GET_SIZE(dict.ptr()) != std::ssize(flat)) return false;
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t position = 0; PyDict_Next(dict.ptr(), &position, &key, &value) != 0;
       flat = flat.subspan(2)) {
    if (key != flat[0] || value != flat[1]) return false;
  }
  return true;
}

std::array<PyObject*, 3> parts_of_function(PyObject* function) {
  const auto or_none = [](PyObject* part) { return part != nullptr ? part : Py_None; };
  return {PyFunction_GET_CODE(function), or_none(PyFunction_GET_DEFAULTS(function)),
          or_none(PyFunction_GET_KW_DEFAULTS(function))};
}

// Looking where the entry was before is quicker than a lookup.
PyObject* item_of(PyObject* dict, PyObject* key, Py_ssize_t likely_position) {
  PyObject* found = nullptr;
  PyObject* value = nullptr;
  const bool is_there = PyDict_Next(dict, &likely_position, &found, &value) != 0 && found == key;
  return is_there ? value : PyDict_GetItemWithError(dict, key);
}

nb::object unless_it_failed(PyObject* result) {
  if (result == nullptr) PyErr_Clear();
  return nb::steal(result);
}

// A class's version tag. Python zeroes it when the class or a base changes, and sets a new one at a lookup.
unsigned version_of(nb::handle type) { return reinterpret_cast<PyTypeObject*>(type.ptr())->tp_version_tag; }

}  // namespace

void Snapshot::watch_item(nb::handle dict, nb::handle key) {
  add(Place::kItem, dict, key);
  Py_ssize_t position = 0;
  for (PyObject* found = nullptr; found != key.ptr();) {
    watches_.back().position = position;
    if (PyDict_Next(dict.ptr(), &position, &found, nullptr) == 0) break;
  }
}

void Snapshot::watch_class_of(nb::handle object) {
  add(Place::kClass, object);
  watch_contents(object.type());
}

void Snapshot::watch_contents(nb::handle object) {
  if (PyCell_Check(object.ptr())) {
    add(Place::kCell, object);
  } else if (PyFunction_Check(object.ptr())) {
    add(Place::kFunction, object);
  } else if (PyType_Check(object.ptr())) {
    nb::hasattr(object, "__init__");  // the lookup that gives it a version
    watches_.push_back({Place::kClassVersion, object, {}, {}, version_of(object)});
  } else if (PyList_Check(object.ptr())) {
    add(Place::kList, object);
  } else if (PyDict_Check(object.ptr())) {
    add(Place::kDict, object);
  } else {
    nb::raise_type_error("the contents of a %s cannot be watched", Py_TYPE(object.ptr())->tp_name);
  }
}

void Snapshot::add(Place place, nb::handle owner, nb::handle key) {
  Watch watch{place, owner, key, {}};
  const nb::object seen = copy_of(watch);
  if (key.is_valid()) kept_.append(key);
  if (seen.is_valid()) remember(seen);
  watch.seen = seen;
  watches_.push_back(watch);
}

// Holds it weakly if it can, so that a snapshot does not keep alive a model from which it read one number.
void Snapshot::remember(nb::handle seen) {
  if (Py_TYPE(seen.ptr())->tp_weaklistoffset == 0) return kept_.append(seen);
  const nb::weakref reference(seen);
  kept_.append(reference);
  weak_references_.push_back(reinterpret_cast<const PyWeakReference*>(reference.ptr()));
}

nb::object Snapshot::copy_of(const Watch& watch) {
  PyObject* const owner = watch.owner.ptr();
  PyObject* const key = watch.key.ptr();
  switch (watch.place) {
    case Place::kItem:
      return nb::borrow(PyDict_GetItemWithError(owner, key));
    case Place::kOwnAttribute: {
      const nb::object dict = unless_it_failed(PyObject_GenericGetDict(owner, nullptr));
      return nb::borrow(dict.is_valid() ? PyDict_GetItemWithError(dict.ptr(), key) : nullptr);
    }
    case Place::kSlot:
      return unless_it_failed(Py_TYPE(key)->tp_descr_get(key, owner, nullptr));
    case Place::kClass:
      return nb::borrow(watch.owner.type());
    case Place::kCell:
      return nb::borrow(PyCell_GET(owner));
    case Place::kFunction: {
      const auto [code, defaults, keyword_defaults] = parts_of_function(owner);
      return nb::make_tuple(nb::handle(code), nb::handle(defaults), nb::handle(keyword_defaults));
    }
    case Place::kList:
      return nb::tuple(watch.owner);
    case Place::kDict:
      return keys_and_values(watch.owner);
    case Place::kClassVersion:
      break;
  }
  return {};
}

// Weak references come first, since a dead object's address may have been reused. Watches then go in order,
// since each shows that the owners of later ones are still alive.
bool Snapshot::holds() const {
  for (const PyWeakReference* reference : weak_references_) {
    if (reference->wr_object == Py_None) return false;
  }
  for (const Watch& watch : watches_) {
    if (!still_holds(watch)) return false;
  }
  return true;
}

[[gnu::always_inline]] inline bool Snapshot::still_holds(const Watch& watch) {
  switch (watch.place) {
    case Place::kFunction: {
      const auto [code, defaults, keyword_defaults] = parts_of_function(watch.owner.ptr());
      PyObject* const* const seen = &PyTuple_GET_ITEM(watch.seen.ptr(), 0);
      return code == seen[0] && defaults == seen[1] && keyword_defaults == seen[2];
    }
    case Place::kItem:
      return watch.seen.is(item_of(watch.owner.ptr(), watch.key.ptr(), watch.position));
    case Place::kClassVersion:
      return watch.version != 0 && version_of(watch.owner) == watch.version;
    case Place::kList:
      return std::ranges::equal(items_of(watch.owner), items_of(watch.seen));
    case Place::kDict:
      return has_keys_and_values(watch.owner, items_of(watch.seen));
    default:
      return copy_of(watch).is(watch.seen);
  }
}

void bind_snapshot(nb::module_& module) {
  nb::class_<Snapshot>(module, "Snapshot", nb::type_slots(collected_through_kept<Snapshot>()))
      .def(nb::init<>())
      .def("watch_item", &Snapshot::watch_item)
      .def("watch_own_attribute", &Snapshot::watch_own_attribute)
      .def("watch_slot", &Snapshot::watch_slot)
      .def("watch_class_of", &Snapshot::watch_class_of)
      .def("watch_contents", &Snapshot::watch_contents)
      .def("holds", &Snapshot::holds);
}

}  // namespace shapejit::python
