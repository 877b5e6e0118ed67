#pragma once

#include <array>

#include "plan/contraction/grid/tiles.hpp"

namespace shapejit::plan {

inline constexpr double kCyclesOfACall = 60;  // of any kernel, by the runner

// What a nest of loops around a tile moves through the caches. It is built from the innermost loop outward.
class GridTraffic {
 public:
  // What stays the same while loops are added. All that it refers to must outlive the traffic.
  struct Setting {
    const Summation& work;
    const Footprints& footprints;
    const GridTiling& tiling;
    const Machine& machine;
    std::array<Box, 2> copies;  // what one copy of each packed factor holds
    int caches_left;            // how many are too small for all operands together; the first always counts
  };

  // That of one tile.
  explicit GridTraffic(const Setting& setting);

  // The loops so far become the body of one that takes them up to this extent along `dim`.
  GridTraffic around(int dim, std::int64_t extent) const;

  // For one run through the loops, arithmetic included.
  double cycles() const;
  double results() const { return results_; }

 private:
  static constexpr int kCaches = 3;

  struct Stream {
    std::array<double, kCaches> fetched{};  // lines that each cache takes in
    std::array<bool, kCaches> is_held{};    // all that the loops so far touch stays in that cache
    double run_lines = 1;                   // that the processor can follow in one piece
    bool may_lengthen = true;
    double copies = 1;  // of a packed factor
  };

  Footprint footprint_of(int operand) const;
  void measure(double repeats);
  bool is_packed(int operand) const { return operand < 2 && setting_->tiling.packs[operand]; }
  double cycles_to_pack(int factor) const;

  const Setting* setting_;
  Box box_;
  double results_ = 1;
  ops::SmallVector<Stream, 4> streams_;  // of each operand
};

}  // namespace shapejit::plan
