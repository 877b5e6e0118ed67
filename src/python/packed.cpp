#include "packed.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "api/internal.hpp"
#include "bindings.hpp"
#include "interpreter_lock.hpp"

namespace shapejit::python {
namespace {

nb::handle packed_type;

std::int64_t integer_argument(const char* subject, nb::handle value) {
  std::int64_t integer = 0;
  if (PyBool_Check(value.ptr()) || !nb::try_cast(value, integer))
    nb::raise_type_error("%s must be an integer, not %s", subject, Py_TYPE(value.ptr())->tp_name);
  return integer;
}

PackedArray pack_array(nb::handle array, nb::handle dimension) {
  const std::int64_t sum_dim = integer_argument("pack: sum_dim", dimension);
  const LoneArray factor("pack", "factor", array);
  const Kind kind = kind_of(array);
  const View& view = factor.view();
  const Unlocked unlocked;
  return {pack(view, sum_dim), kind, sum_dim == -1 || sum_dim == std::ssize(view.shape()) - 1};
}

PackedArray pack_filters_array(nb::handle array, nb::handle count) {
  const std::int64_t groups = integer_argument("pack_filters: groups", count);
  const LoneArray weight("pack_filters", "weight", array);
  const Kind kind = kind_of(array);
  const View& view = weight.view();
  const Unlocked unlocked;
  return {pack_filters(view, groups), kind, false, groups};
}

nb::object matmul_of(nb::handle a, nb::handle b) { return imported_attribute("shapejit", "matmul")(a, b); }

std::optional<std::string> format_of(const PackedArray& self) {
  const formats::Format format = PackedAccess::format(self.packed);
  return format.is_quantized() ? std::optional(std::string(format.quantization->name)) : std::nullopt;
}

std::optional<std::string> activations_of(const PackedArray& self) {
  const formats::Format format = PackedAccess::format(self.packed);
  if (!format.is_quantized()) return std::nullopt;
  return format.quantizes_activations ? "i8" : "f32";
}

std::optional<int> sum_dim_of(const PackedArray& self) {
  if (self.groups) return std::nullopt;
  return self.sums_last ? -1 : -2;
}

std::string repr_of(const PackedArray& self) {
  std::string manner;
  if (self.groups)
    manner = *self.groups == 1 ? " as filters" : fmt::format(" as filters for {} groups", *self.groups);
  if (const std::optional<std::string> format = format_of(self))
    manner = fmt::format(" as {}, with {} activations", *format, activations_of(self).value());
  return fmt::format("<shapejit.Packed {}{}{}>", self.packed.dtype(), self.packed.shape(), manner);
}

}  // namespace

LoneArray::LoneArray(const char* operation, const char* name, nb::handle array)
    : definition_(runtime::Definition::parse(fmt::format("({0}) -> {0}", name))),
      operands_(*definition_, memory_) {
  const Kind kind = kind_of(array);
  if (kind != Kind::kNumpyArray && kind != Kind::kTorchTensor) {
    nb::raise_type_error("%s: %s must be a NumPy array or a PyTorch tensor, not %s", operation, name,
                         Py_TYPE(array.ptr())->tp_name);
  }
  operands_.add_input({array, kind});
}

bool is_packed_array(nb::handle object) { return object.type().is(packed_type); }

void bind_packed(nb::module_& module) {
  packed_type =
      nb::class_<PackedArray>(
          module, "Packed", nb::is_final(),
          "A constant weight, as `pack` or `pack_filters` makes it. It stands for its original as any input.")
          .def_prop_ro("dtype", [](const PackedArray& self) { return self.packed.dtype(); })
          .def_prop_ro("shape", [](const PackedArray& self) { return tuple_of(self.packed.shape()); })
          .def_prop_ro("sum_dim", sum_dim_of)
          .def_prop_ro("groups", [](const PackedArray& self) { return self.groups; })
          .def_prop_ro("format", format_of)
          .def_prop_ro("activations", activations_of)
          .def_prop_ro("mT",
                       [](const PackedArray& self) {
                         return PackedArray{self.packed.mT(), self.origin, !self.sums_last, self.groups};
                       })
          .def("__matmul__", [](nb::handle self, nb::handle other) { return matmul_of(self, other); })
          .def("__rmatmul__", [](nb::handle self, nb::handle other) { return matmul_of(other, self); })
          .def("__repr__", repr_of);
  packed_type.attr("__array_ufunc__") = nb::none();  // so that NumPy leaves `x @ w` to us
  module.def(
      "pack", pack_array, nb::arg("factor").none(), nb::arg("sum_dim") = -2,
      "Copies a constant matrix, or a batch of them, into the order in which matmul reads it.\n\n"
      "Products are to sum along `sum_dim`: -2 for w in x @ w, and -1 for w in linear(x, w) or w @ x.");
  module.def("pack_filters", pack_filters_array, nb::arg("weight").none(), nb::arg("groups") = 1,
             "Copies the constant weight of conv1d, conv2d or conv3d into the order in which they read it.");
}

}  // namespace shapejit::python
