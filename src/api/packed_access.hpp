#pragma once

#include <shapejit/packed.hpp>

#include <cstdint>

#include "formats/format.hpp"

namespace shapejit {

struct PackedAccess {
  static Packed make(const View& view, formats::Format format) { return {view, format.code()}; }

  // With the strides of Format::unpacked_strides, which do not find its elements.
  static const View& view(const Packed& packed) { return packed.view_; }
  static std::uint32_t format_code(const Packed& packed) { return packed.format_; }
};

}  // namespace shapejit
