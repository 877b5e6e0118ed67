// PyTorch's tensors are read through DLPack, so that one build serves every version of PyTorch.
#include <shapejit/shapejit.h>

#include <array>
#include <bit>
#include <cstddef>

#include "api/c_operands.hpp"
#include "array_library.hpp"

namespace shapejit::python {
namespace {

// The start of DLPackExchangeAPI in version 1, whose DLTensor has the layout of sj_tensor.
struct ExchangeTable {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  const void* previous_table;
  std::array<void (*)(), 3> owning_exchanges;
  int (*borrow)(void* object, sj_tensor* tensor);
};

// In the order of DType.
constexpr std::array kTorchDTypes{"bool",  "uint8",   "int8",     "int16",   "int32",
                                  "int64", "float16", "bfloat16", "float32", "float64"};

nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

// It is never destroyed, since the interpreter may be gone by then.
class TorchLibrary final : public ArrayLibrary {
 public:
  TorchLibrary() {
    for (std::size_t i = 0; i < dtypes_.size(); ++i) dtypes_[i] = torch_.attr(kTorchDTypes[i]);
    const nb::object capsule = nb::getattr(tensor_type_, "__dlpack_c_exchange_api__", nb::none());
    if (capsule.is_none()) return;
    const auto* table = static_cast<const ExchangeTable*>(nb::borrow<nb::capsule>(capsule).data());
    if (table->major_version == 1) borrow_ = table->borrow;
  }

  bool holds(nb::handle object) const {
    return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(tensor_type_.ptr())) != 0;
  }

  ops::Dialect dialect() const override {
    const nb::object real = get_default_dtype_();
    const auto* const found = std::ranges::find(dtypes_, real.ptr(), &nb::object::ptr);
    if (found == dtypes_.end()) throw Error("PyTorch's default dtype is not one that shapejit supports");
    return {ops::Dialect::Library::kPyTorch, static_cast<DType>(found - dtypes_.begin())};
  }

  void describe(nb::handle object, Array& description) const override {
    if (nb::getattr(object, requires_grad_).is(Py_True) && is_grad_enabled_().is(Py_True)) {
      throw Refusal{
          "requires gradients, which shapejit does not compute; detach() it or use torch.no_grad()"};
    }
    sj_tensor tensor{};
    const nb::object keeper = export_tensor(object, tensor);
    const auto* const code = std::ranges::find(api::kDtypeCodes, std::bit_cast<std::uint32_t>(tensor.dtype),
                                               std::bit_cast<std::uint32_t, sj_dtype>);
    if (tensor.device.device_type != SJ_DEVICE_CPU) refuse_device(object);
    if (code == api::kDtypeCodes.end())
      throw unsupported_dtype(object, object.attr("is_complex")().is(Py_True));
    description.data = address_of(tensor);
    description.dtype = static_cast<DType>(code - api::kDtypeCodes.begin());
    description.writable = true;
    description.negated = object.attr(is_neg_)().is(Py_True);
    if (tensor.data == nullptr || tensor.byte_offset != 0) check_memory(object);
    for (int i = 0; i < tensor.ndim; ++i) {
      description.shape.push_back(tensor.shape[i]);
      description.byte_strides.push_back(
          tensor.shape[i] == 1 ? 0 : tensor.strides[i] * size_of(description.dtype));
    }
  }

  Allocation allocate(const ops::Layout& layout) const override {
    const nb::object tensor = empty_strided_(
        tuple_of(layout.shape), tuple_of(layout.strides),
        nb::arg("dtype") = dtypes_[static_cast<std::size_t>(layout.dtype)], nb::arg("device") = cpu_);
    return {tensor, PyLong_AsVoidPtr(tensor.attr(data_ptr_)().ptr())};
  }

  nb::object copy(nb::handle tensor) const override { return tensor.attr("resolve_neg")(); }
  void assign(nb::handle target, nb::handle source) const override { target.attr("copy_")(source); }

  // Autograd then notices that a value it saved has changed.
  void announce_write(nb::handle tensor) const override { increment_version_(tensor); }

 private:
  // The description lasts as long as the tensor and the result do.
  nb::object export_tensor(nb::handle object, sj_tensor& tensor) const {
    try {
      if (borrow_ == nullptr) {
        auto managed = nb::borrow<nb::capsule>(torch_.attr("to_dlpack")(object));
        tensor = *static_cast<const sj_tensor*>(managed.data());
        return managed;
      }
      if (borrow_(object.ptr(), &tensor) != 0) throw nb::python_error();
      return {};
    } catch (const nb::python_error&) {
      if (!object.attr("is_cpu").is(Py_True)) refuse_device(object);
      if (object.attr("layout").is(torch_.attr("strided")) && object.attr("is_quantized").is(Py_True)) {
        throw unsupported_dtype(object, false);
      }
      throw Refusal{"is not a dense, strided tensor with memory of its own; a sparse one needs to_dense()"};
    }
  }

  [[noreturn]] static void refuse_device(nb::handle tensor) {
    throw Refusal{"is on the device '" + attribute_text(tensor, "device") +
                  "'; shapejit runs on the CPU, so move it there with cpu()"};
  }

  // A fake or wrapper tensor has a shape, but no elements to go with it.
  static void check_memory(nb::handle tensor) {
    if (nb::cast<std::int64_t>(tensor.attr("numel")()) != 0 &&
        nb::cast<std::uintptr_t>(tensor.attr("data_ptr")()) == 0) {
      throw Refusal{"is a tensor with no memory of its own"};
    }
  }

  nb::object torch_ = nb::module_::import_("torch");
  nb::object tensor_type_ = torch_.attr("Tensor");
  nb::object cpu_ = torch_.attr("device")("cpu");
  nb::object empty_strided_ = torch_.attr("empty_strided");
  nb::object get_default_dtype_ = torch_.attr("get_default_dtype");
  nb::object is_grad_enabled_ = torch_.attr("is_grad_enabled");
  nb::object increment_version_ = torch_.attr("autograd").attr("graph").attr("increment_version");
  nb::handle requires_grad_ = interned("requires_grad");
  nb::handle is_neg_ = interned("is_neg");
  nb::handle data_ptr_ = interned("data_ptr");
  std::array<nb::object, kTorchDTypes.size()> dtypes_;
  int (*borrow_)(void*, sj_tensor*) = nullptr;  // null in a PyTorch that has only the slower capsules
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
