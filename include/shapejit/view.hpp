#pragma once

#include <shapejit/export.h>
#include <shapejit/detail/methods.hpp>
#include <shapejit/detail/storage.hpp>
#include <shapejit/dims.hpp>
#include <shapejit/dtype.hpp>
#include <shapejit/error.hpp>
#include <shapejit/literals.hpp>
#include <shapejit/scalar.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace shapejit {

class Tensor;
class View;

namespace detail {

class Argument;
class InputRef;

// The Mode of Methods in which they run at once.
struct SHAPEJIT_API Eager {
  using Self = View;
  using Result = Tensor;
  using Operand = InputRef;
  using Number = Scalar;
  using Term = InputRef;
  using Target = const View&;

  static Tensor apply(std::string_view name, std::initializer_list<Argument> arguments, Site site);
  static std::pair<Tensor, Tensor> apply_pair(std::string_view name,
                                              std::initializer_list<Argument> arguments, Site site);
  static Tensor apply(std::string_view name, const Term& a);
  static Tensor apply(std::string_view name, const Term& a, const Term& b);
  static Target update(std::string_view name, Target a, const Term& b);
};

}  // namespace detail

/// Memory seen as a tensor. Strides count elements, may be zero or negative, and are row-major unless given.
/// A View of const data is refused as an output.
///
/// One that comes from a Tensor keeps that Tensor's buffer alive. One of the caller's memory owns nothing.
///
/// It has the operators as methods, such as `x.sum(-1)`, and the symbols of arithmetic and comparison.
class SHAPEJIT_API View : public detail::Methods<detail::Eager> {
 public:
  /// Any pointer, and whether it may be written through.
  class Address {
   public:
    // NOLINTBEGIN(google-explicit-constructor)
    Address(void* data) : data_(data) {}
    Address(const void* data) : data_(const_cast<void*>(data)), writable_(false) {}
    Address(std::nullptr_t) {}
    // NOLINTEND(google-explicit-constructor)

   private:
    friend View;
    void* data_ = nullptr;
    bool writable_ = true;
  };

  /// Shows nothing until it is assigned, and every operator refuses it.
  View() = default;

  template <Element T>
  View(T* data, const Dims& shape) : View(data, dtype_of<T>(), shape) {}
  template <Element T>
  View(T* data, const Dims& shape, const Dims& strides) : View(data, dtype_of<T>(), shape, strides) {}

  View(Address data, DType dtype, const Dims& shape)
      : data_(data.data_),
        dtype_(dtype),
        writable_(data.writable_),
        defined_(true),
        shape_(shape),
        strides_(shape) {
    std::uint64_t stride = 1;  // unsigned, since it is the call that refuses a size that overflows
    for (std::size_t i = shape.size(); i-- > 0;) {
      strides_[i] = static_cast<std::int64_t>(stride);
      stride *= static_cast<std::uint64_t>(shape[i]);
    }
  }
  View(Address data, DType dtype, const Dims& shape, const Dims& strides)
      : data_(data.data_),
        dtype_(dtype),
        writable_(data.writable_),
        defined_(true),
        shape_(shape),
        strides_(strides) {
    if (strides.size() != shape.size()) throw Error("View: give one stride for each dimension of the shape");
  }

  // NOLINTBEGIN(bugprone-forwarding-reference-overload, cppcoreguidelines-missing-std-forward)

  /// Of a std::vector, std::array or std::span. It refuses a layout that reaches outside them.
  template <class T>
    requires detail::Values<std::remove_reference_t<T>>
  View(T&& values, const Dims& shape)
      : View(std::forward<T>(values), dtype_of<detail::ItemOf<std::remove_reference_t<T>>>(), shape) {}
  template <class T>
    requires detail::Values<std::remove_reference_t<T>>
  View(T&& values, const Dims& shape, const Dims& strides)
      : View(std::forward<T>(values), dtype_of<detail::ItemOf<std::remove_reference_t<T>>>(), shape,
             strides) {}

  /// The same for their bytes, read as `dtype`: f16 kept in std::uint16_t, for instance.
  template <class T>
    requires detail::Contiguous<std::remove_reference_t<T>>
  View(T&& values, DType dtype, const Dims& shape)
      : View(std::span(detail::lasting_storage<T>(values)).data(), dtype, shape) {
    check_within(std::span(values).size_bytes());
  }
  template <class T>
    requires detail::Contiguous<std::remove_reference_t<T>>
  View(T&& values, DType dtype, const Dims& shape, const Dims& strides)
      : View(std::span(detail::lasting_storage<T>(values)).data(), dtype, shape, strides) {
    check_within(std::span(values).size_bytes());
  }

  /// In the argument's own shape: anything like a std::mdspan or an Eigen matrix, a container of numbers, or
  /// one of fixed-size matrices, which is a batch. An Eigen vector has one dimension.
  template <class T>
    requires detail::Shaped<std::remove_reference_t<T>>
  explicit View(T&& storage) : View(detail::storage_of(detail::lasting_storage<T>(storage))) {}

  // NOLINTEND(bugprone-forwarding-reference-overload, cppcoreguidelines-missing-std-forward)

  // Without move operations, no View is ever left showing a buffer that it has given away.
  View(const View&) = default;
  ~View() = default;

  /// A named View comes to show the other's memory. As in ATen, `x.select(0, 1) = y` copies the elements.
  View& operator=(const View&) & = default;
  // NOLINTNEXTLINE(*-assign*): it writes through a temporary, so there is no object to give back
  void operator=(const detail::InputRef& source) const&& { copy_(source); }

  /// False until one that was made empty has been assigned.
  bool defined() const { return defined_; }

  /// The address of the element whose indices are all 0.
  void* data() const { return data_; }
  /// The same, after checking that T is the dtype, and const if the data is.
  template <Element T>
  T* data() const {
    check_access(dtype_of<T>(), !std::is_const_v<T>);
    return static_cast<T*>(data_);
  }
  DType dtype() const { return dtype_; }
  const Dims& shape() const& { return shape_; }
  const Dims& strides() const& { return strides_; }
  /// A temporary gives copies, so that `for (auto extent : x.mT().shape())` is safe.
  Dims shape() const&& { return shape_; }
  Dims strides() const&& { return strides_; }
  std::size_t rank() const { return shape_.size(); }
  bool writable() const { return writable_; }
  /// One extent. A negative dimension counts from the end.
  std::int64_t size(Integer dim) const;
  /// The number of elements.
  std::int64_t numel() const;

  /// Whether the elements are in row-major order, with no gaps.
  bool is_contiguous() const;
  /// A row-major Tensor of these elements. It is a copy, unless they are such a Tensor's already.
  Tensor contiguous() const;

  /// One element, as a T that can hold it; a float becomes an integer by truncation. Negative indices count
  /// from the end.
  template <Element T>
  T at(const Dims& index) const {
    return read_element(&index, dtype_of<T>()).template to<T>();
  }
  template <Element T, detail::IntegerLike... Indices>
  T at(Indices... index) const {
    return at<T>(Dims{Integer(index)...});
  }
  /// The only element, likewise.
  template <Element T>
  T item() const {
    return read_element(nullptr, dtype_of<T>()).template to<T>();
  }

  // NOLINTBEGIN(readability-identifier-naming): ATen's names

  /// Each writes to the elements. A number must fit the dtype. A tensor is broadcast, and cast as by to().
  View fill_(Scalar value) const;
  View copy_(const detail::InputRef& source) const;
  void set(const Dims& index, Scalar value) const;

  // NOLINTEND(readability-identifier-naming)

  /// The same memory seen another way, as by ATen's operators. Negative dimensions count from the end.
  View mT() const;  // NOLINT(readability-identifier-naming): ATen's name
  View transpose(Integer dim0, Integer dim1) const;
  View permute(const Dims& dims) const;
  View unsqueeze(Integer dim) const;
  View broadcast_to(const Dims& size) const;
  View squeeze(Integer dim) const;
  View select(Integer dim, Integer index) const;
  View operator[](Integer index) const { return select(0, index); }
  View slice(Integer dim = 0, std::optional<Integer> start = {}, std::optional<Integer> end = {},
             Integer step = 1) const;
  /// Throws where the strides allow no view of that shape; it never copies.
  View reshape(const Dims& shape) const;

 private:
  friend class Tensor;
  friend struct ViewAccess;

  template <class T>
  explicit View(const detail::Storage<T>& storage) : View(storage.data, storage.shape, storage.strides) {}

  void check_access(DType dtype, bool writing) const;
  void check_within(std::size_t bytes) const;
  Scalar read_element(const Dims* index, DType as) const;

  std::shared_ptr<void> buffer_;  // null for the caller's memory
  void* data_ = nullptr;
  DType dtype_ = DType::kF32;
  bool writable_ = true;
  bool defined_ = false;
  Dims shape_;
  Dims strides_;
};

}  // namespace shapejit
