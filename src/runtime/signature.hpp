#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "graph/schedule.hpp"
#include "ops/layout.hpp"
#include "plan/core.hpp"
#include "runtime/definition.hpp"

namespace shapejit::runtime {

// All that a plan depends on.
struct Signature {
  std::shared_ptr<const Definition> definition;
  std::vector<ops::Layout> operands;  // inputs, then outputs, as check_operands leaves them
  plan::Machine machine;
  std::vector<int> zero_scales;  // the matmuls' run-time alphas and betas that are zero
  std::vector<graph::PackedInput> packed_inputs;
  bool is_timed = false;  // for the trace option

  std::span<const ops::Layout> inputs() const { return std::span(operands).first(definition->input_count()); }
  std::span<const ops::Layout> outputs() const {
    return std::span(operands).subspan(definition->input_count());
  }

  bool is_packed(std::size_t operand) const;
  // As the shapejit command spells an operand.
  std::string spelling_of(std::size_t operand) const;
  // The function's, and its inputs.
  std::string title() const;
  // "input 'x' (f32[2, 3])"
  std::string operand_text(std::size_t operand) const;

  std::uint64_t hash() const;
  bool operator==(const Signature&) const = default;
};

// Refuses a layout that is not sound, and clears the strides that mean nothing, so that they make no second
// plan.
void check_operands(const Definition& definition, std::span<ops::Layout> operands,
                    std::size_t first_operand = 0);

// The layouts to allocate results with, from checked inputs.
std::vector<ops::Layout> infer_results(const Definition& definition, std::span<const ops::Layout> inputs);

}  // namespace shapejit::runtime
