#pragma once

#include <shapejit/export.h>
#include <shapejit/view.hpp>

#include <cstdint>
#include <memory>
#include <utility>

namespace shapejit {

/// A View of a 64-byte-aligned buffer that the library owns. Copies share it, and the last one frees it.
class SHAPEJIT_API Tensor : public View {
 public:
  /// Allocates without initializing. Strides are row-major unless given, and none may be negative.
  Tensor(DType dtype, const Dims& shape);
  Tensor(DType dtype, const Dims& shape, const Dims& strides);

  /// As View's, but the result keeps the buffer alive.
  Tensor mT() const { return {View::mT(), buffer_}; }  // NOLINT(readability-identifier-naming): ATen's name
  Tensor transpose(std::int64_t dim0, std::int64_t dim1) const {
    return {View::transpose(dim0, dim1), buffer_};
  }
  Tensor permute(const Dims& dims) const { return {View::permute(dims), buffer_}; }
  Tensor unsqueeze(std::int64_t dim) const { return {View::unsqueeze(dim), buffer_}; }
  Tensor broadcast_to(const Dims& size) const { return {View::broadcast_to(size), buffer_}; }
  Tensor squeeze(std::int64_t dim) const { return {View::squeeze(dim), buffer_}; }
  Tensor select(std::int64_t dim, std::int64_t index) const { return {View::select(dim, index), buffer_}; }
  Tensor slice(std::int64_t dim = 0, std::optional<std::int64_t> start = {},
               std::optional<std::int64_t> end = {}, std::int64_t step = 1) const {
    return {View::slice(dim, start, end, step), buffer_};
  }
  /// Gives a copy where the strides allow no view of that shape.
  Tensor reshape(const Dims& shape) const;

 private:
  Tensor(const View& view, std::shared_ptr<void> buffer) : View(view), buffer_(std::move(buffer)) {}
  void allocate();

  std::shared_ptr<void> buffer_;
};

}  // namespace shapejit
