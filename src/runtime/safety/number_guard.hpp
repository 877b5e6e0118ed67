#pragma once

#include <shapejit/scalar.hpp>

#include <atomic>
#include <span>
#include <vector>

#include "graph/stage.hpp"
#include "ir/interpreter.hpp"
#include "ops/layout.hpp"

namespace shapejit::runtime {

// Refuses the run-time scalars that an operator would refuse as constants, since a kernel cannot. Threads may
// share it.
class NumberGuard {
 public:
  NumberGuard(graph::NumberChecks checks, std::span<const ops::Layout> inputs);
  ~NumberGuard();
  NumberGuard(const NumberGuard&) = delete;
  NumberGuard& operator=(const NumberGuard&) = delete;

  // `data` holds the address of each input. Throws Error.
  void check(void* const* data) const;

 private:
  struct Evaluator;

  void check(void* const* data, std::span<const ir::Interpreter::Stream> computed) const;

  graph::NumberChecks checks_;
  std::size_t input_count_;
  std::vector<DType> dtypes_;  // of the inputs, then of the computed scalars
  // A call borrows it, so that it allocates only beside another thread's call.
  mutable std::atomic<Evaluator*> spare_{nullptr};
};

}  // namespace shapejit::runtime
