#pragma once

#include <nanobind/nanobind.h>
#include <shapejit/dims.hpp>
#include <shapejit/dtype.hpp>

#include <cstdint>
#include <string>

#include "interpreter_lock.hpp"
#include "ir/dtypes.hpp"
#include "ops/dialect.hpp"
#include "ops/layout.hpp"

namespace shapejit::python {

// Why an operand cannot be used, as in "is big-endian". Whoever knows the operand's name makes it an Error.
struct Refusal {
  std::string reason;
};

// An array as its library holds it. No View describes one that is negated or has odd strides.
struct Array {
  void* data;
  DType dtype;
  bool writable;
  bool negated;  // the memory holds the opposite of each value
  Dims shape;
  Dims byte_strides;
};

struct Allocation {
  nb::object array;
  void* data;
};

// What a call needs from NumPy or from PyTorch. Any member may throw a Refusal.
class ArrayLibrary {
 public:
  // How it promotes at this moment.
  virtual ops::Dialect dialect() const = 0;
  // Refuses a thread that is in no state to compute on real data, as under a tracer. Once for each call.
  virtual void check_thread() const {}
  virtual void describe(nb::handle array, Array& description) const = 0;
  virtual Allocation allocate(const ops::Layout& layout) const = 0;
  // Other elements of the same memory, or None if its arrays cannot have those strides. All counts bytes.
  virtual nb::object view(nb::handle array, const ops::Layout& layout, std::int64_t offset) const = 0;
  // As `describe`, for an array that is only to be viewed. A view keeps gradients, so those are not refused.
  virtual void describe_for_view(nb::handle array, Array& description) const { describe(array, description); }
  // A quicker `describe`, which may skip the refusals and leave `negated` unset.
  virtual void outline(nb::handle array, Array& description) const { describe(array, description); }
  // The same values in memory that a View can describe.
  virtual nb::object copy(nb::handle array) const = 0;
  virtual void assign(nb::handle target, nb::handle source) const = 0;
  // Comes before a kernel writes to the caller's array.
  virtual void announce_write(nb::handle /*array*/) const {}

 protected:
  ~ArrayLibrary() = default;
};

// None of these imports a library: an object can be of its types only once the caller has.
bool is_numpy_array(nb::handle object);
bool is_numpy_number(nb::handle object);
bool is_torch_tensor(nb::handle object);

// For a dtype that shapejit lacks, the widest of its kind.
DType dtype_of_numpy_number(nb::handle number);

const ArrayLibrary& numpy_library();
const ArrayLibrary& torch_library();

// Whether a subclass changes what arithmetic means, as one with a unit or a mask does. What it inherits from
// `plain`, a class of the library itself, does not count.
bool has_own_meaning(nb::handle subclass, nb::handle plain);

// An attribute of a module that is already imported, or None.
inline nb::object imported_attribute(const char* module, const char* name) {
  const nb::handle found = PyDict_GetItemString(PyImport_GetModuleDict(), module);
  return found.is_valid() ? nb::getattr(found, name, nb::none()) : nb::none();
}

inline nb::object tuple_of(const Dims& values) {
  nb::object tuple = new_reference(PyTuple_New(std::ssize(values)));
  for (std::size_t i = 0; i < values.size(); ++i)
    PyTuple_SET_ITEM(tuple.ptr(), i, nb::int_(values[i]).release().ptr());
  return tuple;
}

inline std::string attribute_text(nb::handle object, const char* name) {
  return nb::str(nb::handle(nb::getattr(object, name))).c_str();
}

Refusal unsupported_dtype(nb::handle array, bool is_complex);

}  // namespace shapejit::python
