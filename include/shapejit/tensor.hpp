#pragma once

#include <shapejit/export.h>
#include <shapejit/view.hpp>

#include <initializer_list>
#include <optional>
#include <utility>

namespace shapejit {

/// A View of a 64-byte-aligned buffer that the library owns. Copies and Views of it share the buffer, and the
/// last of them frees it.
class SHAPEJIT_API Tensor : public View {
 public:
  /// Has no buffer until it is assigned, and every operator refuses it.
  Tensor() = default;
  /// Allocates without initializing. Strides are row-major unless given, and none may be negative.
  Tensor(DType dtype, const Dims& shape);
  Tensor(DType dtype, const Dims& shape, const Dims& strides);

  Tensor(const Tensor&) = default;
  ~Tensor() = default;

  /// As View's.
  Tensor& operator=(const Tensor&) & = default;
  // NOLINTNEXTLINE(*-assign*): it writes through a temporary, so there is no object to give back
  void operator=(const detail::InputRef& source) const&& { copy_(source); }
  // NOLINTBEGIN(readability-identifier-naming): ATen's names
  Tensor fill_(Scalar value) const { return Tensor(View::fill_(value)); }
  Tensor copy_(const detail::InputRef& source) const { return Tensor(View::copy_(source)); }
  // NOLINTEND(readability-identifier-naming)
  Tensor mT() const { return Tensor(View::mT()); }  // NOLINT(readability-identifier-naming): ATen's name
  Tensor transpose(Integer dim0, Integer dim1) const { return Tensor(View::transpose(dim0, dim1)); }
  Tensor permute(const Dims& dims) const { return Tensor(View::permute(dims)); }
  Tensor unsqueeze(Integer dim) const { return Tensor(View::unsqueeze(dim)); }
  Tensor broadcast_to(const Dims& size) const { return Tensor(View::broadcast_to(size)); }
  Tensor squeeze(Integer dim) const { return Tensor(View::squeeze(dim)); }
  Tensor select(Integer dim, Integer index) const { return Tensor(View::select(dim, index)); }
  Tensor operator[](Integer index) const { return select(0, index); }
  Tensor slice(Integer dim = 0, std::optional<Integer> start = {}, std::optional<Integer> end = {},
               Integer step = 1) const {
    return Tensor(View::slice(dim, start, end, step));
  }
  /// Gives a copy where the strides allow no view of that shape.
  Tensor reshape(const Dims& shape) const;

 private:
  friend View;

  // Takes over the view's share of the buffer, which spares counting it again.
  explicit Tensor(View&& view) : View(view.data_, view.dtype_, view.shape_, view.strides_) {
    buffer_ = std::move(view.buffer_);
    defined_ = view.defined_;
  }
  void allocate();
};

/// New row-major Tensors, as in ATen. Without a dtype, numbers give bool, i64 or f32, by their kind.
/// Inside fuse(), write Expr::zeros and so on.
SHAPEJIT_API Tensor zeros(const Dims& shape, DType dtype = DType::kF32);
SHAPEJIT_API Tensor ones(const Dims& shape, DType dtype = DType::kF32);
SHAPEJIT_API Tensor full(const Dims& shape, Scalar value, std::optional<DType> dtype = {});
/// start, start + step and so on, short of `end`.
SHAPEJIT_API Tensor arange(Scalar start, Scalar end, Scalar step, std::optional<DType> dtype = {});
inline Tensor arange(Scalar start, Scalar end, std::optional<DType> dtype = {}) {
  return arange(start, end, 1, dtype);
}
inline Tensor arange(Scalar end, std::optional<DType> dtype = {}) { return arange(0, end, 1, dtype); }
/// A vector of these values.
template <Element T>
Tensor tensor(std::initializer_list<T> values) {
  return View(values.begin(), {values.size()}).contiguous();
}

}  // namespace shapejit
