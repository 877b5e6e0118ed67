#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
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
  // The same for one that moves with an earlier one, at a known distance. They share a register.
  int add_beside(int other, const Operand& operand);
  const Operand& operand(int index) const { return *pointers_[index].operand; }
  x86::Gpr pointer(int index) const { return pointers_[index].gpr; }
  x86::Address at(int index, const Size& bytes = 0) const;

  // Writes the body once for each run that is not empty.
  void walk_runs(int dim, std::span<const Run> runs, const Body& body);
  void walk_runs(int dim, std::initializer_list<Run> runs, const Body& body) {
    walk_runs(dim, std::span(runs), body);
  }
  // A known extent goes in the first of `steps`, and then its exact remainder. A count, which is an extent
  // with symbols, goes in each of them in turn, for as long as they fit; if anything is left after that, it
  // must be `remainder`.
  void walk(int dim, const Size& extent, std::span<const int> steps, const Body& body, int remainder = 0);
  void walk(int dim, const Size& extent, std::initializer_list<int> steps, const Body& body,
            int remainder = 0) {
    walk(dim, extent, std::span(steps), body, remainder);
  }
  // The same for a known extent, in straight code.
  void walk_unrolled(int dim, int extent, int step, const Body& body);
  // In the body for a count's remainder: goes on through what is really left, as walk() would.
  void walk_remaining(int dim, std::span<const int> steps, const Body& body, int remainder);
  // At the start of that body: how much is really left.
  x86::Gpr remaining() const { return remaining_; }

 private:
  static constexpr std::size_t kTypicalOperands = 8;

  struct Pointer {
    const Operand* operand;
    x86::Gpr gpr;
    std::optional<std::int64_t> distance;  // from the register, if that is another operand's
    std::vector<x86::Gpr> saved;           // across each of the counts that are being walked
  };

  void advance(int dim, std::int64_t indices);
  void walk_count(int dim, const Size& count, std::span<const int> steps, const Body& body, int remainder);
  void count_down(int dim, x86::Gpr counter, std::span<const int> steps, const Body& body, int remainder);

  x86::Listing& code_;
  std::vector<Pointer> pointers_;
  std::vector<x86::Gpr> counters_;  // for counts that are walked inside each other
  std::size_t open_counts_ = 0;
  x86::Gpr remaining_;
  int depth_ = 0;
};

}  // namespace shapejit::kernels
