#include "support/math_evaluator.hpp"

#include <array>
#include <bit>

#include "code/code_heap.hpp"
#include "kernels/elementwise.hpp"

namespace shapejit::test {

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

struct MathEvaluator::Code {
  code::CodeHeap heap;
  kernels::Entry entry = nullptr;
  std::unique_ptr<kernels::Interpreted> interpreted;
};

MathEvaluator::MathEvaluator(const Build& build, DType dtype, x86::Isa isa)
    : code_(std::make_shared<Code>()) {
  kernels::Elementwise kernel;
  kernel.target.isa = isa;
  ir::Builder b(kernel.target.features());
  const ir::Value x = b.input(dtype);
  const ir::Value y = b.input(dtype);
  b.output(build(b, x, y), dtype);
  kernel.program = b.finish();
  kernel.extents = {kernels::kCount};
  kernel.unroll = 2;
  for (int slot = 0; slot < 3; ++slot) kernel.operands.push_back({slot, dtype, {size_of(dtype)}});

  if (kernel.can_generate()) {
    const kernels::MachineCode code = kernel.generate();
    code_->entry = std::bit_cast<kernels::Entry>(&code_->heap.place(code.bytes)[code.entry]);
  } else {
    code_->interpreted = kernel.interpret();
  }
}

void MathEvaluator::run(const void* x, const void* y, void* result, std::int64_t count) const {
  const std::array data{const_cast<void*>(x), const_cast<void*>(y), result};
  if (code_->entry != nullptr) {
    code_->entry(data.data(), count, 0);
  } else {
    code_->interpreted->run(data.data(), count, 0);
  }
}

}  // namespace shapejit::test
