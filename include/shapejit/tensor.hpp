#pragma once

#include <shapejit/export.h>
#include <shapejit/view.hpp>

#include <optional>
#include <utility>

namespace shapejit {

/// A View of a 64-byte-aligned buffer that the library owns. Copies and Views of it share the buffer, and the
/// last of them frees it.
class SHAPEJIT_API Tensor : public View {
 public:
  /// Allocates without initializing. Strides are row-major unless given, and none may be negative.
  Tensor(DType dtype, const Dims& shape);
  Tensor(DType dtype, const Dims& shape, const Dims& strides);

  /// As View's.
  Tensor mT() const { return Tensor(View::mT()); }  // NOLINT(readability-identifier-naming): ATen's name
  Tensor transpose(Integer dim0, Integer dim1) const { return Tensor(View::transpose(dim0, dim1)); }
  Tensor permute(const Dims& dims) const { return Tensor(View::permute(dims)); }
  Tensor unsqueeze(Integer dim) const { return Tensor(View::unsqueeze(dim)); }
  Tensor broadcast_to(const Dims& size) const { return Tensor(View::broadcast_to(size)); }
  Tensor squeeze(Integer dim) const { return Tensor(View::squeeze(dim)); }
  Tensor select(Integer dim, Integer index) const { return Tensor(View::select(dim, index)); }
  Tensor slice(Integer dim = 0, std::optional<Integer> start = {}, std::optional<Integer> end = {},
               Integer step = 1) const {
    return Tensor(View::slice(dim, start, end, step));
  }
  /// Gives a copy where the strides allow no view of that shape.
  Tensor reshape(const Dims& shape) const;

 private:
  // Takes over the view's share of the buffer, which spares counting it again.
  explicit Tensor(View&& view) : View(view.data_, view.dtype_, view.shape_, view.strides_) {
    buffer_ = std::move(view.buffer_);
  }
  void allocate();
};

}  // namespace shapejit
