#pragma once

#include <span>

#include "ir/unpacking.hpp"
#include "kernels/operand.hpp"
#include "x86/emitter.hpp"
#include "x86/memory.hpp"

namespace shapejit::kernels {

// Walks down some panels of a quantized B, and runs its unpacking program on each part.
class Unpacker {
 public:
  Unpacker(x86::Emitter& emitter, x86::Vectors vectors, const ir::Unpacking& unpacking,
           std::int64_t column_bytes);

  // `first` is the start of a panel. Panels are filled up, so whole vectors are read.
  void start_tile(x86::Address first, int columns);
  void start_block();
  // Calling it again has the part read anew, which frees the registers that held it.
  void start_part();
  // One vector for each of the tile's, until the next part starts.
  std::span<const x86::Vec> output(int index);
  void prefetch_part(std::int64_t bytes_ahead, bool to_l1);
  void end_part() { code_.advance(part_, unpacking_.part_bytes); }

 private:
  x86::Vec load(int input, int vector);

  x86::Emitter& emitter_;
  x86::Listing& code_;
  x86::Vectors vectors_;
  x86::Loader loader_;
  const ir::Unpacking& unpacking_;
  std::int64_t panel_bytes_;
  x86::Gpr part_;
  x86::Gpr header_;  // if a block has several parts
  int columns_ = 0;
};

}  // namespace shapejit::kernels
