#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/layout.hpp"

namespace shapejit::tuning {

// A, B and the result, each of f32 or f64 and of rank 3, with no negative stride.
using Layouts = std::array<ops::Layout, 3>;

// Random factors, and room for their product.
class Operands {
 public:
  explicit Operands(const Layouts& layouts);

  void* const* addresses() const { return addresses_.data(); }
  // Fills the elements that check() reads with NaN.
  void poison() const;
  // Throws unless the result's corners and some other elements are the sums that a plain loop finds.
  void check() const;

 private:
  struct Place {
    std::int64_t item;
    std::int64_t row;
    std::int64_t column;
  };

  std::byte* address_of(int operand, Place place) const;
  double value_at(int operand, Place place) const;
  double sum_at(Place place) const;

  Layouts layouts_;
  std::vector<std::byte> memory_;
  std::array<void*, 3> addresses_{};
  std::vector<Place> samples_;
  std::vector<double> sums_;
};

}  // namespace shapejit::tuning
