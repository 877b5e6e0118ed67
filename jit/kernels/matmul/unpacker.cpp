#include "kernels/matmul/unpacker.hpp"

#include "kernels/operand.hpp"

namespace shapejit::kernels {

Unpacker::Unpacker(x86::Emitter& emitter, x86::Vectors vectors, const ir::Unpacking& unpacking,
                   std::int64_t column_bytes, std::optional<int> kept_slot)
    : emitter_(emitter),
      code_(emitter.code()),
      vectors_(vectors),
      loader_(vectors),
      unpacking_(unpacking),
      panel_bytes_(column_bytes * unpacking.panel_columns),
      part_(code_.local()),
      header_(unpacking.parts > 1 ? code_.local() : x86::Gpr()) {
  if (!kept_slot) return;
  first_kept_ = code_.argument(*kept_slot);
  kept_ = code_.local();
}

void Unpacker::start_tile(x86::Address first, int columns, bool reads_kept) {
  width_ = static_cast<int>(divide_up(columns, vectors_.lanes));
  reads_kept_ = reads_kept;
  reloaded_.resize(unpacking_.program.outputs.size() * width_);
  if (first_kept_) code_.assign(kept_, *first_kept_);
  if (!reads_kept) code_.assign(part_, first);
}

void Unpacker::start_block() {
  if (reads_kept_) return;
  if (unpacking_.parts > 1) code_.assign(header_, part_);
  code_.advance(part_, unpacking_.header_bytes);
}

void Unpacker::start_part() { emitter_.start_program(unpacking_.program, width_); }

void Unpacker::end_part() {
  if (first_kept_) skip_kept(std::ssize(unpacking_.program.outputs));
  if (!reads_kept_) code_.advance(part_, unpacking_.part_bytes);
}

std::span<const x86::Vec> Unpacker::output(int index) {
  if (reads_kept_) {
    const std::span values = std::span(reloaded_).subspan(static_cast<std::size_t>(index) * width_, width_);
    for (int v = 0; v < width_; ++v)
      values[v] = loader_.contiguous(DType::kI32, kept_at(index, v), vectors_.lanes);
    return values;
  }
  const std::span values =
      emitter_.emit_value(vectors_, unpacking_.program, unpacking_.program.outputs[index].value,
                          [this](int input, int vector) { return load(input, vector); });
  if (!first_kept_) return values;
  for (int v = 0; v < width_; ++v) code_.store(x86::Mnemonic::vmovups_store, kept_at(index, v), values[v]);
  return values;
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

void Unpacker::prefetch_part(std::int64_t bytes_ahead) {
  if (reads_kept_ || bytes_ahead == 0) return;
  const std::int64_t lines = divide_up(unpacking_.header_bytes + unpacking_.part_bytes, kLineBytes);
  const std::int64_t panels = divide_up(std::int64_t{width_} * vectors_.lanes, unpacking_.panel_columns);
  for (std::int64_t line = 0; line < lines; ++line) {
    for (std::int64_t panel = 0; panel < panels; ++panel)
      code_.prefetch(code_.at(part_, panel * panel_bytes_ + bytes_ahead + line * kLineBytes));
  }
}

}  // namespace shapejit::kernels
