// NumPy's arrays are read through its C structures: the buffer protocol alone costs as much as a small ufunc.
#include "array_library.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>
#include <shapejit/tensor.hpp>

#include <array>
#include <memory>
#include <optional>

namespace shapejit::python {
namespace {

// NumPy aligns to 16 bytes. From this size on, stores that split cache lines cost more than a Tensor does.
constexpr std::int64_t kAlignedResultBytes = 16 << 10;

// In the order of DType.
constexpr std::array<int, 10> kNumpyTypes{NPY_BOOL,  NPY_UINT8,   NPY_INT8,   NPY_INT16,   NPY_INT32,
                                          NPY_INT64, NPY_FLOAT16, NPY_NOTYPE, NPY_FLOAT32, NPY_FLOAT64};

constexpr auto kDTypesOfNumpy = [] {
  std::array<std::optional<DType>, NPY_NTYPES_LEGACY> dtypes{};
  for (std::size_t i = 0; i < kNumpyTypes.size(); ++i) {
    if (kNumpyTypes[i] != NPY_NOTYPE) dtypes[kNumpyTypes[i]] = static_cast<DType>(i);
  }
  dtypes[NPY_LONGLONG] = DType::kI64;
  return dtypes;
}();

bool numpy_is_imported() {
  if (PyArray_API != nullptr) [[likely]]
    return true;
  if (imported_attribute("numpy", "ndarray").is_none()) return false;
  if (_import_array() < 0) throw nb::python_error();
  return true;
}

PyArrayObject* ndarray(nb::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

nb::object new_reference(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

[[gnu::cold]] void refuse_masks(nb::handle array) {
  const nb::object masked = imported_attribute("numpy.ma", "MaskedArray");
  if (!masked.is_none() && nb::isinstance(array, masked)) {
    throw Refusal{"is a masked array, whose mask would be lost; pass its data or its filled()"};
  }
}

class NumpyLibrary final : public ArrayLibrary {
 public:
  ops::Dialect dialect() const override { return ops::kNumPyDialect; }

  void describe(nb::handle object, Array& description) const override {
    PyArrayObject* const array = ndarray(object);
    if (!PyArray_CheckExact(object.ptr())) refuse_masks(object);
    const int type = PyArray_TYPE(array);
    if (type < 0 || type >= NPY_NTYPES_LEGACY || !kDTypesOfNumpy[type]) {
      throw unsupported_dtype(object, PyTypeNum_ISCOMPLEX(type));
    }
    if (PyArray_ISBYTESWAPPED(array)) {
      throw Refusal{"is big-endian; convert it with array.astype(array.dtype.newbyteorder('='))"};
    }
    description.data = PyArray_DATA(array);
    description.dtype = *kDTypesOfNumpy[type];
    description.writable = PyArray_ISWRITEABLE(array);
    description.negated = false;
    for (int i = 0; i < PyArray_NDIM(array); ++i) {
      description.shape.push_back(PyArray_DIM(array, i));
      description.byte_strides.push_back(PyArray_STRIDE(array, i));
    }
  }

  Allocation allocate(const ops::Layout& layout) const override {
    const int type = kNumpyTypes[static_cast<std::size_t>(layout.dtype)];
    if (type == NPY_NOTYPE) throw Refusal{"is bf16, which NumPy lacks; cast it with to()"};
    Dims byte_strides = layout.strides;
    for (std::int64_t& stride : byte_strides) stride *= size_of(layout.dtype);
    std::int64_t bytes = size_of(layout.dtype);
    for (const std::int64_t extent : layout.shape) bytes *= extent;

    std::unique_ptr<Tensor> buffer;
    if (bytes >= kAlignedResultBytes)
      buffer = std::make_unique<Tensor>(layout.dtype, layout.shape, layout.strides);
    nb::object array = new_reference(PyArray_New(
        &PyArray_Type, static_cast<int>(layout.shape.size()), layout.shape.data(), type, byte_strides.data(),
        buffer ? buffer->data() : nullptr, 0, buffer ? NPY_ARRAY_WRITEABLE : 0, nullptr));
    if (buffer) {
      nb::capsule owner(buffer.release(), [](void* tensor) noexcept { delete static_cast<Tensor*>(tensor); });
      if (PyArray_SetBaseObject(ndarray(array), owner.release().ptr()) < 0) throw nb::python_error();
    }
    return {array, PyArray_DATA(ndarray(array))};
  }

  nb::object copy(nb::handle array) const override {
    return new_reference(PyArray_NewCopy(ndarray(array), NPY_KEEPORDER));
  }

  void assign(nb::handle target, nb::handle source) const override {
    if (PyArray_CopyInto(ndarray(target), ndarray(source)) < 0) throw nb::python_error();
  }
};

}  // namespace

bool is_numpy_array(nb::handle object) { return numpy_is_imported() && PyArray_Check(object.ptr()); }

bool is_numpy_number(nb::handle object) {
  PyObject* const scalar = object.ptr();
  return numpy_is_imported() && !PyArray_IsScalar(scalar, Timedelta) &&
         (PyArray_IsScalar(scalar, Bool) || PyArray_IsScalar(scalar, Integer) ||
          PyArray_IsScalar(scalar, Floating));
}

const ArrayLibrary& numpy_library() {
  static constexpr NumpyLibrary kLibrary;
  return kLibrary;
}

}  // namespace shapejit::python
