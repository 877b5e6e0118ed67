// NumPy's arrays are read through its C structures: the buffer protocol alone costs as much as a small ufunc.
#include "array_library.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_1_22_API_VERSION  // the first with memory handlers
#include <numpy/arrayobject.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>

#include "interpreter_lock.hpp"

namespace shapejit::python {
namespace {

// NumPy aligns to 16 bytes. From this size on, stores that split cache lines cost more than aligning does.
constexpr std::int64_t kAlignedResultBytes = 16 << 10;

constexpr std::size_t kLineBytes = 64;
constexpr std::size_t kPageBytes = 4096;
// From this size on, NumPy too asks for huge pages, which make the first touch several times cheaper.
constexpr std::size_t kHugeBlockBytes = 4 << 20;

// Lies just before its block.
struct BlockHeader {
  void* allocation;
  std::size_t bytes;
};

BlockHeader& header_of(void* block) { return static_cast<BlockHeader*>(block)[-1]; }

std::byte* align_up(std::byte* address, std::size_t alignment) {
  return address + (-std::bit_cast<std::uintptr_t>(address) % alignment);
}

// NumPy's malloc, calloc, realloc and free, for blocks that start on a cache line. Aligning by hand keeps
// malloc's reuse of a block that was just freed, which aligned_alloc loses.
void* allocate_block(void* /*context*/, std::size_t bytes) {
  auto* const allocation = static_cast<std::byte*>(std::malloc(sizeof(BlockHeader) + kLineBytes + bytes));
  if (allocation == nullptr) return nullptr;
  std::byte* const block = align_up(allocation + sizeof(BlockHeader), kLineBytes);
  header_of(block) = {allocation, bytes};
  if (bytes >= kHugeBlockBytes) madvise(align_up(block, kPageBytes), bytes - kPageBytes, MADV_HUGEPAGE);
  return block;
}

void* allocate_zeroed_block(void* context, std::size_t count, std::size_t size) {
  void* const block = allocate_block(context, count * size);
  return block != nullptr ? std::memset(block, 0, count * size) : nullptr;
}

void free_block(void* /*context*/, void* block, std::size_t /*bytes*/) {
  if (block != nullptr) std::free(header_of(block).allocation);
}

void* resize_block(void* context, void* block, std::size_t bytes) {
  void* const resized = allocate_block(context, bytes);
  if (resized == nullptr || block == nullptr) return resized;
  std::memcpy(resized, block, std::min(bytes, header_of(block).bytes));
  free_block(context, block, 0);
  return resized;
}

// By NumPy's letter for the type. It tells `long long` from `long`, though they are the same here.
constexpr auto kDTypesByLetter = [] {
  std::array<std::optional<DType>, 128> dtypes{};
  for (const DTypeRow& row : kDTypeRows) {
    if (row.letter != 0) dtypes[row.letter] = row.dtype;
  }
  dtypes[NPY_LONGLONGLTR] = dtypes[NPY_LONGLTR];
  dtypes[NPY_ULONGLONGLTR] = dtypes[NPY_ULONGLTR];
  return dtypes;
}();

// A type that NumPy does not define itself may have any letter.
std::optional<DType> dtype_in(const PyArray_Descr& descriptor) {
  const bool is_builtin = descriptor.type_num >= 0 && descriptor.type_num < NPY_NTYPES_LEGACY;
  return is_builtin ? kDTypesByLetter[descriptor.type] : std::nullopt;
}

bool numpy_is_imported() {
  if (PyArray_API != nullptr) [[likely]]
    return true;
  if (imported_attribute("numpy", "ndarray").is_none()) return false;
  if (_import_array() < 0) throw nb::python_error();
  return true;
}

PyArrayObject* ndarray(nb::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

[[gnu::cold]] void require_plain_meaning(nb::handle array) {
  const nb::object masked = imported_attribute("numpy.ma", "MaskedArray");
  if (!masked.is_none() && nb::isinstance(array, masked)) {
    throw Refusal{"is a masked array, whose mask would be lost; pass its data or its filled()"};
  }
  const nb::object memmap = imported_attribute("numpy", "memmap");
  if (array.type().is(memmap)) return;
  const nb::handle plain = nb::isinstance(array, memmap) ? nb::handle(memmap) : nb::handle(&PyArray_Type);
  if (has_own_meaning(array.type(), plain)) {
    throw Refusal{fmt::format(
        "is a {}, a subclass whose own meaning, such as a unit, would be lost; pass numpy.asarray() of it",
        attribute_text(array.type(), "__name__"))};
  }
}

// What NumPy calls to resize and to free the memory of an aligned result.
nb::handle aligned_handler() {
  static constinit PyDataMem_Handler handler{
      "shapejit", 1, {nullptr, allocate_block, allocate_zeroed_block, resize_block, free_block}};
  static constinit PyObject* capsule = nullptr;
  if (capsule == nullptr)
    capsule = new_reference(PyCapsule_New(&handler, "mem_handler", nullptr)).release().ptr();
  return capsule;
}

// Makes the array own its block, so that it can be resized, or made read-only and writeable again.
// PyDataMem_SetHandler around its creation would do the same, but costs a fifth of a 16 KB call.
void hand_block_over(nb::handle array, nb::handle handler) {
  reinterpret_cast<PyArrayObject_fields*>(array.ptr())->mem_handler = handler.inc_ref().ptr();
  PyArray_ENABLEFLAGS(ndarray(array), NPY_ARRAY_OWNDATA);
}

bool repeats_elements(const ops::Layout& layout) {
  for (std::size_t i = 0; i < layout.shape.size(); ++i) {
    if (layout.shape[i] > 1 && layout.strides[i] == 0) return true;
  }
  return false;
}

class NumpyLibrary final : public ArrayLibrary {
 public:
  ops::Dialect dialect() const override { return ops::kNumPyDialect; }

  void describe(nb::handle object, Array& description) const override {
    PyArrayObject* const array = ndarray(object);
    if (!PyArray_CheckExact(object.ptr())) require_plain_meaning(object);
    const std::optional<DType> dtype = dtype_in(*PyArray_DESCR(array));
    if (!dtype) throw unsupported_dtype(object, PyArray_ISCOMPLEX(array));
    if (PyArray_ISBYTESWAPPED(array)) {
      throw Refusal{"is big-endian; convert it with array.astype(array.dtype.newbyteorder('='))"};
    }
    description.data = PyArray_DATA(array);
    description.dtype = *dtype;
    description.writable = PyArray_ISWRITEABLE(array);
    description.negated = false;
    for (int i = 0; i < PyArray_NDIM(array); ++i) {
      description.shape.push_back(PyArray_DIM(array, i));
      description.byte_strides.push_back(PyArray_STRIDE(array, i));
    }
  }

  Allocation allocate(const ops::Layout& layout) const override {
    const char type = row_of(layout.dtype).letter;
    if (type == 0) throw Refusal{fmt::format("is {}, which NumPy lacks; cast it with to()", layout.dtype)};
    Dims byte_strides = layout.strides;
    for (std::int64_t& stride : byte_strides) stride *= size_of(layout.dtype);
    std::int64_t bytes = size_of(layout.dtype);
    for (const std::int64_t extent : layout.shape) bytes *= extent;

    std::unique_ptr<void, decltype([](void* block) { free_block(nullptr, block, 0); })> block;
    if (bytes >= kAlignedResultBytes) {
      block.reset(allocate_block(nullptr, bytes));
      if (!block) throw Refusal{fmt::format("needs {} bytes, and the process is out of memory", bytes)};
    }
    const nb::object array = new_reference(
        PyArray_New(&PyArray_Type, static_cast<int>(layout.shape.size()), layout.shape.data(), type,
                    byte_strides.data(), block.get(), 0, block ? NPY_ARRAY_WRITEABLE : 0, nullptr));
    if (block) hand_block_over(array, aligned_handler());
    static_cast<void>(block.release());
    return {array, PyArray_DATA(ndarray(array))};
  }

  nb::object view(nb::handle object, const ops::Layout& layout, std::int64_t offset) const override {
    PyArrayObject* const array = ndarray(object);
    const bool writable = PyArray_ISWRITEABLE(array) && !repeats_elements(layout);
    nb::object view =
        new_reference(PyArray_New(&PyArray_Type, static_cast<int>(layout.shape.size()), layout.shape.data(),
                                  PyArray_TYPE(array), layout.strides.data(), PyArray_BYTES(array) + offset,
                                  0, writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
    if (PyArray_SetBaseObject(ndarray(view), object.inc_ref().ptr()) < 0) throw nb::python_error();
    return view;
  }

  nb::object copy(nb::handle array) const override {
    return new_reference(or_sleep_at_exit([&] { return PyArray_NewCopy(ndarray(array), NPY_KEEPORDER); }));
  }

  void assign(nb::handle target, nb::handle source) const override {
    if (or_sleep_at_exit([&] { return PyArray_CopyInto(ndarray(target), ndarray(source)); }) < 0)
      throw nb::python_error();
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

DType dtype_of_numpy_number(nb::handle number) {
  const nb::object descriptor =
      new_reference(reinterpret_cast<PyObject*>(PyArray_DescrFromScalar(number.ptr())));
  const auto* const type = reinterpret_cast<const PyArray_Descr*>(descriptor.ptr());
  return dtype_in(*type).value_or(DType::kF64);  // for a long double
}

const ArrayLibrary& numpy_library() {
  static constexpr NumpyLibrary kLibrary;
  return kLibrary;
}

}  // namespace shapejit::python
