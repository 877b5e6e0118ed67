#include "api/quantized_rows.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "api/internal.hpp"
#include "api/weight_memory.hpp"
#include "formats/repacker.hpp"
#include "ops/suggestion.hpp"
#include "runtime/threads/parallel.hpp"
#include "text/names.hpp"

namespace shapejit::api {
namespace {

// The rows of a weight of [..., N, K], and the panels that hold them.
class RowsInPanels {
 public:
  RowsInPanels(const Dims& shape, formats::Format format)
      : n_(shape.end()[-2]),
        blocks_(kernels::divide_up(shape.back(), format.depth())),
        row_bytes_(blocks_ * format.quantization->bytes),
        panel_bytes_(format.column_bytes(shape.back()) * kColumns),
        panels_(ops::element_count(shape) / shape.back() / n_ * kernels::divide_up(n_, kColumns)) {}

  std::int64_t bytes() const { return panels_ * panel_bytes_; }
  std::int64_t blocks() const { return blocks_; }

  // Calls visit(row, its panel's offset, its column, room for its blocks). The room holds zeros.
  void for_each(const auto& visit) const {
    const runtime::JobThreads team(static_cast<double>(bytes()));  // about a nanosecond for each
    runtime::parallel_for({team.size()}, panels_, [&](runtime::Share share) {
      std::vector<std::byte> room(row_bytes_ + 2L * formats::Repacker::kMargin);
      const std::int64_t panels_of_matrix = kernels::divide_up(n_, kColumns);
      for (std::int64_t panel = share.begin; panel < share.end; ++panel) {
        const std::int64_t first = panel % panels_of_matrix * kColumns;
        for (int column = 0; column < std::min<std::int64_t>(kColumns, n_ - first); ++column) {
          std::ranges::fill(room, std::byte{0});
          visit(panel / panels_of_matrix * n_ + first + column, panel * panel_bytes_, column,
                room.data() + formats::Repacker::kMargin);
        }
      }
    });
  }

  bool starts_short_panel(std::int64_t row) const { return row % n_ == n_ / kColumns * kColumns; }
  std::int64_t panel_bytes() const { return panel_bytes_; }

 private:
  static constexpr int kColumns = formats::kQuantizedPanelColumns;

  std::int64_t n_;
  std::int64_t blocks_;
  std::int64_t row_bytes_;
  std::int64_t panel_bytes_;
  std::int64_t panels_;
};

}  // namespace

Packed pack_rows(const Dims& shape, formats::Format format,
                 const std::function<void(std::int64_t row, std::byte* blocks)>& fill) {
  if (ops::element_count(shape) == 0) return pack(Tensor(DType::kF32, shape), -1);
  const RowsInPanels rows(shape, format);
  const formats::Repacker repacker(*format.quantization);
  const View buffer = weight_memory(DType::kU8, {rows.bytes()});
  auto* const panels = static_cast<std::byte*>(buffer.data());
  rows.for_each([&](std::int64_t row, std::int64_t panel, int column, std::byte* blocks) {
    if (rows.starts_short_panel(row)) std::memset(panels + panel, 0, rows.panel_bytes());
    fill(row, blocks);
    repacker.to_panel(blocks, rows.blocks(), panels + panel, column);
  });
  return PackedAccess::make(
      ViewAccess::standing_for(buffer, DType::kF32, shape, format.unpacked_strides(shape, true)), format);
}

void unpack_rows(const Packed& weight,
                 const std::function<void(std::int64_t row, const std::byte* blocks)>& take) {
  const formats::Format format = PackedAccess::format(weight);
  const RowsInPanels rows(weight.shape(), format);
  const formats::Repacker repacker(*format.quantization);
  rows.for_each([&](std::int64_t row, std::int64_t panel, int column, std::byte* blocks) {
    repacker.from_panel(static_cast<const std::byte*>(weight.data()) + panel, column, rows.blocks(), blocks);
    take(row, blocks);
  });
}

std::string_view find_name(std::string_view operation, std::string_view argument, std::string_view text,
                           std::span<const std::string_view> known) {
  for (const std::string_view name : known) {
    if (ops::same_but_for_style(text::trim(text), name)) return name;
  }
  throw Error(fmt::format("{}: {} must be {} or {}, not '{}'", operation, argument,
                          fmt::join(known.first(known.size() - 1), ", "), known.back(), text));
}

bool quantizes_activations(std::string_view operation, std::string_view activations) {
  constexpr std::array<std::string_view, 4> kNames{"f32", "float32", "i8", "int8"};
  return find_name(operation, "activations", activations, kNames).ends_with('8');
}

}  // namespace shapejit::api
