#include "array_library.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

namespace shapejit::python {
namespace {

// The hooks through which a subclass gives operators a meaning, and the operators that one such as
// numpy.matrix redefines directly.
constexpr std::array kMeaningfulMethods{"__array_ufunc__",
                                        "__array_function__",
                                        "__array_wrap__",
                                        "__array_finalize__",
                                        "__torch_function__",
                                        "__torch_dispatch__",
                                        "__add__",
                                        "__sub__",
                                        "__mul__",
                                        "__truediv__",
                                        "__pow__",
                                        "__matmul__",
                                        "__neg__",
                                        "__eq__",
                                        "__lt__",
                                        "__getitem__",
                                        "__setitem__"};

// Parameter and its kin turn PyTorch's hooks off with a built-in function.
bool defines(nb::handle type, const char* name) {
  const nb::object attributes = type.attr("__dict__");
  return PyMapping_HasKeyString(attributes.ptr(), name) != 0 &&
         !PyCFunction_Check(nb::object(attributes[name]).ptr());
}

}  // namespace

bool has_own_meaning(nb::handle subclass, nb::handle plain) {
  for (const nb::handle type : nb::tuple(subclass.attr("__mro__"))) {
    if (PyObject_IsSubclass(plain.ptr(), type.ptr()) == 1) continue;
    if (std::ranges::any_of(kMeaningfulMethods, [&](const char* name) { return defines(type, name); }))
      return true;
  }
  return false;
}

Refusal unsupported_dtype(nb::handle array, bool is_complex) {
  const std::string fact = fmt::format("has dtype {}; ", attribute_text(array, "dtype"));
  if (is_complex) return {fact + "complex numbers are not supported, so pass its real and imaginary parts"};
  std::vector<std::string_view> shared;
  std::vector<std::string_view> torch_only;
  for (const DTypeRow& row : kDTypeRows) (row.letter != 0 ? shared : torch_only).emplace_back(row.long_name);
  return {fmt::format("{}the supported dtypes are {} and PyTorch's {}", fact, fmt::join(shared, ", "),
                      fmt::join(torch_only, ", "))};
}

}  // namespace shapejit::python
