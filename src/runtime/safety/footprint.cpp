#include "runtime/safety/footprint.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

namespace shapejit::runtime {
namespace {

bool has_no_elements(const Dims& shape) { return std::ranges::find(shape, 0) != shape.end(); }

struct CopyLoop {
  std::int64_t stride_bytes;
  std::int64_t copy_stride_bytes;
  std::int64_t extent;
};

// The last loop is the outermost.
void copy_runs(std::span<const CopyLoop> loops, std::int64_t run_bytes, const std::byte* from,
               std::byte* to) {
  if (loops.empty()) {
    std::memcpy(to, from, static_cast<std::size_t>(run_bytes));
    return;
  }
  const auto [stride, copy_stride, extent] = loops.back();
  for (std::int64_t i = 0; i < extent; ++i) {
    copy_runs(loops.first(loops.size() - 1), run_bytes, from + (i * stride), to + (i * copy_stride));
  }
}

}  // namespace

const char* find_fault(const ops::Layout& layout) {
  if (std::ranges::any_of(layout.shape, [](std::int64_t extent) { return extent < 0; })) {
    return "has a negative size";
  }
  std::int64_t bytes = size_of(layout.dtype);
  for (const std::int64_t extent : layout.shape) {
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes) || bytes > kMaxSpanBytes) {
      return "has too many elements: its size in bytes overflows";
    }
  }
  if (has_no_elements(layout.shape)) return nullptr;
  const std::int64_t limit = kMaxSpanBytes >> std::countr_zero(static_cast<unsigned>(size_of(layout.dtype)));
  std::int64_t span = 1;
  for (std::size_t i = 0; i < layout.shape.size(); ++i) {
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(layout.shape[i] - 1, layout.strides[i], &reach) || reach < -limit ||
        reach > limit || span + std::abs(reach) > limit) {
      return "has strides too large: its span in bytes overflows";
    }
    span += std::abs(reach);
  }
  return nullptr;
}

Span span_of(const ops::Layout& layout) {
  if (has_no_elements(layout.shape)) return {};
  Span span{0, size_of(layout.dtype)};
  for (std::size_t i = 0; i < layout.shape.size(); ++i) {
    const std::int64_t reach = (layout.shape[i] - 1) * layout.strides[i] * size_of(layout.dtype);
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

void clear_unused_strides(ops::Layout& layout) {
  const bool is_empty = has_no_elements(layout.shape);
  for (std::size_t i = 0; i < layout.shape.size(); ++i) {
    if (is_empty || layout.shape[i] == 1) layout.strides[i] = 0;
  }
}

ops::Layout without_gaps(ops::Layout layout) {
  std::array<std::size_t, kMaxRank> storage{};
  const std::span dims(storage.data(), layout.shape.size());
  std::iota(dims.begin(), dims.end(), 0);
  std::ranges::sort(dims, {}, [&](std::size_t dim) { return std::pair(std::abs(layout.strides[dim]), dim); });
  for (std::int64_t elements = 1; const std::size_t dim : dims) {
    if (layout.strides[dim] == 0) continue;
    layout.strides[dim] = layout.strides[dim] < 0 ? -elements : elements;
    elements *= layout.shape[dim];
  }
  return layout;
}

void copy_elements(const ops::Layout& layout, const void* from, const ops::Layout& copy, void* to) {
  const Span span = span_of(layout);
  if (span.empty()) return;
  std::array<CopyLoop, kMaxRank> storage{};
  std::size_t used = 0;
  for (std::size_t i = 0; i < layout.shape.size(); ++i) {
    if (layout.shape[i] > 1)
      storage[used++] = {std::abs(layout.strides[i]) * size_of(layout.dtype),
                         std::abs(copy.strides[i]) * size_of(layout.dtype), layout.shape[i]};
  }
  std::span<CopyLoop> loops(storage.data(), used);
  std::ranges::sort(loops, {}, &CopyLoop::stride_bytes);
  // Inner loops that leave no gap make one run.
  std::int64_t run_bytes = size_of(layout.dtype);
  const auto extends_run = [&](const CopyLoop& loop) {
    return loop.stride_bytes <= run_bytes && loop.copy_stride_bytes == loop.stride_bytes;
  };
  for (; !loops.empty() && extends_run(loops.front()); loops = loops.subspan(1)) {
    run_bytes += loops.front().stride_bytes * (loops.front().extent - 1);
  }
  copy_runs(loops, run_bytes, static_cast<const std::byte*>(from) + span.begin,
            static_cast<std::byte*>(to) + span_of(copy).begin);
}

bool is_row_major(ops::Layout layout) {
  ops::Layout row_major{layout.dtype, layout.shape, ops::row_major_strides(layout.shape)};
  clear_unused_strides(layout);
  clear_unused_strides(row_major);
  return layout == row_major;
}

std::string layout_text(const ops::Layout& layout) {
  return is_row_major(layout) ? fmt::format("{}", layout)
                              : fmt::format("{} with strides {}", layout, layout.strides);
}

}  // namespace shapejit::runtime
