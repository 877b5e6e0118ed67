#pragma once

#include <shapejit/packed.hpp>

#include <cstdint>

#include "plan/panels.hpp"

namespace shapejit {

struct PackedAccess {
  static Packed make(const View& view, plan::PanelFormat format) { return {view, format.code()}; }

  // With the strides of plan::packed_strides, which do not find its elements.
  static const View& view(const Packed& packed) { return packed.view_; }
  static std::uint32_t format_code(const Packed& packed) { return packed.format_; }
};

}  // namespace shapejit
