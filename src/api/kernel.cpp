#include <shapejit/kernel.hpp>

#include <memory>
#include <string>
#include <utility>

#include "ir/dtypes.hpp"
#include "runtime/plan.hpp"
#include "runtime/report/explain.hpp"
#include "runtime/run/batch.hpp"

namespace shapejit {
namespace {

[[noreturn, gnu::noinline]] void refuse_address_count(const runtime::Plan& plan, std::size_t given) {
  plan.signature().definition->refuse(
      fmt::format("its kernel takes {} addresses, of the inputs and then the outputs, not {}",
                  plan.operand_count(), given));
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
  if (dtype == DType::kBool) return "a bool*";
  if (dtype == DType::kF32) return "a float*";
  if (dtype == DType::kF64) return "a double*";
  if (is_floating(dtype)) return "a uint16_t* or a void*";
  return fmt::format("{} {}_t*", is_signed(dtype) ? "an" : "a", row_of(dtype).long_name);
}

// Why a pointer will not do for an operand, which needs the uses that are `missing`.
std::string pointer_fault(const ops::Layout& operand, detail::Uses missing) {
  if (missing == detail::kWriting) return "is written, so its pointer cannot be to const";
  if (missing == detail::kPackedElements) return "was packed, so it takes the data() of a Packed";
  const bool may_be_number = operand.shape.empty() && size_of(operand.dtype) == 8;
  return fmt::format(
      "takes {}, but its pointer has another type{}", pointer_types_for(operand.dtype),
      may_be_number ? "; a number is a bool, an int64_t or a double, whatever type specialize() had" : "");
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
  if (count < 0)
    throw Error(fmt::format("run_batch: count is {}; it cannot be negative", std::int64_t{count}));
  runtime::run_batch(*plan_, data.data(), count);
}

std::string Kernel::explain() const { return runtime::explain(*plan_); }

}  // namespace shapejit
