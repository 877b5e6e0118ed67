#pragma once

#include <shapejit/view.hpp>

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>

namespace shapejit::bench {

/// An operand of a job, as functions.hpp describes its field.
struct TensorField {
  bool is_output;
  std::int64_t address;
  View layout;  ///< Of null data.
};

inline DType dtype_named(const std::string& name) {
  for (const detail::DTypeRow& row : detail::kDTypeRows) {
    if (name == row.name) return row.dtype;
  }
  throw std::invalid_argument("there is no dtype " + name);
}

inline TensorField parse_tensor(const std::string& field) {
  std::istringstream words(field);
  std::string role;
  std::string dtype;
  std::int64_t address = 0;
  words >> role >> dtype >> address;
  Dims shape;
  Dims strides;
  for (std::int64_t extent = 0, stride = 0; words >> extent >> stride;) {
    shape.push_back(extent);
    strides.push_back(stride);
  }
  return {role == "output", address, View(nullptr, dtype_named(dtype), shape, strides)};
}

}  // namespace shapejit::bench
