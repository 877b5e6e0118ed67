#include <shapejit/kernel.hpp>

#include <memory>
#include <string>
#include <utility>

#include "api/internal.hpp"
#include "api/weights.hpp"
#include "ir/dtypes.hpp"
#include "runtime/plan.hpp"
#include "runtime/report/explain.hpp"

namespace shapejit {
namespace {

[[noreturn, gnu::noinline]] void refuse_address_count(const runtime::Plan* plan, std::size_t taken,
                                                      std::size_t given) {
  if (plan == nullptr) throw Error("this Kernel has not been assigned");
  plan->signature().definition->refuse(
      fmt::format("its kernel takes {} addresses, of the inputs and then the outputs, not {}", taken, given));
}

// Apart from Kernel::run, whose usual path can then end in a jump.
[[gnu::noinline]] void run_with_places(const runtime::Plan& plan,
                                       const std::shared_ptr<const runtime::Source>& source,
                                       const api::Weights* weights, void* const* data) {
  runtime::Source::pointing(
      source, [&] { api::with_addresses(plan, weights, data, [&](void* const* all) { plan.run(all); }); });
}

// Which of the plan's operands the caller's address number `i` is for.
std::size_t operand_of_address(std::size_t i, const api::Weights* weights) {
  return weights != nullptr && i >= weights->free_inputs() ? i + weights->values().size() : i;
}

std::shared_ptr<const detail::Uses[]> needs_of(const runtime::Signature& signature,
                                               const api::Weights* weights) {
  const std::size_t addresses = signature.operands.size() - api::count_of(weights);
  const auto needs = std::make_shared<detail::Uses[]>(addresses);
  for (std::size_t i = 0; i < addresses; ++i) {
    const std::size_t operand = operand_of_address(i, weights);
    const detail::Uses writing = operand >= signature.inputs().size() ? detail::kWriting : 0;
    needs[i] = signature.is_packed(operand)
                   ? detail::kPackedElements
                   : detail::elements_of(signature.operands[operand].dtype) | writing;
  }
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

Kernel KernelAccess::make(std::shared_ptr<const runtime::Plan> plan, const Function& function) {
  Kernel kernel;
  kernel.source_ = FunctionAccess::source(function);
  kernel.weights_ = FunctionAccess::weights(function);
  kernel.operand_count_ = plan->operand_count() - api::count_of(kernel.weights_.get());
  kernel.needs_ = needs_of(plan->signature(), kernel.weights_.get());
  kernel.plan_ = std::move(plan);
  return kernel;
}

const runtime::Plan& Kernel::plan_for(std::size_t addresses) const {
  if (addresses != operand_count_ || !defined()) [[unlikely]]
    refuse_address_count(plan_.get(), operand_count_, addresses);
  return *plan_;
}

void Kernel::refuse_pointers(std::span<const detail::Uses> offered) const {
  const runtime::Signature& signature = plan_for(offered.size()).signature();
  std::ptrdiff_t i = 0;
  while ((needs_[i] & ~offered[i]) == 0) ++i;
  const std::size_t operand = operand_of_address(i, weights_.get());
  signature.definition->refuse(signature.operand_text(operand) + " " +
                               pointer_fault(signature.operands[operand], needs_[i] & ~offered[i]));
}

void Kernel::run(std::span<void* const> data) const {
  if (data.size() != operand_count_) [[unlikely]]
    refuse_address_count(plan_.get(), operand_count_, data.size());
  const runtime::DirectCall& direct = plan_->direct_call();
  if (direct.entry == nullptr || weights_ != nullptr)
    return run_with_places(*plan_, source_, weights_.get(), data.data());
  direct.entry(data.data(), direct.sizes);
}

std::size_t Kernel::workspace_bytes(Integer threads) const {
  return plan_for(operand_count_).workspace_bytes(threads);
}

void Kernel::run(std::span<void* const> data, std::span<std::byte> workspace) const {
  const runtime::Plan& plan = plan_for(data.size());
  runtime::Source::pointing(source_, [&] {
    api::with_addresses(plan, weights_.get(), data.data(),
                        [&](void* const* all) { plan.run_in(all, workspace); });
  });
}

void Kernel::run_batch(std::span<void* const* const> data, Integer count) const {
  const runtime::Plan& plan = plan_for(data.size());
  if (count < 0)
    throw Error(fmt::format("run_batch: count is {}; it cannot be negative", std::int64_t{count}));
  runtime::Source::pointing(source_, [&] { api::run_batch(plan, weights_.get(), data.data(), count); });
}

std::string Kernel::explain() const { return runtime::explain(plan_for(operand_count_)); }

}  // namespace shapejit
