#pragma once

#include <shapejit/export.h>
#include <shapejit/dims.hpp>
#include <shapejit/dtype.hpp>
#include <shapejit/error.hpp>
#include <shapejit/literals.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>

namespace shapejit {

namespace detail {

template <class T>
constexpr std::optional<DType> dtype_if_any() {
  constexpr Encoding kInteger = std::is_signed_v<T> ? Encoding::kSigned : Encoding::kUnsigned;
  if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return find_dtype(Encoding::kIeeeFloat, 8 * sizeof(T));
  } else if constexpr (std::is_integral_v<T>) {
    return find_dtype(kInteger, 8 * sizeof(T));
  } else {
    return std::nullopt;
  }
}

}  // namespace detail

/// A C++ type that is also a DType. f16 and bf16 have none: give a View their DType.
template <class T, class U = std::remove_const_t<T>>
concept Element = detail::dtype_if_any<U>().has_value();

template <Element T>
constexpr DType dtype_of() {
  return *detail::dtype_if_any<std::remove_const_t<T>>();
}

/// Memory seen as a tensor. Strides count elements, may be zero or negative, and are row-major unless given.
/// A View of const data is refused as an output.
///
/// One that comes from a Tensor keeps that Tensor's buffer alive. One made from a pointer owns nothing.
class SHAPEJIT_API View {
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

  template <Element T>
  View(T* data, const Dims& shape) : View(data, dtype_of<T>(), shape) {}
  template <Element T>
  View(T* data, const Dims& shape, const Dims& strides) : View(data, dtype_of<T>(), shape, strides) {}

  View(Address data, DType dtype, const Dims& shape)
      : data_(data.data_), dtype_(dtype), writable_(data.writable_), shape_(shape), strides_(shape) {
    std::uint64_t stride = 1;  // unsigned, since it is the call that refuses a size that overflows
    for (std::size_t i = shape.size(); i-- > 0;) {
      strides_[i] = static_cast<std::int64_t>(stride);
      stride *= static_cast<std::uint64_t>(shape[i]);
    }
  }
  View(Address data, DType dtype, const Dims& shape, const Dims& strides)
      : data_(data.data_), dtype_(dtype), writable_(data.writable_), shape_(shape), strides_(strides) {
    if (strides.size() != shape.size()) throw Error("View: give one stride for each dimension of the shape");
  }

  // Without move operations, no View is ever left showing a buffer that it has given away.
  View(const View&) = default;
  View& operator=(const View&) = default;
  ~View() = default;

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
  /// The number of elements.
  std::int64_t numel() const;

  /// The same memory seen another way, as by ATen's operators. Negative dimensions count from the end.
  View mT() const;  // NOLINT(readability-identifier-naming): ATen's name
  View transpose(Integer dim0, Integer dim1) const;
  View permute(const Dims& dims) const;
  View unsqueeze(Integer dim) const;
  View broadcast_to(const Dims& size) const;
  View squeeze(Integer dim) const;
  View select(Integer dim, Integer index) const;
  View slice(Integer dim = 0, std::optional<Integer> start = {}, std::optional<Integer> end = {},
             Integer step = 1) const;
  /// Throws where the strides allow no view of that shape; it never copies.
  View reshape(const Dims& shape) const;

 private:
  friend class Tensor;
  friend struct ViewAccess;

  void check_access(DType dtype, bool writing) const;

  std::shared_ptr<void> buffer_;  // null for the caller's memory
  void* data_;
  DType dtype_;
  bool writable_;
  Dims shape_;
  Dims strides_;
};

}  // namespace shapejit
