#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/signature.hpp"

namespace shapejit::runtime {

class Plan;

// Calls of one function that follow each other with one or two sizes changed, as a decoder's do.
class Series {
 public:
  // Records the amounts of one more plan, and says which of them have taken many values by now. Any other has
  // taken only a few, so the series needs only so many kernels. It is empty if none has.
  std::vector<bool> record(std::span<const std::int64_t> amounts);

  std::weak_ptr<const Plan> latest;

 private:
  // More than the widths of one model's layers, as a rule. Those deserve exact kernels.
  static constexpr std::size_t kFewValues = 4;

  struct History {
    std::array<std::uint16_t, kFewValues> hashes{};  // of its different values
    std::uint8_t values = 0;                         // counted up to one more than those
  };

  // One list for each form that the stages have had. Sizes of 0 and 1, for instance, may have their own.
  std::vector<std::vector<History>> forms_;
};

// Finds the series of a new signature, among the latest ones.
class SeriesWatch {
 public:
  struct Place {
    std::shared_ptr<Series> series;
    bool is_running = false;  // enough of its latest calls had new sizes to expect more
  };

  Place observe(const Signature& signature, std::uint64_t hash);

 private:
  // All the sizes that a step of a model changes, for several steps.
  static constexpr std::size_t kRemembered = 128;
  static constexpr std::size_t kComparedExtents = 24;

  // A family's calls that were in no running series. If there are very many, they become one.
  struct Strays {
    std::int64_t count = 0;
    Series series;
  };

  struct Sighting {
    std::size_t count = 0;
    std::array<std::uint32_t, kComparedExtents> extents{};  // of the inputs; further ones are added to these
    std::uint64_t hash = 0;                                 // of the whole signature
    std::shared_ptr<Series> series;
    std::shared_ptr<Strays> strays;
  };

  // How two sightings differ.
  struct Difference {
    int sizes = 0;
    std::uint64_t places = 0;  // for each extent, which of those sizes it follows

    bool operator==(const Difference&) const = default;
  };

  // It has no sizes if the two are equal, or differ in too many.
  static Difference difference_of(const Sighting& a, const Sighting& b);

  std::array<Sighting, kRemembered> sightings_;
  std::array<std::uint64_t, kRemembered> families_{};  // of each: a hash of its function, dtypes and ranks
  std::size_t next_ = 0;
};

}  // namespace shapejit::runtime
