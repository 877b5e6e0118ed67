#include "arguments.hpp"

#include <algorithm>
#include <cstring>

#include "packed.hpp"

namespace shapejit::python {
namespace {

bool is_out(PyObject* keyword) {
  return PyUnicode_GET_LENGTH(keyword) == 3 && PyUnicode_IS_ASCII(keyword) &&
         std::memcmp(PyUnicode_DATA(keyword), "out", 3) == 0;
}

// NumPy takes such a number, as an IntEnum is, for an int64 or a float64.
bool is_of_subclass(nb::handle number) {
  return !PyFloat_CheckExact(number.ptr()) && !PyLong_CheckExact(number.ptr()) && !PyBool_Check(number.ptr());
}

}  // namespace

bool are_same_keywords(PyObject* a, PyObject* b) {
  if (a == b) return true;
  if (count_of(a) != count_of(b)) return false;
  for (std::size_t i = 0; i < count_of(a); ++i) {
    PyObject* const name = PyTuple_GET_ITEM(a, i);
    PyObject* const other = PyTuple_GET_ITEM(b, i);
    if (name != other && PyUnicode_Compare(name, other) != 0) return false;
  }
  return true;
}

Kind kind_of(nb::handle object) {
  PyObject* const value = object.ptr();
  if (PyFloat_CheckExact(value) || PyLong_Check(value)) return Kind::kNumber;
  if (object.is_none() || PyUnicode_Check(value)) return Kind::kOther;
  if (is_packed_array(object)) return Kind::kPacked;
  if (is_numpy_array(object)) return Kind::kNumpyArray;
  if (is_torch_tensor(object)) return Kind::kTorchTensor;
  if (is_numpy_number(object)) return Kind::kNumpyNumber;
  return PyFloat_Check(value) ? Kind::kNumber : Kind::kOther;
}

const ArrayLibrary& library_of(Kind kind) {
  return kind == Kind::kTorchTensor ? torch_library() : numpy_library();
}

Scalar scalar_of(nb::handle number) {
  PyObject* const value = number.ptr();
  if (PyFloat_Check(value)) return PyFloat_AS_DOUBLE(value);
  if (PyBool_Check(value)) return value == Py_True;
  if (!PyLong_Check(value)) {
    const nb::object item = number.attr("item")();  // a long double stays as it is
    return kind_of(item) == Kind::kNumber ? scalar_of(item) : scalar_of(nb::float_(item));
  }
  int overflow = 0;
  const std::int64_t integer = PyLong_AsLongLongAndOverflow(value, &overflow);
  if (overflow == 0) return integer;
  const std::uint64_t large = PyLong_AsUnsignedLongLong(value);
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  throw Error("an integer must fit in an int64 or a uint64; pass a larger one as a float");
}

bool is_same_value(nb::handle given, nb::handle kept) {
  if (given.is(kept)) return true;
  if (!given.type().is(kept.type())) return false;
  if (is_sequence(given)) {
    // Comparing items can run Python code that changes a list, so the sizes are read anew.
    for (Py_ssize_t i = 0; i < std::min(Py_SIZE(given.ptr()), Py_SIZE(kept.ptr())); ++i) {
      const nb::handle item = PySequence_Fast_GET_ITEM(given.ptr(), i);
      const nb::handle other = PySequence_Fast_GET_ITEM(kept.ptr(), i);
      if (!item.is(other) && !is_same_value(nb::borrow(item), nb::borrow(other))) return false;
    }
    return Py_SIZE(given.ptr()) == Py_SIZE(kept.ptr());
  }
  if (PyFloat_Check(given.ptr())) return scalar_of(given) == scalar_of(kept);
  return is_numpy_number(given) ? given.attr("tobytes")().equal(kept.attr("tobytes")()) : given.equal(kept);
}

Arguments::Arguments(PyObject* const* objects, std::size_t positional_count, PyObject* keywords,
                     CallMemory& memory)
    : values_(positional_count + count_of(keywords), memory),
      positional_count_(positional_count),
      keywords_(keywords) {
  for (std::size_t i = 0; i < positional_count + count_of(keywords); ++i) {
    if (i < positional_count || !is_out(PyTuple_GET_ITEM(keywords, i - positional_count))) {
      add(objects[i]);
    } else if (objects[i] != Py_None) {
      out_ = objects[i];
    }
  }
  if (has_typed_numbers_) settle_typed_numbers();
  if (result_kind_ != Kind::kNumber) dialect_ = library_of(result_kind_).dialect();
}

void Arguments::add(nb::handle object) {
  const Kind kind = kind_of(object);
  values_.add(Value{object, kind});
  has_typed_numbers_ |= kind == Kind::kNumpyNumber || (kind == Kind::kNumber && is_of_subclass(object));
  if (is_array(kind))
    result_kind_ = std::max(result_kind_, kind == Kind::kPacked ? packed_array(object).origin : kind);
}

void Arguments::settle_typed_numbers() {
  for (Value& value : values_) {
    if (result_kind_ == Kind::kNumpyArray && value.kind == Kind::kNumber && is_of_subclass(value.object))
      value.own_dtype = scalar_of(value.object).dtype();
    if (value.kind != Kind::kNumpyNumber) continue;
    if (!is_array(result_kind_)) result_kind_ = Kind::kNumpyNumber;
    value = is_array(result_kind_)
                ? Value{value.object, Kind::kNumber}
                : Value{rank0_arrays_.emplace_back(value.object.attr("__array__")()), Kind::kNumpyArray};
    if (result_kind_ == Kind::kNumpyArray) value.own_dtype = dtype_of_numpy_number(value.object);
  }
}

nb::tuple Arguments::positional_tuple() const {
  nb::list list;
  for (const Value& value : values().first(positional_count_)) list.append(value.object);
  return nb::tuple(list);
}

nb::dict Arguments::keyword_dict() const {
  nb::dict dict;
  if (!keywords_.is_valid()) return dict;
  for (std::size_t i = positional_count_; const nb::handle keyword : nb::borrow<nb::tuple>(keywords_)) {
    if (!is_out(keyword.ptr())) dict[keyword] = values_[i++].object;
  }
  return dict;
}

}  // namespace shapejit::python
