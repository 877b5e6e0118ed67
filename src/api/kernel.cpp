#include <shapejit/kernel.hpp>

#include <memory>
#include <string>
#include <utility>

#include "api/internal.hpp"
#include "ir/dtypes.hpp"
#include "runtime/plan.hpp"
#include "runtime/report/explain.hpp"
#include "runtime/run/batch.hpp"

namespace shapejit {
namespace {

[[noreturn, gnu::noinline]] void refuse_address_count(const runtime::Plan* plan, std::size_t given) {
  if (plan == nullptr) throw Error("this Kernel has not been assigned");
  plan->signature().definition->refuse(
      fmt::format("its kernel takes {} addresses, of the inputs and then the outputs, not {}",
                  plan->operand_count(), given));
}

// Apart from Kernel::run, whose usual path can then end in a jump.
[[gnu::noinline]] void run_with_places(const runtime::Plan& plan,
                                       const std::shared_ptr<const runtime::Source>& source,
                                       void* const* data) {
  runtime::Source::pointing(source, [&] { plan.run(data); });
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

Kernel KernelAccess::make(std::shared_ptr<const runtime::Plan> plan,
                          std::shared_ptr<const runtime::Source> source) {
  Kernel kernel;
  kernel.operand_count_ = plan->operand_count();
  kernel.needs_ = needs_of(plan->signature());
  kernel.plan_ = std::move(plan);
  kernel.source_ = std::move(source);
  return kernel;
}

const runtime::Plan& Kernel::plan_for(std::size_t addresses) const {
  if (addresses != operand_count_ || !defined()) [[unlikely]]
    refuse_address_count(plan_.get(), addresses);
  return *plan_;
}

void Kernel::refuse_pointers(std::span<const detail::Uses> offered) const {
  const runtime::Signature& signature = plan_for(offered.size()).signature();
  std::ptrdiff_t i = 0;
  while ((needs_[i] & ~offered[i]) == 0) ++i;
  signature.definition->refuse(signature.operand_text(i) + " " +
                               pointer_fault(signature.operands[i], needs_[i] & ~offered[i]));
}

void Kernel::run(std::span<void* const> data) const {
  if (data.size() != operand_count_) [[unlikely]]
    refuse_address_count(plan_.get(), data.size());
  const runtime::DirectCall& direct = plan_->direct_call();
  if (direct.entry == nullptr) return run_with_places(*plan_, source_, data.data());
  direct.entry(data.data(), direct.sizes);
}

std::size_t Kernel::workspace_bytes(Integer threads) const {
  return plan_for(operand_count_).workspace_bytes(threads);
}

void Kernel::run(std::span<void* const> data, std::span<std::byte> workspace) const {
  runtime::Source::pointing(source_, [&] { plan_for(data.size()).run_in(data.data(), workspace); });
}

void Kernel::run_batch(std::span<void* const* const> data, Integer count) const {
  const runtime::Plan& plan = plan_for(data.size());
  if (count < 0)
    throw Error(fmt::format("run_batch: count is {}; it cannot be negative", std::int64_t{count}));
  runtime::Source::pointing(source_, [&] { runtime::run_batch(plan, data.data(), count); });
}

std::string Kernel::explain() const { return runtime::explain(plan_for(operand_count_)); }

}  // namespace shapejit
