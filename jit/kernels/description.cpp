#include "kernels/description.hpp"

#include "ir/hash.hpp"

namespace shapejit::kernels {
namespace {

// The hash and the size of a description's long parts. A field that it misses costs a comparison at worst.
struct Digest {
  std::uint64_t hash = 0;
  std::size_t bytes = sizeof(Description);

  void operator()(const auto&... parts) { (add(parts), ...); }

  void add(std::int64_t number) { hash = mix(hash, number); }
  void add(const Size& size) { add(size.is_known() ? size.constant() : -1); }
  void add(const Operand& operand) {
    (*this)(operand.slot, size_of(operand.dtype), operand.strides, operand.offset);
  }
  void add(const ir::Instruction& each) {
    hash = mix(hash, each.op, each.args[0], each.args[1], each.immediate);
  }
  void add(const ir::Program& program) { add(program.instructions); }
  void add(const RowStep& step) { add(step.program); }
  void add(const Matmul::Loop& loop) { (*this)(loop.extent, loop.remainder); }

  template <class Part>
  void add(const std::vector<Part>& parts) {
    bytes += parts.capacity() * sizeof(Part);
    for (const Part& part : parts) add(part);
  }

  void add(const Elementwise& kernel) { (*this)(kernel.program, kernel.extents, kernel.operands); }
  void add(const Matmul& kernel) {
    (*this)(kernel.loops, kernel.tile.rows, kernel.tile.columns, kernel.a, kernel.b, kernel.epilogue,
            kernel.operands);
    if (kernel.unpacking) add(kernel.unpacking->program);
  }
  void add(const Reduction& kernel) {
    (*this)(kernel.steps, kernel.extents, kernel.operands, kernel.column_tail);
  }
  void add(const OnlineSoftmax& kernel) { (*this)(kernel.strips, kernel.scores); }
};

}  // namespace

Description::Description(Kind kind) : kind_(std::move(kind)) {
  Digest digest;
  std::visit(digest, kind_);
  hash_ = digest.hash;
  bytes_ = digest.bytes;
}

std::string Description::name() const {
  return std::visit([](const auto& kernel) { return kernel.name(); }, kind_);
}

std::string Description::explain(ir::ProgramPrinter& print) const {
  return std::visit([&](const auto& kernel) { return kernel.explain(print); }, kind_);
}

bool Description::can_generate() const {
  return std::visit([](const auto& kernel) { return kernel.target.isa != x86::Isa::kNone; }, kind_);
}

x86::MachineCode Description::generate() const {
  return std::visit([](const auto& kernel) { return kernel.generate(); }, kind_);
}

void Description::interpret(Arguments arguments) const {
  std::visit([&](const auto& kernel) { kernel.interpret(arguments); }, kind_);
}

}  // namespace shapejit::kernels
