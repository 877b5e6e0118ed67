#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/stage.hpp"
#include "ir/interpreter.hpp"
#include "runtime/signature.hpp"
#include "runtime/workspace.hpp"

namespace shapejit::runtime {

// Refuses the run-time scalars that an operator would refuse as constants, since a kernel cannot. Threads may
// share it.
class NumberGuard {
 public:
  // The signature must outlive it.
  NumberGuard(graph::NumberChecks checks, const Signature& signature);

  // `data` holds the address of each input. Throws Error.
  void check(void* const* data, Workspace workspace) const;
  // What that takes from the workspace.
  std::size_t workspace_bytes() const { return workspace_bytes_; }

 private:
  void check_values(void* const* data, const std::int64_t* computed) const;

  graph::NumberChecks checks_;
  const Signature* signature_;
  ir::Interpreter interpreter_;  // of the computed scalars
  std::size_t workspace_bytes_ = 0;
};

}  // namespace shapejit::runtime
