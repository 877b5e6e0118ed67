// Between the arrays of the formats "int8" and "int4", and their blocks.
#include <shapejit/operators.hpp>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <ranges>

#include "api/internal.hpp"
#include "api/quantized_rows.hpp"

namespace shapejit::api {
namespace {

using formats::IntegerGroups;
using formats::kShortestGroup;
using kernels::divide_up;

constexpr int kSignedToNibble = 8;
constexpr int kHighestNibble = 15;

// The arrays as blocks have them: dense, with two codes of int4 in a byte, and with one zero point for each
// group.
struct GroupArrays {
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t groups = 1;  // in a row
  View codes;
  View scales;
  View zero_points;

  // Calls copy(address in an array, offset in the row's blocks, bytes) for all that a row has.
  void for_each_piece(const IntegerGroups& kind, std::int64_t row, const auto& copy) const {
    const formats::Quantization& block = formats::quantization_of(kind);
    const auto address = [](const View& view, std::int64_t index) {
      return static_cast<std::byte*>(view.data()) + index * size_of(view.dtype());
    };
    for (std::int64_t first = 0; first < k; first += block.depth) {
      std::int64_t offset = first / block.depth * block.bytes;
      copy(address(codes, (row * k + first) * kind.bits / 8), offset,
           std::min<std::int64_t>(block.depth, k - first) * kind.bits / 8);
      offset += block.depth * kind.bits / 8;
      for (const View* array : {&scales, &zero_points}) {
        for (std::int64_t at = first; at < first + block.depth && array->defined(); at += kind.values) {
          const int size = size_of(array->dtype());
          if (at < k) copy(address(*array, row * groups + at / (k / groups)), offset, size);
          offset += size;
        }
      }
    }
  }
};

void require_within(const ArrayArgument& array, int lowest, int highest) {
  if (array->numel() == 0) return;
  const View values = array.dense(array->dtype());
  for (const auto extreme : {amin(values).item<std::int64_t>(), amax(values).item<std::int64_t>()}) {
    if (extreme < lowest || extreme > highest)
      array.refuse(fmt::format("its values must be from {} to {}, but one is {}", lowest, highest, extreme));
  }
}

void take_codes(GroupArrays& arrays, const ArrayArgument& codes, int bits) {
  const bool has_nibbles = bits == 4 && codes->dtype() == DType::kU8;
  const bool takes_dtype = has_nibbles || codes->dtype() == DType::kI8;
  const bool takes_rank = codes->rank() == 2 || (has_nibbles && codes->rank() == 3);
  if (!takes_dtype || !takes_rank) {
    codes.refuse(bits == 8 ? "int8 takes i8[N, K]"
                           : "int4 takes u8[N, K / 2] or u8[N, groups, group size / 2], or else i8[N, K]");
  }
  arrays.n = codes->shape()[0];
  arrays.k = ops::element_count(std::span(codes->shape()).subspan(1)) * (has_nibbles ? 2 : 1);
  arrays.codes = codes.dense(codes->dtype());
  if (bits == 8 || has_nibbles) return;
  if (arrays.k % 2 != 0) codes.refuse("a row of int4 must have an even length");
  require_within(codes, -kSignedToNibble, kHighestNibble - kSignedToNibble);
  const Function join = Function::parse("(low, high) -> contiguous(to(low + 8, u8) + to(high + 8, u8) * 16)");
  arrays.codes = join(arrays.codes.slice(1, 0, {}, 2), arrays.codes.slice(1, 1, {}, 2));
}

// Whether it is [n, columns], or that flattened.
bool has_rows_of(const ArrayArgument& array, std::int64_t n, std::int64_t columns) {
  return array->shape() == Dims{n, columns} || array->shape() == Dims{n * columns};
}

void count_groups(GroupArrays& arrays, const ArrayArgument& codes, const ArrayArgument& scales) {
  const DType dtype = scales->dtype();
  if (!is_floating(dtype) || dtype == DType::kF64) scales.refuse("it must be f32, f16 or bf16");
  arrays.groups =
      scales->rank() == 2 ? scales->shape()[1] : scales->numel() / std::max<std::int64_t>(1, arrays.n);
  if (codes->rank() == 3 && !has_rows_of(scales, arrays.n, codes->shape()[1]))
    scales.refuse(fmt::format("it must be [{}, {}], with a scale for each group of the codes", arrays.n,
                              codes->shape()[1]));
  if (!has_rows_of(scales, arrays.n, arrays.groups) || (arrays.groups == 0 && codes->numel() != 0))
    scales.refuse(fmt::format("it must be [{0}], with a scale for each row, or [{0}, groups]", arrays.n));
  if (arrays.groups > 1 &&
      (arrays.k % arrays.groups != 0 || arrays.k / arrays.groups % kShortestGroup != 0)) {
    scales.refuse(
        fmt::format("a row of {} values must divide into its {} groups, each with a multiple of {} values",
                    arrays.k, arrays.groups, kShortestGroup));
  }
}

// Signed codes have become nibbles, and their zero points follow them.
void take_zero_points(GroupArrays& arrays, const ArrayArgument& zero_points, const ArrayArgument& scales,
                      bool is_signed) {
  const std::int64_t pairs = divide_up(arrays.groups, 2);
  const int shift = is_signed ? kSignedToNibble : 0;
  if (!is_signed && zero_points->dtype() == DType::kU8 && has_rows_of(zero_points, arrays.n, pairs)) {
    const Function split = Function::parse("(pairs) -> cat([pairs % 16, pairs // 16], -1)");
    const Tensor nibbles = split(zero_points.dense(DType::kU8).reshape({arrays.n, pairs, 1}));
    arrays.zero_points = nibbles.reshape({arrays.n, 2 * pairs}).slice(1, 0, arrays.groups).contiguous();
  } else if (!has_rows_of(zero_points, arrays.n, arrays.groups)) {
    zero_points.refuse(
        fmt::format("it must be [{}, {}] as the scales are{}", arrays.n, arrays.groups,
                    is_signed ? "" : fmt::format(", or u8[{}, {}] with two in a byte", arrays.n, pairs)));
  } else if (!is_floating(zero_points->dtype())) {
    require_within(zero_points, -shift, kHighestNibble - shift);
    arrays.zero_points = to(zero_points.dense(DType::kI32) + shift, DType::kU8);
  } else if (zero_points->dtype() == scales->dtype() && !is_signed) {
    arrays.zero_points = zero_points.dense(scales->dtype());
  } else {
    arrays.scales = scales.dense(DType::kF32);
    arrays.zero_points = zero_points.dense(DType::kF32) + shift;
  }
}

// A long group has its scale in each of several blocks. A row that is one group may end inside a block, so it
// takes the blocks that make it the smallest.
IntegerGroups kind_of(const GroupArrays& arrays, int bits) {
  const auto zero_dtype =
      arrays.zero_points.defined() ? std::optional(arrays.zero_points.dtype()) : std::nullopt;
  const auto with_blocks_of = [&](std::int64_t values) {
    return IntegerGroups{bits, static_cast<int>(values), arrays.scales.dtype(), zero_dtype};
  };
  if (arrays.groups > 1)
    return with_blocks_of(std::gcd(arrays.k / arrays.groups, formats::kLongestQuantizedBlock));
  return with_blocks_of(std::ranges::min({256, 128, 64, 32}, {}, [&](int values) {
    return divide_up(arrays.k, values) * formats::quantization_of(with_blocks_of(values)).bytes;
  }));
}

}  // namespace

Packed pack_integer_groups(const Quantized& weight, int bits, bool quantizes_activations) {
  constexpr std::string_view kOperation = "pack_quantized";
  const ArrayArgument codes(kOperation, "codes", weight.codes);
  const ArrayArgument scales(kOperation, "scales", weight.scales);
  GroupArrays arrays;
  take_codes(arrays, codes, bits);
  count_groups(arrays, codes, scales);
  arrays.scales = scales.dense(scales->dtype());
  if (weight.zero_points.defined()) {
    const ArrayArgument zero_points(kOperation, "zero_points", weight.zero_points);
    if (bits == 4) {
      take_zero_points(arrays, zero_points, scales, codes->dtype() == DType::kI8);
    } else if (sum(ne(weight.zero_points, 0)).item<std::int64_t>() != 0) {
      zero_points.refuse("int8 takes no zero points other than 0");
    }
  }

  const IntegerGroups kind = kind_of(arrays, bits);
  const formats::Quantization& block = formats::quantization_of(kind);
  return pack_rows({arrays.n, arrays.k}, formats::Format::quantized(block, quantizes_activations),
                   [&](std::int64_t row, std::byte* blocks) {
                     // Tiles multiply what follows a row's last code by bytes that nobody wrote, so its level
                     // is 0.
                     if (block.has_signed_codes)
                       std::memset(blocks + (arrays.k - 1) / block.depth * block.bytes, 0x80, block.depth);
                     arrays.for_each_piece(
                         kind, row, [&](const std::byte* from, std::int64_t offset, std::int64_t bytes) {
                           std::memcpy(blocks + offset, from, bytes);
                         });
                   });
}

Quantized unpack_integer_groups(const Packed& weight, const IntegerGroups& kind) {
  GroupArrays arrays{.n = weight.shape()[0], .k = weight.shape()[1]};
  if (arrays.k % kind.values == 0) arrays.groups = arrays.k / kind.values;
  arrays.codes = Tensor(kind.bits == 8 ? DType::kI8 : DType::kU8, {arrays.n, arrays.k * kind.bits / 8});
  arrays.scales = Tensor(kind.scale_dtype, {arrays.n, arrays.groups});
  if (kind.zero_dtype) arrays.zero_points = Tensor(*kind.zero_dtype, arrays.scales.shape());
  unpack_rows(weight, [&](std::int64_t row, const std::byte* blocks) {
    arrays.for_each_piece(kind, row, [&](std::byte* to, std::int64_t offset, std::int64_t bytes) {
      std::memcpy(to, blocks + offset, bytes);
    });
  });
  return {arrays.codes, std::string(formats::quantization_of(kind).name), arrays.scales, arrays.zero_points};
}

}  // namespace shapejit::api
