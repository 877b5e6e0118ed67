#include "plan/contraction/weights.hpp"

#include <algorithm>
#include <utility>

#include "kernels/operand.hpp"
#include "plan/loops.hpp"

namespace shapejit::plan {

formats::Format format_for_weight(DType dtype, std::int64_t k, std::int64_t n, const x86::Target& target) {
  const int lanes = target.vector_bytes() / ir::bytes_of(ir::compute_type(dtype));
  const int most_vectors = std::max(1, target.vector_registers() / 8);
  const int columns =
      lanes * static_cast<int>(std::clamp<std::int64_t>(kernels::divide_up(n, lanes), 1, most_vectors));
  if (k <= 1 || n <= columns || dtype == DType::kBool) return {};
  return {&formats::fastest_family(dtype, target.features()), columns};
}

FilterStorage storage_for_filters(DType dtype, std::int64_t filters, std::int64_t groups,
                                  const x86::Target& target) {
  const int lanes = target.vector_bytes() / ir::bytes_of(ir::compute_type(dtype));
  // Two vectors leave a tile the most rows, and so the fewest bytes of filters to fetch for each term.
  const int usual = 2 * lanes;
  const bool fills_panels = filters / groups % usual == 0;
  if (dtype == DType::kBool || filters == 1 || (groups > 1 && !fills_panels)) {
    const bool rows_are_short = filters <= 2L * usual;
    return {{}, rows_are_short ? filters : spread_stride(filters * size_of(dtype)) / size_of(dtype)};
  }
  const bool is_one_panel = !fills_panels && filters <= 2L * usual;
  const int columns = is_one_panel ? static_cast<int>(kernels::round_up(filters, lanes)) : usual;
  return {{.panel_columns = columns, .holds_filters = true}, kernels::round_up(filters, columns)};
}

graph::PackedInput packed_input(int input, const ops::Layout& layout, formats::Format format,
                                const x86::Target& target) {
  if (format.is_quantized() || format.holds_filters) return {input, format};
  std::int64_t k = layout.shape[layout.shape.size() - 2];
  std::int64_t n = layout.shape.back();
  if (formats::sums_last(layout.strides)) std::swap(k, n);
  return {input, format, format == format_for_weight(layout.dtype, k, n, target)};
}

}  // namespace shapejit::plan
