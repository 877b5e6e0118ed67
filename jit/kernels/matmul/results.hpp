#pragma once

#include <vector>

#include "kernels/matmul/matmul.hpp"
#include "kernels/patch.hpp"
#include "x86/vectors.hpp"

namespace shapejit::kernels {

// Vectors of finished sums, and the results that their lanes stand for.
struct TileResults {
  std::vector<Patch> patches;
  std::vector<x86::Vec> values;

  void push_back(const Patch& patch, x86::Vec value) {
    patches.push_back(patch);
    values.push_back(value);
  }
};

// The finished sums of a tile whose vectors run along its rows.
struct RowSums {
  std::vector<x86::Vec> values;  // row by row
  int rows;
  int columns;
  int tail_column;  // at which each row's last vector starts
};

// Whether the kernel's first output is contiguous down the columns.
bool transposes_output(const Matmul& kernel);

// For such an output, rows are transposed so that it is stored 16 bytes at a time.
TileResults results_of(const Matmul& kernel, x86::Vectors vectors, const RowSums& sums);

}  // namespace shapejit::kernels
