// PyTorch's tensors are read through DLPack, so that one build serves every version of PyTorch.
#include <dlpack/dlpack.h>
#include <shapejit/shapejit.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <initializer_list>

#include "array_library.hpp"
#include "interpreter_lock.hpp"

namespace shapejit::python {
namespace {

// The C interface promises DLPack's layout, and the table of dtypes its codes.
static_assert(sizeof(sj_tensor) == sizeof(DLTensor) &&
              offsetof(sj_tensor, dtype) == offsetof(DLTensor, dtype) &&
              offsetof(sj_tensor, strides) == offsetof(DLTensor, strides));
static_assert(Encoding{kDLInt} == Encoding::kSigned && Encoding{kDLUInt} == Encoding::kUnsigned &&
              Encoding{kDLFloat} == Encoding::kIeeeFloat && Encoding{kDLBfloat} == Encoding::kBrainFloat &&
              Encoding{kDLBool} == Encoding::kBool);

constexpr const char* kHasNoMemory = "is a tensor with no memory of its own";

// For the names that every call reads. nanobind's cache of string literals makes a small call 8% slower.
nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

nb::object attribute_or_none(nb::object object, std::initializer_list<const char*> path) {
  for (const char* const name : path) object = nb::getattr(object, name, nb::none());
  return object;
}

// Calls a method that was looked up in the class beforehand, which is a good part of its cost.
nb::object call_unbound(nb::handle method, nb::handle object) {
  return call_python(method, std::array{object.ptr()}.data(), 1);
}

// It is never destroyed, since the interpreter may be gone by then.
class TorchLibrary final : public ArrayLibrary {
 public:
  TorchLibrary() {
    std::ranges::transform(kDTypeRows, dtypes_.begin(),
                           [this](const DTypeRow& row) { return torch_.attr(row.long_name); });
    const nb::object capsule = nb::getattr(tensor_type_, "__dlpack_c_exchange_api__", nb::none());
    if (capsule.is_none()) return;
    const auto* table = static_cast<const DLPackExchangeAPI*>(nb::borrow<nb::capsule>(capsule).data());
    if (table->header.version.major == DLPACK_MAJOR_VERSION) borrow_ = table->dltensor_from_py_object_no_sync;
  }

  bool holds(nb::handle object) const {
    return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(tensor_type_.ptr())) != 0;
  }

  ops::Dialect dialect() const override {
    const nb::object real = get_default_dtype_();
    const auto* const found = std::ranges::find(dtypes_, real.ptr(), &nb::object::ptr);
    if (found == dtypes_.end()) throw Error("PyTorch's default dtype is not one that shapejit supports");
    return {ops::Dialect::Library::kPyTorch, kDTypes[found - dtypes_.begin()]};
  }

  void check_thread() const override {
    if (is_jit_tracing_().is(Py_True)) {
      throw Refusal{"is under torch.jit.trace, which cannot record shapejit's kernels; use torch.compile"};
    }
    // The count misses pre-dispatch modes. The flag has them, but is shared by all threads, so look closer.
    if (nb::cast<int>(count_dispatch_modes_()) > 0 || nb::getattr(python_dispatch_, is_in_mode_).is(Py_True))
      refuse_tracing_modes();
  }

  void describe(nb::handle object, Array& description) const override {
    require_plain_meaning(object);
    if (nb::getattr(object, requires_grad_).is(Py_True) && is_grad_enabled_().is(Py_True)) {
      throw Refusal{
          "requires gradients, which shapejit does not compute; detach() it or use torch.no_grad()"};
    }
    if (has_tangent(object)) {
      throw Refusal{"has a tangent of forward-mode AD, which shapejit does not compute; detach() it"};
    }
    describe_memory(object, description);
  }

  // PyTorch itself makes the view, so its gradient and its tangent follow.
  void describe_for_view(nb::handle object, Array& description) const override {
    require_plain_meaning(object);
    describe_memory(call_method(object, "detach"), description);
  }

  void outline(nb::handle object, Array& description) const override {
    DLTensor tensor{};
    const nb::object keeper = export_tensor(object, tensor);
    const std::optional<DType> dtype = find_dtype(Encoding{tensor.dtype.code}, tensor.dtype.bits);
    if (tensor.device.device_type != kDLCPU) refuse_device(object);
    if (!dtype || tensor.dtype.lanes != 1)
      throw unsupported_dtype(object, object.attr("is_complex")().is(Py_True));
    description.data =
        tensor.data == nullptr ? nullptr : static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
    description.dtype = *dtype;
    description.writable = true;
    for (int i = 0; i < tensor.ndim; ++i) {
      description.shape.push_back(tensor.shape[i]);
      description.byte_strides.push_back(tensor.strides[i] * size_of(description.dtype));
    }
  }

  Allocation allocate(const ops::Layout& layout) const override {
    const nb::object shape = tuple_of(layout.shape);
    const nb::object strides = tuple_of(layout.strides);
    const std::array arguments{shape.ptr(), strides.ptr(), dtype_object(layout.dtype).ptr(), cpu_.ptr()};
    const nb::object tensor = empty_strided_cpu_.is_none()
                                  ? call_python(empty_strided_, arguments.data(), 2, dtype_and_device_.ptr())
                                  : call_python(empty_strided_cpu_, arguments.data(), 3);
    return {tensor, PyLong_AsVoidPtr(call_unbound(data_ptr_, tensor).ptr())};
  }

  nb::object view(nb::handle tensor, const ops::Layout& layout, std::int64_t offset) const override {
    const std::int64_t size = size_of(layout.dtype);
    Dims strides = layout.strides;
    if (std::ranges::any_of(strides, [](std::int64_t stride) { return stride < 0; })) return nb::none();
    for (std::int64_t& stride : strides) stride /= size;
    return call_method(tensor, "as_strided", tuple_of(layout.shape), tuple_of(strides),
                       nb::int_(storage_offset(tensor) + offset / size));
  }

  nb::object copy(nb::handle tensor) const override { return call_method(tensor, "resolve_neg"); }
  void assign(nb::handle target, nb::handle source) const override { call_method(target, "copy_", source); }

  // Autograd then notices that a value it saved has changed.
  void announce_write(nb::handle tensor) const override {
    call_python(increment_version_, std::array{tensor.ptr()}.data(), 1);
  }

 private:
  nb::handle dtype_object(DType dtype) const { return dtypes_[static_cast<std::size_t>(dtype)]; }

  std::int64_t storage_offset(nb::handle tensor) const {
    return nb::cast<std::int64_t>(call_unbound(storage_offset_, tensor));
  }

  // Modes that only observe, such as a counter of operations, are allowed.
  [[gnu::cold]] void refuse_tracing_modes() const {
    const nb::object keys = torch_.attr("_C").attr("_TorchDispatchModeKey");
    const nb::object find = torch_.attr("_C").attr("_get_dispatch_mode");
    const nb::object find_early = torch_.attr("_ops").attr("_get_dispatch_mode_pre_dispatch");
    for (const nb::object& mode : {find(keys.attr("FAKE")), find(keys.attr("PROXY")),
                                   find(keys.attr("FUNCTIONAL")), find_early(keys.attr("PROXY"))}) {
      if (mode.is_none()) continue;
      throw Refusal{fmt::format("is under a {}, a tracer that cannot record shapejit's kernels",
                                attribute_text(mode.type(), "__name__"))};
    }
  }

  void require_plain_meaning(nb::handle tensor) const {
    const nb::handle type = tensor.type();
    if (!type.is(tensor_type_) && !type.is(parameter_type_) && has_own_meaning(type, tensor_type_)) {
      throw Refusal{
          fmt::format("is a {}, a subclass with a meaning of its own, and perhaps no memory of its own; pass "
                      "a plain tensor",
                      attribute_text(type, "__name__"))};
    }
    if (!has_names_.is_none() && call_unbound(has_names_, tensor).is(Py_True)) {
      throw Refusal{"has named dimensions, whose names would be lost; pass its rename(None)"};
    }
  }

  bool has_tangent(nb::handle tensor) const {
    if (nb::cast<int>(nb::getattr(forward_ad_, current_level_)) < 0) [[likely]]
      return false;
    return !call_method(forward_ad_, "unpack_dual", tensor).attr("tangent").is_none();
  }

  void describe_memory(nb::handle object, Array& description) const {
    outline(object, description);
    // PyTorch exports int4 and its kin as if they filled their byte.
    if (size_of(description.dtype) == 1 && !nb::getattr(object, dtype_).is(dtype_object(description.dtype)))
      throw unsupported_dtype(object, false);
    description.negated = call_unbound(is_neg_, object).is(Py_True);
    if (std::ranges::count(description.shape, 0) == 0) require_storage(object, description);
  }

  // A storage can be shrunk under its tensors, and a functional tensor has none, so check its size.
  void require_storage(nb::handle tensor, const Array& array) const {
    const std::int64_t first = storage_offset(tensor) * size_of(array.dtype);
    if (std::bit_cast<std::int64_t>(array.data) <= first) throw Refusal{kHasNoMemory};
    std::int64_t end = first + size_of(array.dtype);
    for (std::size_t i = 0; i < array.shape.size(); ++i) end += (array.shape[i] - 1) * array.byte_strides[i];
    require_bytes(tensor, end);
  }

  void require_bytes(nb::handle tensor, std::int64_t end) const {
    const auto bytes = static_cast<std::int64_t>(nb::len(call_unbound(untyped_storage_, tensor)));
    if (bytes == 0) throw Refusal{kHasNoMemory};
    if (bytes < end) {
      throw Refusal{fmt::format("needs {} bytes of its storage, which has only {}", end, bytes)};
    }
  }

  // The description lasts as long as the tensor and the result do.
  nb::object export_tensor(nb::handle object, DLTensor& tensor) const {
    try {
      if (borrow_ == nullptr) {
        auto managed = nb::borrow<nb::capsule>(torch_.attr("to_dlpack")(object));
        tensor = static_cast<const DLManagedTensor*>(managed.data())->dl_tensor;
        return managed;
      }
      if (borrow_(object.ptr(), &tensor) != 0) throw nb::python_error();
      return {};
    } catch (const nb::python_error&) {
      refuse_export(object);
    }
  }

  // PyTorch's own message speaks of DLPack, and differs between releases.
  [[noreturn, gnu::cold]] void refuse_export(nb::handle tensor) const {
    if (!tensor.attr("is_cpu").is(Py_True)) refuse_device(tensor);
    if (std::ranges::count(dtypes_, nb::getattr(tensor, dtype_).ptr(), &nb::object::ptr) == 0)
      throw unsupported_dtype(tensor, tensor.attr("is_complex")().is(Py_True));
    if (torch_.attr("_C").attr("_has_storage")(tensor).is(Py_True) && !tensor.attr("is_nested").is(Py_True)) {
      const nb::object elements =
          torch_.attr("_prims_common")
              .attr("compute_required_storage_length")(tensor.attr("shape"), tensor.attr("stride")(),
                                                       storage_offset(tensor));
      require_bytes(tensor, nb::cast<std::int64_t>(elements * tensor.attr("itemsize")));
    }
    throw Refusal{
        "is not a dense, strided tensor with memory of its own, as none is under vmap; a sparse one needs "
        "to_dense()"};
  }

  [[noreturn]] static void refuse_device(nb::handle tensor) {
    throw Refusal{fmt::format("is on the device '{}'; shapejit runs on the CPU, so move it there with cpu()",
                              attribute_text(tensor, "device"))};
  }

  nb::object torch_ = nb::module_::import_("torch");
  nb::object tensor_type_ = torch_.attr("Tensor");
  nb::object parameter_type_ = torch_.attr("nn").attr("Parameter");
  nb::object forward_ad_ = nb::module_::import_("torch.autograd.forward_ad");
  nb::object python_dispatch_ = nb::module_::import_("torch.utils._python_dispatch");
  nb::object is_jit_tracing_ = torch_.attr("_C").attr("_is_tracing");
  nb::object count_dispatch_modes_ = torch_.attr("_C").attr("_len_torch_dispatch_stack");
  nb::object cpu_ = torch_.attr("device")("cpu");
  nb::object empty_strided_ = torch_.attr("empty_strided");
  // What Inductor's code allocates with, in less than half the time. None in a release that lacks it.
  nb::object empty_strided_cpu_ =
      attribute_or_none(torch_, {"_C", "_dynamo", "guards", "_empty_strided_cpu"});
  nb::object get_default_dtype_ = torch_.attr("get_default_dtype");
  nb::object is_grad_enabled_ = torch_.attr("is_grad_enabled");
  nb::object increment_version_ = torch_.attr("autograd").attr("graph").attr("increment_version");
  nb::object is_neg_ = tensor_type_.attr("is_neg");
  nb::object data_ptr_ = tensor_type_.attr("data_ptr");
  nb::object storage_offset_ = tensor_type_.attr("storage_offset");
  nb::object untyped_storage_ = tensor_type_.attr("untyped_storage");
  nb::object has_names_ =
      nb::getattr(tensor_type_, "has_names", nb::none());  // later releases have dropped them
  nb::handle requires_grad_ = interned("requires_grad");
  nb::handle dtype_ = interned("dtype");
  nb::handle current_level_ = interned("_current_level");
  nb::handle is_in_mode_ = interned("_is_in_torch_dispatch_mode");

  nb::tuple dtype_and_device_ = nb::make_tuple(dtype_, interned("device"));
  std::array<nb::object, kDTypes.size()> dtypes_;
  DLPackDLTensorFromPyObjectNoSync borrow_ = nullptr;  // null in a PyTorch that has only the slower capsules
};

const TorchLibrary* imported_torch() {
  // Not a guarded static: its lock could deadlock with the interpreter's.
  static constinit const TorchLibrary* library = nullptr;
  if (library == nullptr && !imported_attribute("torch", "Tensor").is_none()) library = new TorchLibrary;
  return library;
}

}  // namespace

bool is_torch_tensor(nb::handle object) {
  const TorchLibrary* const library = imported_torch();
  return library != nullptr && library->holds(object);
}

const ArrayLibrary& torch_library() { return *imported_torch(); }

}  // namespace shapejit::python
