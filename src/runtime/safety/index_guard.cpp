#include "runtime/safety/index_guard.hpp"

#include <shapejit/error.hpp>

#include <algorithm>
#include <utility>

#include "ir/dtypes.hpp"
#include "ir/lasting.hpp"
#include "runtime/cache/plan_cache.hpp"
#include "runtime/run/job.hpp"

namespace shapejit::runtime {
namespace {

const std::shared_ptr<const Definition>& extremes_function(DType indices) {
  if (!is_signed(indices)) return lasting([] { return Definition::parse("(indices) -> amax(indices)"); });
  return lasting([] { return Definition::parse("(indices) -> amax(indices), amin(indices)"); });
}

}  // namespace

void check_extremes(const graph::IndexCheck& check, const Extremes& extremes) {
  const bool has_sign = is_signed(check.indices.dtype);
  for (const std::int64_t index : extremes) {
    if (index >= (has_sign ? check.lowest : 0) && index < check.end) continue;
    const std::string text =
        has_sign ? fmt::to_string(index) : fmt::to_string(static_cast<std::uint64_t>(index));
    throw IndexError(fmt::format("{} holds {} and {}", check.argument, text, check.range));
  }
}

IndexGuard::IndexGuard(std::span<const graph::IndexCheck> checks, const plan::Machine& machine) {
  for (const graph::IndexCheck& check : checks) {
    if (check.is_computed) continue;
    const std::shared_ptr<const Definition>& definition = extremes_function(check.indices.dtype);
    Signature signature{definition, {check.indices}, machine};
    signature.operands.resize(1 + definition->output_count(), {DType::kI64});
    check_operands(*definition, signature.operands);
    inputs_.push_back({check, find_plan(std::move(signature), Need::kAny)});
  }
}

void IndexGuard::check(void* const* data, const Workspace& workspace) const {
  for (const auto& [check, plan] : inputs_) {
    Extremes extremes{};
    const std::array<void*, 3> operands{
        offset_by(data[check.buffer], check.offset * size_of(check.indices.dtype)), extremes.data(),
        extremes.data() + 1};
    if (const DirectCall& direct = plan->direct_call(); direct.entry != nullptr) {
      direct.entry(operands.data(), direct.sizes);
    } else {
      plan->pipeline().run(operands.data(), workspace);
    }
    check_extremes(check, extremes);
  }
}

std::size_t IndexGuard::workspace_bytes(int threads) const {
  std::size_t most = 0;
  for (const Checked& each : inputs_)
    most = std::max(most, each.find_extremes->pipeline().workspace_bytes(threads));
  return most;
}

}  // namespace shapejit::runtime
