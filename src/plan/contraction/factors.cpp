#include "plan/contraction/factors.hpp"

#include <algorithm>

#include "plan/loops.hpp"

namespace shapejit::plan {

Prologues prologues_of(const graph::Product& product) {
  Prologues found{};
  for (const int factor : {0, 1}) {
    if (const auto& prologue = product.prologues[factor]) found[factor] = &*prologue;
  }
  return found;
}

DType dtype_of_factor(const graph::Stage& stage, int factor) {
  const auto* product = std::get_if<graph::Product>(&stage.body);
  const graph::Prologue* prologue = product != nullptr ? prologues_of(*product)[factor] : nullptr;
  return prologue != nullptr ? prologue->program.outputs[0].dtype : stage.reads[factor].dtype;
}

std::vector<int> sources_of(const Prologues& prologues, int factor) {
  std::vector<int> sources{factor};
  for (int i = 1; prologues[factor] != nullptr && i < std::ssize(prologues[factor]->program.inputs); ++i)
    sources.push_back(prologues[factor]->first_read + i - 1);
  return sources;
}

std::vector<int> epilogue_operands(const Prologues& prologues, int first, int output, int end) {
  int end_of_inputs = output;
  for (const graph::Prologue* prologue : prologues) {
    if (prologue != nullptr) end_of_inputs = std::min(end_of_inputs, prologue->first_read);
  }
  std::vector<int> operands = dims_between(first, end);
  std::erase_if(operands, [&](int operand) { return operand >= end_of_inputs && operand < output; });
  return operands;
}

ir::Value computed_value(ir::Builder& b, const ir::Program& prologue) {
  const ir::Value value = b.inline_with_inputs(prologue).front();
  const DType dtype = prologue.outputs.front().dtype;
  if (dtype == DType::kF16) return b.round_to_f16(value);
  return dtype == DType::kBF16 ? b.round_to_bf16(value) : value;
}

}  // namespace shapejit::plan
