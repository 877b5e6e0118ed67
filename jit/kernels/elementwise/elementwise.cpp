#include "kernels/elementwise/elementwise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "ir/interpreter.hpp"

namespace shapejit::kernels {
namespace {

std::string walk_text(const Elementwise& kernel) {
  switch (kernel.walk) {
    case Elementwise::Walk::kRows:
      return "vectors run along the innermost loop";
    case Elementwise::Walk::kFlat:
      return fmt::format("vectors run flat across {} short rows at a time", kernel.block_extent);
    case Elementwise::Walk::kItems:
      return fmt::format("vectors run flat across {} small matrices at a time", kernel.block_extent);
    default:
      return "tiles of the innermost loops are transposed in registers";
  }
}

// One row, whose last stream is where its elements would go without their displacements.
void interpret_displaced(const Elementwise& kernel, ir::Interpreter& interpreter,
                         std::span<ir::Interpreter::Stream> streams, std::int64_t count) {
  const DType dtype = kernel.program.outputs[0].dtype;
  const ir::Type type = ir::compute_type(dtype);
  ir::Lane element = 0;
  ir::Lane displacement = 0;
  const std::array<ir::Interpreter::Stream, 2> outputs{{{&element, 0}, {&displacement, 0}}};
  for (; count > 0; --count) {
    interpreter.run(streams.first(streams.size() - 1), outputs, 1);
    char* const address =
        static_cast<char*>(streams.back().data) +
        ir::integer_in(displacement, ir::compute_type(kernel.program.outputs[1].dtype)) * size_of(dtype);
    ir::Lane value = ir::load_lane(dtype, &element);
    if (kernel.store == Elementwise::Store::kAddedWhereDisplaced) {
      const ir::Lane before = ir::load_lane(dtype, address);
      ir::evaluate({dtype == DType::kBool ? ir::Op::kOr : ir::Op::kAdd, type}, type, {&before, &value},
                   &value, 1);
    }
    ir::store_lane(dtype, address, value);
    for (ir::Interpreter::Stream& stream : streams)
      stream.data = static_cast<char*>(stream.data) + stream.stride_bytes;
  }
}

}  // namespace

bool Elementwise::moves(const Operand& operand) const {
  return std::ranges::any_of(std::span(operand.strides).subspan(first_walked()),
                             [](const Size& stride) { return stride != 0; });
}

bool Elementwise::widens_bytes() const {
  return std::ranges::any_of(operands, [&](const Operand& operand) {
    return size_of(operand.dtype) < dense_bytes && moves(operand);
  });
}

int Elementwise::band_rows() const {
  int narrowest = 4;
  for (const Operand& input : inputs()) {
    if (wants_transposing(input.dtype, input.strides[first_walked()], input.strides.back()))
      narrowest = std::min(narrowest, size_of(input.dtype));
  }
  return kLineBytes / narrowest;
}

std::string Elementwise::name() const {
  return fmt::format("elementwise_{}_{}", name_of(operands.back().dtype), sizes_text(extents, "x"));
}

std::string Elementwise::explain(ir::ProgramPrinter& print) const {
  std::string text =
      fmt::format("loops, outermost first: {}\n{}", sizes_text(extents, " "), walk_text(*this));
  if (slab_columns != 0) text += fmt::format(", in slabs of {} columns", slab_columns);
  if (store != Store::kPlain) text += ", with output 0 displaced by output 1";
  if (dense_bytes != 0)
    text += fmt::format(", {} narrow elements to a vector", target.vector_bytes() / dense_bytes);
  return fmt::format("{}, {} interleaved{}{}\n{}IR:\n{}", text, unroll, half_vectors ? ", 256 bits wide" : "",
                     streaming ? ", with streaming stores" : "",
                     operands_text(operands, 0, program.inputs.size()), print(program));
}

void Elementwise::interpret(Arguments arguments) const {
  std::vector<std::int64_t> counts;
  for (const Size& extent : extents) counts.push_back(arguments[extent]);
  if (std::ranges::min(counts) == 0) return;

  ir::Interpreter interpreter(program);
  std::vector<std::int64_t> index(counts.size() - 1);
  std::vector<ir::Interpreter::Stream> streams;
  do {
    streams.clear();
    for (const Operand& operand : operands)
      streams.push_back(arguments.stream_of(operand, index, index.size()));
    if (store != Store::kPlain) {
      interpret_displaced(*this, interpreter, streams, counts.back());
      continue;
    }
    interpreter.run(std::span(streams).first(inputs().size()), std::span(streams).subspan(inputs().size()),
                    counts.back());
  } while (step_index(index, counts));
}

}  // namespace shapejit::kernels
