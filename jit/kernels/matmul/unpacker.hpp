#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ir/unpacking.hpp"
#include "kernels/operand.hpp"
#include "x86/emitter.hpp"
#include "x86/memory.hpp"

namespace shapejit::kernels {

// Walks down some panels of a quantized B, and runs its unpacking program on each part. If it is given a
// slot, it keeps the program's outputs there, for later tiles to read instead.
class Unpacker {
 public:
  Unpacker(x86::Emitter& emitter, x86::Vectors vectors, const ir::Unpacking& unpacking,
           std::int64_t column_bytes, std::optional<int> kept_slot);

  // `first` is the start of a panel. Panels are filled up, so whole vectors are read.
  void start_tile(x86::Address first, int columns, bool reads_kept);
  void start_block();
  // Calling it again has the part read anew, which frees the registers that held it.
  void start_part();
  // One vector for each of the tile's, until the next part starts.
  std::span<const x86::Vec> output(int index);
  void prefetch_part(std::int64_t bytes_ahead);
  void end_part();
  // What is kept can be read in any steps, and not only in parts.
  void skip_kept(std::int64_t outputs) { code_.advance(kept_, outputs * width_ * vectors_.bytes(4)); }

 private:
  x86::Vec load(int input, int vector);
  x86::Address kept_at(std::int64_t output, int vector) const {
    return code_.at(kept_) + (output * width_ + vector) * vectors_.bytes(4);
  }

  x86::Emitter& emitter_;
  x86::Listing& code_;
  x86::Vectors vectors_;
  x86::Loader loader_;
  const ir::Unpacking& unpacking_;
  std::int64_t panel_bytes_;
  x86::Gpr part_;
  x86::Gpr header_;  // if a block has several parts
  std::optional<x86::Gpr> first_kept_;
  x86::Gpr kept_;
  int width_ = 0;  // of the tile, in vectors
  bool reads_kept_ = false;
  std::vector<x86::Vec> reloaded_;  // for each output, in turn
};

}  // namespace shapejit::kernels
