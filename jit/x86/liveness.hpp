#pragma once

#include <array>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "x86/listing.hpp"

namespace shapejit::x86 {

inline constexpr int kNever = std::numeric_limits<int>::max();

// Vector registers are class 0, and mask registers class 1.
inline int class_of(int bytes) { return bytes == Vec::kMaskRegister ? 1 : 0; }

// When a listing's values are needed. Positions count instructions.
struct Liveness {
  explicit Liveness(const Listing& listing);

  struct Value {
    int defined = -1;  // a constant never is
    int first_use = kNever;
    int last_use = -1;
    bool deferrable = false;  // a plain load whose one user may read the memory itself
  };

  struct Use {
    int id;
    int next;   // the position of the value's next use
    int depth;  // in loops
  };

  // A loop's need of registers, for each class.
  struct Needs {
    std::array<int, 2> least{};  // the most that one of its instructions holds at once
    std::array<int, 2> ample{};  // with these, no value that is defined inside it goes to the stack
  };

  std::span<const Use> uses_at(int position) const { return uses_between(position, position + 1); }
  std::span<const Use> uses_between(int begin, int end) const { return {first_use[begin], first_use[end]}; }

  std::vector<Value> values;
  std::unique_ptr<Use[]> uses;  // of every instruction in turn, at the end of the array
  std::vector<Use*> first_use;  // each instruction's place in `uses`
  std::vector<Needs> needs;     // of each loop
};

}  // namespace shapejit::x86
