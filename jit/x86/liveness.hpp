#pragma once

#include <array>
#include <limits>
#include <vector>

#include "x86/listing.hpp"

namespace shapejit::x86 {

inline constexpr int kNever = std::numeric_limits<int>::max();

// Vector registers are class 0, and mask registers class 1.
inline int class_of(int bytes) { return bytes == Vec::kMaskRegister ? 1 : 0; }

inline constexpr std::array kSources{&Instruction::tied, &Instruction::a, &Instruction::b, &Instruction::c,
                                     &Instruction::mask};

// When a listing's values are needed. Positions count instructions.
struct Liveness {
  explicit Liveness(const Listing& listing);

  struct Value {
    int defined = -1;  // a constant never is
    int first_use = kNever;
    int last_use = -1;
    bool deferrable = false;  // a plain load whose one user may read the memory itself
  };

  std::vector<Value> values;
  // For each instruction and each of kSources, the position of that value's next use.
  std::vector<std::array<int, kSources.size()>> next_use;
  // For each loop and class, the most values defined inside it that are alive at once.
  std::vector<std::array<int, 2>> pressure;
};

}  // namespace shapejit::x86
