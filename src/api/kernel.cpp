#include <shapejit/kernel.hpp>

#include <memory>
#include <string>
#include <utility>

#include "runtime/plan.hpp"
#include "runtime/report/explain.hpp"
#include "runtime/run/batch.hpp"

namespace shapejit {
namespace {

[[noreturn, gnu::noinline]] void refuse_address_count(const runtime::Plan& plan, std::size_t given) {
  plan.signature().definition->refuse("its kernel takes " + std::to_string(plan.operand_count()) +
                                      " addresses, of the inputs and then the outputs, not " +
                                      std::to_string(given));
}

std::shared_ptr<const detail::Uses[]> needs_of(const runtime::Signature& signature) {
  const auto needs = std::make_shared<detail::Uses[]>(signature.operands.size());
  for (std::size_t i = 0; i < signature.operands.size(); ++i) {
    const bool is_output = i >= signature.inputs().size();
    needs[i] = detail::elements_of(signature.operands[i].dtype) | (is_output ? detail::kWriting : 0);
  }
  for (const graph::PackedInput& packed : signature.packed_inputs)
    needs[packed.input] = detail::kPackedElements;
  return needs;
}

std::string pointer_types_for(DType dtype) {
  switch (dtype) {
    case DType::kBool:
      return "a bool*";
    case DType::kU8:
      return "a uint8_t*";
    case DType::kF16:
    case DType::kBF16:
      return "a uint16_t* or a void*";
    case DType::kF32:
      return "a float*";
    case DType::kF64:
      return "a double*";
    default:
      return "an int" + std::to_string(8 * size_of(dtype)) + "_t*";
  }
}

// Why a pointer will not do for an operand, which needs the uses that are `missing`.
std::string pointer_fault(const ops::Layout& operand, detail::Uses missing) {
  if (missing == detail::kWriting) return "is written, so its pointer cannot be to const";
  if (missing == detail::kPackedElements) return "was packed, so it takes the data() of a Packed";
  const std::string fault =
      "takes " + pointer_types_for(operand.dtype) + ", but its pointer has another type";
  const bool may_be_number = operand.shape.empty() && size_of(operand.dtype) == 8;
  return may_be_number
             ? fault + "; a number is a bool, an int64_t or a double, whatever type specialize() had"
             : fault;
}

}  // namespace

Kernel::Kernel(std::shared_ptr<const runtime::Plan> plan)
    : plan_(std::move(plan)), operand_count_(plan_->operand_count()), needs_(needs_of(plan_->signature())) {}

void Kernel::refuse_pointers(std::span<const detail::Uses> offered) const {
  if (offered.size() != operand_count_) refuse_address_count(*plan_, offered.size());
  std::ptrdiff_t i = 0;
  while ((needs_[i] & ~offered[i]) == 0) ++i;
  const runtime::Signature& signature = plan_->signature();
  signature.definition->refuse(signature.operand_text(i) + " " +
                               pointer_fault(signature.operands[i], needs_[i] & ~offered[i]));
}

void Kernel::run(std::span<void* const> data) const {
  if (data.size() != plan_->operand_count()) [[unlikely]]
    refuse_address_count(*plan_, data.size());
  plan_->run(data.data());
}

void Kernel::run_batch(std::span<void* const* const> data, Integer count) const {
  if (data.size() != plan_->operand_count()) refuse_address_count(*plan_, data.size());
  if (count < 0) throw Error("run_batch: count is " + std::to_string(count) + "; it cannot be negative");
  runtime::run_batch(*plan_, data.data(), count);
}

std::string Kernel::explain() const { return runtime::explain(*plan_); }

}  // namespace shapejit
