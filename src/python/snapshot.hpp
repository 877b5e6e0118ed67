#pragma once

#include <cstdint>
#include <vector>

#include "bindings.hpp"

namespace shapejit::python {

// What some Python objects held at one time. Checking that they still do compares pointers, and runs no code.
//
// It keeps no watched object alive. Each must be one that the caller holds at every check, or have been found
// in an object that was watched before it. What it finds, it holds weakly if Python can.
class Snapshot {
 public:
  // One entry of a dict, or its absence.
  void watch_item(nb::handle dict, nb::handle key);
  // The same in an object's __dict__.
  void watch_own_attribute(nb::handle object, nb::handle name) { add(Place::kOwnAttribute, object, name); }
  // What a member descriptor, as __slots__ makes, gives for an object.
  void watch_slot(nb::handle object, nb::handle descriptor) { add(Place::kSlot, object, descriptor); }
  // An object's class, and every attribute of that class and its bases.
  void watch_class_of(nb::handle object);
  // All of a cell, a list or a dict; a function's code and defaults; the attributes of a class.
  void watch_contents(nb::handle object);

  bool holds() const;
  // A list of all that it keeps alive, for the garbage collector.
  nb::handle kept() const { return kept_; }

 private:
  enum class Place : std::uint8_t {
    kItem,
    kOwnAttribute,
    kSlot,
    kClass,
    kClassVersion,
    kCell,
    kFunction,
    kList,
    kDict,
  };

  struct Watch {
    Place place;
    nb::handle owner;
    nb::handle key;
    nb::handle seen;          // not valid where nothing was; a tuple for a function, a list or a dict
    unsigned version = 0;     // of a class
    Py_ssize_t position = 0;  // of an item, for PyDict_Next
  };

  static nb::object copy_of(const Watch& watch);
  static bool still_holds(const Watch& watch);
  void add(Place place, nb::handle owner, nb::handle key = {});
  void remember(nb::handle seen);

  std::vector<Watch> watches_;
  std::vector<const PyWeakReference*> weak_references_;
  nb::list kept_;
};

// The slots that let the garbage collector see through a class with kept(). The list breaks any cycle.
template <class Keeper>
const PyType_Slot* collected_through_kept() {
  constexpr traverseproc kTraverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self)) Py_VISIT(nb::inst_ptr<Keeper>(self)->kept().ptr());
    return 0;
  };
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(kTraverse)}, {}};
  return slots;
}

}  // namespace shapejit::python
