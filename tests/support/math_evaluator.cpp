#include "support/math_evaluator.hpp"

#include <array>
#include <bit>

#include "code/code_heap.hpp"
#include "kernels/description.hpp"
#include "math/floats.hpp"

namespace shapejit::test {
namespace {

// An operation that may be AVX-512's own, with the same result in operations that AVX2 has. The estimate is
// as poor as an estimate may be.
ir::Value append_portably(ir::Builder& b, const ir::Instruction& instruction) {
  const ir::Value x(&b, instruction.args[0]);
  switch (instruction.op) {
    case ir::Op::kScale:
      return math::scale(b, x, b.round({&b, instruction.args[1]}, ir::Rounding::kDown));
    case ir::Op::kExponent:
      return math::decompose(b, x).exponent;
    case ir::Op::kMantissa: {
      const bool keeps_negative = static_cast<ir::Negative>(instruction.immediate) != ir::Negative::kNaN;
      const ir::Value is_defined = keeps_negative ? b.abs(x) >= 0 : x >= 0;
      return b.select(is_defined, math::decompose(b, x).mantissa, math::kNaN);
    }
    case ir::Op::kRsqrtEstimate:
      return (1 - 0x1p-14) / b.sqrt(x);
    default:
      return b.append(instruction);
  }
}

ir::Program without_exponent_ops(const ir::Program& program) {
  ir::Builder b({.register_table_bytes = program.features.register_table_bytes});
  std::vector<ir::Value> inputs;
  for (const DType dtype : program.inputs) inputs.push_back(b.input(dtype));
  std::vector<ir::Value> values;
  for (ir::Instruction instruction : program.instructions) {
    for (ir::ValueId& arg : instruction.args) arg = arg == ir::kNoValue ? arg : values[arg].id();
    values.push_back(instruction.op == ir::Op::kInput ? inputs[instruction.immediate]
                                                      : append_portably(b, instruction));
  }
  b.output(values[program.outputs[0].value], program.outputs[0].dtype);
  return b.finish();
}

}  // namespace

std::vector<x86::Isa> runnable_isas() {
  std::vector<x86::Isa> isas;
  for (const x86::Isa isa : {x86::Isa::kNone, x86::Isa::kAvx2, x86::Isa::kAvx512}) {
    if (isa <= x86::host_target().isa) isas.push_back(isa);
  }
  return isas;
}

std::string_view isa_name(x86::Isa isa) {
  constexpr std::array kNames{"interpreter", "avx2", "avx512"};
  return kNames[static_cast<std::size_t>(isa)];
}

std::vector<MathVariant> math_variants() {
  std::vector<MathVariant> variants;
  for (const x86::Isa isa : runnable_isas()) variants.push_back({isa_name(isa), isa, isa});
  if (x86::host_target().isa == x86::Isa::kAvx2)
    variants.push_back({"the formulas of avx512, run on avx2", x86::Isa::kAvx512, x86::Isa::kAvx2});
  return variants;
}

struct MathEvaluator::Code {
  ir::Program program;
  code::CodeHeap heap;
  kernels::Entry entry = nullptr;
  kernels::Elementwise kernel;
};

MathEvaluator::MathEvaluator(const Build& build, DType dtype, const MathVariant& variant)
    : variant_(variant), code_(std::make_shared<Code>()) {
  ir::Builder b(x86::Target{.isa = variant.written_for}.features());
  const ir::Value x = b.input(dtype);
  const ir::Value y = b.input(dtype);
  b.output(build(b, x, y), dtype);
  code_->program = variant.run_by == variant.written_for ? b.finish() : without_exponent_ops(b.finish());

  kernels::Elementwise& kernel = code_->kernel;
  kernel.target.isa = variant.run_by;
  kernel.program = code_->program;
  kernel.extents = {kernels::Size::symbol(0)};
  kernel.unroll = 2;
  for (int slot = 0; slot < 3; ++slot) kernel.operands.push_back({slot, dtype, {size_of(dtype)}});

  if (variant.run_by == x86::Isa::kNone) return;
  const x86::MachineCode code = kernel.generate();
  code_->entry = std::bit_cast<kernels::Entry>(&code_->heap.place(code.bytes)[code.entry]);
}

bool MathEvaluator::repeats(const MathEvaluator& other) const {
  return variant_.run_by == other.variant_.run_by &&
         code_->program.instructions == other.code_->program.instructions;
}

void MathEvaluator::run(const void* x, const void* y, void* result, std::int64_t count) const {
  const std::array data{const_cast<void*>(x), const_cast<void*>(y), result};
  if (code_->entry != nullptr) {
    code_->entry(data.data(), &count);
  } else {
    code_->kernel.interpret({data.data(), &count});
  }
}

}  // namespace shapejit::test
