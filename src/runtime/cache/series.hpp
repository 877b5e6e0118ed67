#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/signature.hpp"

namespace shapejit::runtime {

// Tells from the latest new signatures whether a function's shapes keep changing, as a decoder's do.
class StormWatch {
 public:
  // Records a new signature. If it is one of a series that differ in just one or two sizes, this gives the
  // last of its extents that changes, and otherwise 0.
  std::int64_t observe(const Signature& signature);

 private:
  // All the sizes that a step of a model changes, for several steps.
  static constexpr std::size_t kRemembered = 128;
  static constexpr std::size_t kComparedExtents = 24;

  struct Sighting {
    std::uint64_t family = 0;  // a hash of the function, its dtypes and its ranks
    std::array<std::uint32_t, kComparedExtents> extents{};  // of the inputs

    // The last of its extents that differs from a neighbour's, or 0 if the other is no neighbour.
    std::int64_t change_from(const Sighting& other) const;
  };

  std::array<Sighting, kRemembered> sightings_;
  std::size_t next_ = 0;
};

}  // namespace shapejit::runtime
