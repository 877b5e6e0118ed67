#include "runtime/safety/number_guard.hpp"

#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "graph/blame.hpp"
#include "runtime/scratch.hpp"

namespace shapejit::runtime {
namespace {

using Stream = ir::Interpreter::Stream;

Scalar scalar_at(const void* address, DType dtype) {
  if (dtype == DType::kBool) return *static_cast<const std::uint8_t*>(address) != 0;
  std::uint64_t bits = 0;
  std::memcpy(&bits, address, sizeof(bits));
  if (dtype == DType::kF64) return std::bit_cast<double>(bits);
  return dtype == DType::kU64 ? Scalar(bits) : Scalar(static_cast<std::int64_t>(bits));
}

}  // namespace

NumberGuard::NumberGuard(graph::NumberChecks checks, const Signature& signature)
    : checks_(std::move(checks)), signature_(&signature), interpreter_(checks_.computed) {
  const std::size_t computed = checks_.computed.outputs.size();
  if (computed == 0) return;
  workspace_bytes_ = Workspace::taken_by((checks_.inputs.size() + computed) * sizeof(Stream) +
                                         (computed + interpreter_.lane_count()) * sizeof(ir::Lane));
}

void NumberGuard::check(void* const* data, Workspace workspace) const {
  if (workspace_bytes_ == 0) return check_values(data, nullptr);
  const Scratch scratch(workspace, workspace_bytes_);
  const std::span inputs(reinterpret_cast<Stream*>(scratch.data()), checks_.inputs.size());
  const std::span outputs(inputs.data() + inputs.size(), checks_.computed.outputs.size());
  auto* const values = reinterpret_cast<std::int64_t*>(outputs.data() + outputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = {data[checks_.inputs[i]], 0};
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = {values + i, 0};
  interpreter_.run_in(reinterpret_cast<ir::Lane*>(values + outputs.size()), inputs, outputs, 1);
  check_values(data, values);
}

void NumberGuard::check_values(void* const* data, const std::int64_t* computed) const {
  const std::span inputs = signature_->inputs();
  const auto value_of = [&](const ops::Argument& number) {
    const auto* ref = std::get_if<ops::Ref>(&number);
    if (ref == nullptr) return std::get<Scalar>(number);
    if (ref->node < std::ssize(inputs)) return scalar_at(data[ref->node], inputs[ref->node].dtype);
    const std::size_t i = ref->node - inputs.size();
    return scalar_at(computed + i, checks_.computed.outputs[i].dtype);
  };
  for (std::size_t i = 0; i < checks_.checks.size(); ++i) {
    const ops::NumberCheck& each = checks_.checks[i];
    try {
      each.apply(value_of(each.numbers[0]), value_of(each.numbers[1]));
    } catch (const Error& error) {
      graph::blame(signature_->definition->graph(), checks_.nodes[i], error);
    }
  }
}

}  // namespace shapejit::runtime
