#include <shapejit/kernel.hpp>

#include "runtime/batch.hpp"
#include "runtime/explain.hpp"
#include "runtime/plan.hpp"

namespace shapejit {
namespace {

[[noreturn, gnu::noinline]] void refuse_address_count(const runtime::Plan& plan, std::size_t given) {
  plan.signature().definition->refuse("its kernel takes " + std::to_string(plan.operand_count()) +
                                      " addresses, of the inputs and then the outputs, not " +
                                      std::to_string(given));
}

}  // namespace

void Kernel::run(std::span<void* const> data) const {
  if (data.size() != plan_->operand_count()) [[unlikely]]
    refuse_address_count(*plan_, data.size());
  plan_->run(data.data());
}

void Kernel::run_batch(std::span<void* const* const> data, std::size_t count) const {
  if (data.size() != plan_->operand_count()) refuse_address_count(*plan_, data.size());
  runtime::run_batch(*plan_, data.data(), count);
}

std::string Kernel::explain() const { return runtime::explain(*plan_); }

}  // namespace shapejit
