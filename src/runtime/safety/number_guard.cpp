#include "runtime/safety/number_guard.hpp"

#include <bit>
#include <cstring>
#include <memory>
#include <utility>

namespace shapejit::runtime {
namespace {

Scalar scalar_at(const void* address, DType dtype) {
  if (dtype == DType::kBool) return *static_cast<const std::uint8_t*>(address) != 0;
  std::int64_t bits = 0;
  std::memcpy(&bits, address, sizeof(bits));
  return dtype == DType::kI64 ? Scalar(bits) : Scalar(std::bit_cast<double>(bits));
}

}  // namespace

struct NumberGuard::Evaluator {
  explicit Evaluator(const ir::Program& program)
      : interpreter(program), inputs(program.inputs.size()), values(program.outputs.size()) {
    for (std::int64_t& value : values) outputs.push_back({&value, 0});
  }

  ir::Interpreter interpreter;
  std::vector<ir::Interpreter::Stream> inputs;
  std::vector<std::int64_t> values;
  std::vector<ir::Interpreter::Stream> outputs;
};

NumberGuard::NumberGuard(graph::NumberChecks checks, std::span<const ops::Layout> inputs)
    : checks_(std::move(checks)), input_count_(inputs.size()) {
  for (const ops::Layout& input : inputs) dtypes_.push_back(input.dtype);
  for (const ir::Output& output : checks_.computed.outputs) dtypes_.push_back(output.dtype);
}

NumberGuard::~NumberGuard() { delete spare_.load(); }

void NumberGuard::check(void* const* data) const {
  if (checks_.computed.outputs.empty()) return check(data, {});
  std::unique_ptr<Evaluator> evaluator(spare_.exchange(nullptr));
  if (!evaluator) evaluator = std::make_unique<Evaluator>(checks_.computed);
  for (std::size_t i = 0; i < checks_.inputs.size(); ++i) evaluator->inputs[i].data = data[checks_.inputs[i]];
  evaluator->interpreter.run(evaluator->inputs, evaluator->outputs, 1);
  check(data, evaluator->outputs);
  evaluator.reset(spare_.exchange(evaluator.release()));
}

void NumberGuard::check(void* const* data, std::span<const ir::Interpreter::Stream> computed) const {
  const auto value_of = [&](const ops::Argument& number) {
    const auto* ref = std::get_if<ops::Ref>(&number);
    if (ref == nullptr) return std::get<Scalar>(number);
    const auto i = static_cast<std::size_t>(ref->node);
    return scalar_at(i < input_count_ ? data[i] : computed[i - input_count_].data, dtypes_[i]);
  };
  for (const ops::NumberCheck& each : checks_.checks)
    each.apply(value_of(each.numbers[0]), value_of(each.numbers[1]));
}

}  // namespace shapejit::runtime
