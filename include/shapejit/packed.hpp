#pragma once

#include <shapejit/export.h>
#include <shapejit/literals.hpp>
#include <shapejit/view.hpp>

#include <cstdint>

namespace shapejit {

/// A constant weight, copied into the order in which a matmul or a convolution reads it. It stands for its
/// original as any input, and is never an output. Copies share the elements, and the last one frees them.
class SHAPEJIT_API Packed {
 public:
  /// Holds nothing until it is assigned, and every operator refuses it.
  Packed() = default;
  // It is copied and never moved, so no Packed is ever left empty.
  Packed(const Packed&) = default;
  Packed& operator=(const Packed&) = default;
  ~Packed() = default;

  bool defined() const { return view_.defined(); }
  DType dtype() const { return view_.dtype(); }
  const Dims& shape() const& { return view_.shape(); }
  Dims shape() const&& { return view_.shape(); }
  /// What a Kernel takes as its address. The order of the elements there is private.
  const void* data() const { return view_.data(); }

  /// The same elements, with the last two dimensions exchanged.
  Packed mT() const { return {view_.mT(), format_}; }  // NOLINT(readability-identifier-naming)

 private:
  friend struct PackedAccess;
  Packed(const View& view, std::uint32_t format) : view_(view), format_(format) {}

  View view_;
  std::uint32_t format_ = 0;
};

/// Packs a factor for products that sum along its dimension `sum_dim`, which is one of its last two:
/// -2 for w in matmul(x, w), and -1 for w in linear(x, w) or matmul(w, x).
SHAPEJIT_API Packed pack(const View& factor, Integer sum_dim = -2);

/// Packs the weight of conv1d, conv2d or conv3d, for convolutions with so many groups.
SHAPEJIT_API Packed pack_filters(const View& weight, Integer groups = 1);

}  // namespace shapejit
