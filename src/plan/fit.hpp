#pragma once

#include <cstdint>

namespace shapejit::plan {

// How closely a plan's kernels follow its extents. Both fits give the same bits.
enum class Fit : std::uint8_t {
  kExact,    // as fast as can be
  kGeneral,  // they take extents at run time, so that neighbouring shapes share them
};

}  // namespace shapejit::plan
