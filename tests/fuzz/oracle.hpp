#pragma once

#include <cstdint>
#include <vector>

#include "fuzz/likeness.hpp"
#include "fuzz/placed.hpp"
#include "fuzz/trial.hpp"
#include "runtime/options.hpp"

namespace shapejit::fuzz {

// A trial with random inputs, and the results that the interpreter gives on row-major operands.
class Oracle {
 public:
  // The trial has results. This changes the overrides and clears the cache.
  Oracle(Trial trial, x86::Target target, std::uint64_t seed);

  // Calls the function on random layouts, and fails the trial unless it gives those results.
  void check(Choices& choices) const;

  const Trial& trial() const { return trial_; }
  const std::vector<Form>& results() const { return results_; }
  bool judges_every_result() const;

 private:
  // Gives why it was refused, or nothing. Only the value of a run-time scalar may be a reason.
  std::string call(const std::vector<Placed>& operands, bool uses_kernel) const;
  void compare(std::size_t result, const std::vector<Placed>& operands) const;
  [[noreturn]] void fail(const std::vector<Placed>& operands, const std::string& complaint) const;

  Trial trial_;
  std::vector<Form> results_;
  Likenesses likenesses_;
  std::vector<Elements> inputs_;
  std::vector<Elements> expected_;
  std::string expected_refusal_;
};

// A machine that this processor can stand in for, perhaps with few registers, tiny caches or forced threads.
runtime::Overrides random_overrides(Choices& choices);

}  // namespace shapejit::fuzz
