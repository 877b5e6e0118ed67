#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <vector>

#include "kernels/operand.hpp"
#include "x86/listing.hpp"

namespace shapejit::kernels {

// A kernel's pointers, and the loops that move them. Each walk leaves the pointers where it found them.
class Nest {
 public:
  // Writes the code for `size` indices of the dimension, from where the pointers stand.
  using Body = std::function<void(int size)>;

  struct Run {
    std::int64_t count;
    std::int64_t size;
  };

  explicit Nest(x86::Listing& code) : code_(code) { pointers_.reserve(kTypicalOperands); }

  // The operand must outlive the nest. Gives its index.
  int add(const Operand& operand);
  const Operand& operand(int index) const { return *pointers_[index].operand; }
  x86::Gpr pointer(int index) const { return pointers_[index].gpr; }
  x86::Address at(int index) const { return code_.at(pointer(index)); }

  void walk_runs(int dim, std::initializer_list<Run> runs, const Body& body);
  // A known extent goes in the first of `steps`, and then its exact remainder. A count goes in each of them
  // in turn, for as long as they fit; if anything is left after that, it must be `remainder`.
  void walk(int dim, std::int64_t extent, std::initializer_list<int> steps, const Body& body,
            int remainder = 0);
  // At the start of the body for a count's remainder: how much is really left.
  x86::Gpr remaining() const { return remaining_; }

 private:
  static constexpr std::size_t kTypicalOperands = 8;

  struct Pointer {
    const Operand* operand;
    x86::Gpr gpr;
    std::array<x86::Gpr, 2> saved;  // across a walk of each count
  };

  void advance(int dim, std::int64_t indices);
  void walk_count(int dim, int which, std::initializer_list<int> steps, const Body& body, int remainder);

  x86::Listing& code_;
  std::vector<Pointer> pointers_;
  std::array<x86::Gpr, 2> counts_;
  std::array<x86::Gpr, 2> counters_;
  x86::Gpr remaining_;
  int depth_ = 0;
};

}  // namespace shapejit::kernels
