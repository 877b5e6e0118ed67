#include "kernels/matmul/alike_parts.hpp"

#include <algorithm>

namespace shapejit::kernels {

std::vector<AlikeParts> find_alike_parts(std::span<const Parts> parts, const ir::Window* window,
                                         std::int64_t taps) {
  std::vector<AlikeParts> found;
  std::int64_t first = 0;
  for (const Parts& each : parts) {
    for (std::int64_t left = each.size == 0 ? 0 : each.count; left > 0;) {
      const auto is_alike = [&](std::int64_t part) {
        return window == nullptr || window->is_alike_at(first, first + part * each.size, each.size, taps);
      };
      // The interior may be vast, so it is not searched.
      std::int64_t count = window == nullptr ? left : 1;
      if (window != nullptr && window->holds(first, 0))
        count = std::clamp<std::int64_t>(
            (window->indices_at(taps - 1, first + left * each.size).end - first) / each.size, 1, left);
      while (count < left && is_alike(count)) ++count;
      found.push_back({first, count, each.size});
      first += count * each.size;
      left -= count;
    }
  }
  return found;
}

}  // namespace shapejit::kernels
