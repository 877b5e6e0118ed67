#include <shapejit/function.hpp>
#include <shapejit/packed.hpp>
#include <shapejit/tensor.hpp>

#include <cstddef>
#include <cstring>
#include <string>

#include "api/array_argument.hpp"
#include "api/internal.hpp"
#include "api/weight_memory.hpp"
#include "ir/dtypes.hpp"
#include "plan/contraction/weights.hpp"
#include "runtime/host.hpp"

namespace shapejit {
namespace {

void check_factor(const View& factor, std::int64_t sum_dim) {
  const api::ArrayArgument checks("pack", "the factor", factor);
  const auto rank = static_cast<std::int64_t>(factor.rank());
  if (rank < 2)
    checks.refuse("it must have at least 2 dimensions, since a vector gains nothing from packing");
  if (sum_dim != -1 && sum_dim != -2 && sum_dim != rank - 1 && sum_dim != rank - 2)
    checks.refuse(fmt::format("sum_dim is {}, but a matmul sums along one of the last two", sum_dim));
}

void check_filters(const View& weight, std::int64_t groups) {
  const api::ArrayArgument checks("pack_filters", "the weight", weight);
  if (weight.rank() < 3 || weight.rank() > 5)
    checks.refuse("it must have rank 3, 4 or 5: filters, channels, and then the taps along each dimension");
  if (weight.shape()[0] == 0) checks.refuse("it must have at least one filter");
  if (groups < 1) checks.refuse(fmt::format("groups is {}, but it must be positive", groups));
  if (weight.shape()[0] % groups != 0)
    checks.refuse(fmt::format("groups is {}, but its filters must divide evenly between them", groups));
}

// An extent cut into `count` pieces of `length`, from `first` on.
struct Pieces {
  std::int64_t first;
  std::int64_t count;
  std::int64_t length;
};

// The whole pieces, then what is left.
std::array<Pieces, 2> cut(std::int64_t extent, std::int64_t length) {
  return {{{0, extent / length, length}, {extent / length * length, 1, extent % length}}};
}

// `from` is K by N, and `to` has its padded shape.
void copy_to_panels(const View& from, const View& to, formats::Format format) {
  const Function copy = Function::parse("(factor) -> factor");
  const std::size_t k = from.rank() - 2;
  const std::size_t n = k + 1;
  const std::int64_t width = format.panel_columns != 0 ? format.panel_columns : from.shape()[n];
  const std::int64_t group = format.family->depth;
  const std::int64_t height = to.shape()[k];
  const int size = size_of(from.dtype());
  const DType bits = formats::bits_like(from.dtype());
  for (const Pieces& rows : cut(from.shape()[k], group)) {
    for (const Pieces& columns : cut(from.shape()[n], width)) {
      if (rows.length == 0 || columns.length == 0) continue;
      Dims shape;
      Dims from_strides;
      Dims to_strides;
      const auto add = [&](std::int64_t extent, std::int64_t from_stride, std::int64_t to_stride) {
        if (extent == 1) return;
        shape.push_back(extent);
        from_strides.push_back(from_stride);
        to_strides.push_back(to_stride);
      };
      for (std::size_t dim = 0; dim < k; ++dim)
        add(from.shape()[dim], from.strides()[dim], to.strides()[dim]);
      const std::int64_t row_stride = from.shape()[k] > 1 ? from.strides()[k] : 0;
      const std::int64_t column_stride = from.shape()[n] > 1 ? from.strides()[n] : 0;
      add(columns.count, width * column_stride, height * width);
      add(rows.count, group * row_stride, group * width);
      add(columns.length, column_stride, group);
      add(rows.length, row_stride, 1);
      const auto part = [&](const View& whole, std::int64_t offset, const Dims& strides) {
        return View(static_cast<void*>(static_cast<std::byte*>(whole.data()) + (offset * size)), bits, shape,
                    strides);
      };
      copy.call({part(from, (rows.first * row_stride) + (columns.first * column_stride), from_strides)},
                {part(to, (rows.first * width) + (columns.first * height), to_strides)});
    }
  }
}

}  // namespace

Packed pack(const View& factor, Integer sum_dim) {
  check_factor(factor, sum_dim);
  const bool sums_last = sum_dim == -1 || sum_dim == std::ssize(factor.shape()) - 1;
  const View matrices = sums_last ? factor.mT() : factor;
  const bool is_empty = factor.numel() == 0;
  const formats::Format format =
      is_empty ? formats::Format{}
               : plan::format_for_weight(factor.dtype(), matrices.shape()[factor.rank() - 2],
                                         matrices.shape().back(), runtime::current_machine().target);
  const View buffer = api::weight_memory(factor.dtype(), format.padded_shape(factor.shape(), sums_last));
  if (!is_empty) {
    if (buffer.shape() != matrices.shape())
      std::memset(buffer.data(), 0, static_cast<std::size_t>(buffer.numel() * size_of(factor.dtype())));
    copy_to_panels(matrices, buffer, format);
  }
  const Dims strides = format.unpacked_strides(factor.shape(), sums_last);
  return PackedAccess::make(ViewAccess::part_of(buffer, 0, factor.shape(), strides), format);
}

Packed pack_filters(const View& weight, Integer groups) {
  check_filters(weight, groups);
  const Dims& shape = weight.shape();
  const auto [format, row_length] =
      plan::storage_for_filters(weight.dtype(), shape[0], groups, runtime::current_machine().target);
  const Dims strides = formats::filter_strides(shape, row_length);
  const Tensor matrix = zeros({weight.numel() / shape[0], row_length}, weight.dtype());
  const View filters = ViewAccess::part_of(matrix, 0, shape, strides);
  if (weight.numel() == 0) return PackedAccess::make(filters, {});
  Function::parse("(weight) -> weight").call({weight}, {filters});
  if (!format.is_packed()) return PackedAccess::make(filters, format);
  const View panels = api::weight_memory(weight.dtype(), matrix.shape());
  copy_to_panels(matrix, panels, format);
  return PackedAccess::make(ViewAccess::part_of(panels, 0, shape, strides), format);
}

}  // namespace shapejit
