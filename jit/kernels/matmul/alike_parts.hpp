#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/window.hpp"
#include "kernels/matmul/matmul.hpp"

namespace shapejit::kernels {

// Consecutive parts of an extent that one piece of code can serve.
struct AlikeParts {
  std::int64_t first;  // the index at which they start
  std::int64_t count;
  std::int64_t size;
};

// Splits the parts further wherever they start to meet other padding. `window` may be null.
std::vector<AlikeParts> find_alike_parts(std::span<const Parts> parts, const ir::Window* window,
                                         std::int64_t taps);

}  // namespace shapejit::kernels
