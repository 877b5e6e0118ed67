#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "ops/layout.hpp"

// Runs a function one point at a time, straight from its schedule: no planner, cache or generated code.
namespace shapejit::test {

// A row-major layout from "f32[2,3]".
ops::Layout dense_layout(std::string_view spelling);
std::vector<ops::Layout> dense_layouts(const std::vector<std::string_view>& spellings);

// A dense tensor. A long double holds every value of every dtype.
struct DenseArray {
  explicit DenseArray(const ops::Layout& dense);
  // The values are in row-major order, and exact in the dtype.
  DenseArray(std::string_view spelling, const std::vector<long double>& values);

  std::vector<long double> values() const;

  ops::Layout layout;
  std::vector<std::byte> bytes;
};

std::vector<DenseArray> interpret_schedule(std::string_view text, std::vector<DenseArray> inputs);

}  // namespace shapejit::test
