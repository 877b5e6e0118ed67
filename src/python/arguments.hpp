#pragma once

#include <nanobind/nanobind.h>
#include <shapejit/scalar.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "array_library.hpp"
#include "call_memory.hpp"

namespace shapejit::python {

// What a Python object is to a call.
enum class Kind : std::uint8_t { kOther, kNumber, kNumpyNumber, kNumpyArray, kTorchTensor, kPacked };

Kind kind_of(nb::handle object);
constexpr bool is_array(Kind kind) { return kind >= Kind::kNumpyArray; }
// Of an array that is not packed.
const ArrayLibrary& library_of(Kind kind);

// Of a kNumber or a kNumpyNumber. Throws Error for an integer beyond 64 bits.
Scalar scalar_of(nb::handle number);

inline bool is_sequence(nb::handle object) {
  return PyTuple_Check(object.ptr()) || PyList_Check(object.ptr());
}

// Stricter than ==, for which 1, 1.0 and True are the same, 0.0 and -0.0 too, and NaN is not itself.
bool is_same_value(nb::handle given, nb::handle kept);

// Of a vectorcall's keywords, which are a tuple or null.
inline std::size_t count_of(PyObject* keywords) {
  return keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0;
}
bool are_same_keywords(PyObject* a, PyObject* b);

// The arguments of one vectorcall, with `out` set aside. NumPy's scalars count as numbers, except in a call
// that has no array: there they are rank-0 arrays.
class Arguments {
 public:
  struct Value {
    nb::handle object;
    Kind kind;                       // never kNumpyNumber
    std::optional<DType> own_dtype;  // the dtype that a number promotes as, if it does as an array
  };

  Arguments(PyObject* const* objects, std::size_t positional_count, PyObject* keywords, CallMemory& memory);

  // Those given by position, then those given by keyword.
  std::span<const Value> values() const { return values_; }
  std::size_t positional_count() const { return positional_count_; }
  // A tuple of names, which may include "out"; not valid if there are none.
  nb::handle keywords() const { return keywords_; }
  // Not valid if it is absent or None.
  nb::handle out() const { return out_; }
  // The kind of the results: a tensor if any argument is one, otherwise an array, otherwise a number.
  Kind result_kind() const { return result_kind_; }
  // That of the results' library.
  ops::Dialect dialect() const { return dialect_; }

  nb::tuple positional_tuple() const;
  nb::dict keyword_dict() const;  // without `out`

 private:
  void add(nb::handle object);
  void settle_typed_numbers();

  BoundedList<Value> values_;
  std::size_t positional_count_;
  nb::handle keywords_;
  nb::handle out_;
  Kind result_kind_ = Kind::kNumber;
  ops::Dialect dialect_;
  bool has_typed_numbers_ = false;
  std::vector<nb::object> rank0_arrays_;
};

}  // namespace shapejit::python
