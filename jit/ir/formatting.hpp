#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <shapejit/dtype.hpp>

#include <string_view>

// {fmt}, with which every message is written. A DType prints as "f32", and Dims or another range of numbers
// as "[8, 64]". ops/layout.hpp adds Layout.
template <>
struct fmt::formatter<shapejit::DType> : fmt::formatter<std::string_view> {
  auto format(shapejit::DType dtype, auto& context) const {
    return fmt::formatter<std::string_view>::format(name_of(dtype), context);
  }
};
