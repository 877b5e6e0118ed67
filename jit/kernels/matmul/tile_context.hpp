#pragma once

#include "kernels/matmul/accumulators.hpp"
#include "kernels/matmul/loops.hpp"
#include "kernels/matmul/matmul.hpp"
#include "x86/memory.hpp"

namespace shapejit::kernels {

// What a kernel's tiles are written with. It all belongs to the kernel's generator.
struct TileContext {
  const Matmul& kernel;
  x86::Vectors vectors;
  Nest& nest;
  int a;  // the nest's indices of the factors
  int b;
  x86::Loader& loader;
  MatmulLoops& loops;
  Accumulators& accumulators;

  // For a load of B at this offset.
  void prefetch_b(const Size& offset) const {
    const Prefetches& wanted = kernel.prefetches;
    if (wanted.b_ahead != 0) vectors.code.prefetch(nest.at(b, offset + wanted.b_ahead), wanted.b_to_l1);
  }
};

}  // namespace shapejit::kernels
