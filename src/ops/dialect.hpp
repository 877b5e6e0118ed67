#pragma once

#include <shapejit/dtype.hpp>

#include <cstdint>

namespace shapejit::ops {

// Whose rules give a call's dtypes and say which numbers it takes. In Python the operands' library decides.
struct Dialect {
  enum class Library : std::uint8_t {
    kNone,  // C and C++, which promote as ATen does
    kPyTorch,
    kNumPy,
  };

  Library library = Library::kNone;
  DType default_float = DType::kF32;  // what a number that is a float makes of an integer tensor

  bool is_numpy() const { return library == Library::kNumPy; }
  bool operator==(const Dialect&) const = default;
};

inline constexpr Dialect kNumPyDialect{Dialect::Library::kNumPy, DType::kF64};

}  // namespace shapejit::ops
