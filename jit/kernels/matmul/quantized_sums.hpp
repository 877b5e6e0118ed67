#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "kernels/matmul/code_sums.hpp"
#include "kernels/matmul/matmul.hpp"
#include "kernels/matmul/sums.hpp"
#include "kernels/matmul/unpacker.hpp"

namespace shapejit::kernels {

// The sums of an outer-product tile whose B is quantized.
class QuantizedSums {
 public:
  // The nest has A and B at these indices. All arguments must outlive it.
  QuantizedSums(const Matmul& kernel, x86::Emitter& emitter, x86::Vectors vectors, Nest& nest, int a, int b);

  // Before the first tile of some columns.
  void start_strip();
  // Row by row, in whole vectors.
  std::vector<x86::Vec> sum(int rows, int columns);

 private:
  // Calls add(reads_kept) for each way in which a tile may get its B, of which one runs.
  void with_b(int columns, const std::function<void(bool reads_kept)>& add);
  // Calls part(values) for each part of K.
  void walk_parts(std::span<const x86::Vec> accumulators, const Nest::Body& part);
  // The next `length` outputs of the unpacker.
  void add_values(std::span<const x86::Vec> accumulators, int length);

  const Matmul& kernel_;
  const ir::Unpacking& unpacking_;
  x86::Listing& code_;
  x86::Vectors vectors_;
  x86::Loader loader_;
  Nest& nest_;
  int a_;
  int b_;
  BlockedSum blocks_;
  Unpacker unpacker_;
  std::optional<CodeSums> codes_;
  x86::Gpr is_kept_;  // positive once a tile has unpacked this strip
};

}  // namespace shapejit::kernels
