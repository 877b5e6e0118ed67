#include "kernels/matmul/unpacker.hpp"

#include "kernels/matmul/prefetcher.hpp"

namespace shapejit::kernels {

Unpacker::Unpacker(x86::Emitter& emitter, x86::Vectors vectors, const ir::Unpacking& unpacking,
                   std::int64_t column_bytes)
    : emitter_(emitter),
      code_(emitter.code()),
      vectors_(vectors),
      loader_(vectors),
      unpacking_(unpacking),
      panel_bytes_(column_bytes * unpacking.panel_columns),
      part_(code_.local()),
      header_(unpacking.parts > 1 ? code_.local() : x86::Gpr()) {}

void Unpacker::start_tile(x86::Address first, int columns) {
  columns_ = columns;
  code_.assign(part_, first);
}

void Unpacker::start_block() {
  if (unpacking_.parts > 1) code_.assign(header_, part_);
  code_.advance(part_, unpacking_.header_bytes);
}

void Unpacker::start_part() {
  emitter_.start_program(unpacking_.program, static_cast<int>(divide_up(columns_, vectors_.lanes)));
}

std::span<const x86::Vec> Unpacker::output(int index) {
  return emitter_.emit_value(vectors_, unpacking_.program, unpacking_.program.outputs[index].value,
                             [this](int input, int vector) { return load(input, vector); });
}

x86::Vec Unpacker::load(int input, int vector) {
  const auto [in_header, offset] = unpacking_.fields[input];
  const DType dtype = unpacking_.program.inputs[input];
  x86::Address start = code_.at(part_);
  if (in_header) start = unpacking_.parts > 1 ? code_.at(header_) : start + -unpacking_.header_bytes;
  const int column = vector * vectors_.lanes;
  const std::int64_t panel = column / unpacking_.panel_columns;
  return loader_.contiguous(
      dtype, start + (panel * panel_bytes_ + offset + column % unpacking_.panel_columns * size_of(dtype)),
      vectors_.lanes);
}

void Unpacker::prefetch_part(std::int64_t bytes_ahead, bool to_l1) {
  const int bytes = unpacking_.header_bytes + unpacking_.part_bytes;
  for (int line = 0; line < divide_up(bytes, kLineBytes); ++line) {
    for (int panel = 0; panel < divide_up(columns_, unpacking_.panel_columns); ++panel)
      prefetch(code_, code_.at(part_, panel * panel_bytes_ + bytes_ahead + line * kLineBytes), to_l1);
  }
}

}  // namespace shapejit::kernels
