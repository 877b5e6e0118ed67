// Rounds float weights to codes. Q8_0 and Q4_0 come out bit for bit as GGUF's tools make them.
#include <shapejit/quantized.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>

#include "api/quantized_rows.hpp"
#include "ir/evaluate.hpp"
#include "runtime/float_mode.hpp"

namespace shapejit {
namespace {

using Floats = std::span<const float>;

// Codes of a byte are symmetric, so -128 goes unused.
constexpr int kHighestByteCode = 127;

// The first value of the greatest magnitude.
float peak_of(Floats group) {
  if (!std::ranges::all_of(group, [](float x) { return std::isfinite(x); }))
    throw Error("quantize: the weight has a value that is infinite or NaN, which no code can stand for");
  return std::ranges::max(group, {}, [](float x) { return std::abs(x); });
}

// Starts a block, and gives the factor from its values to their codes.
float store_scale(float scale, std::byte* block) {
  ir::store_lane(DType::kF16, block, std::bit_cast<std::uint32_t>(scale));
  if (std::isinf(std::bit_cast<float>(static_cast<std::uint32_t>(ir::load_lane(DType::kF16, block)))))
    throw Error(fmt::format(
        "quantize: the weight needs a scale of {}, which f16 cannot hold; int8 has scales of f32", scale));
  return std::isfinite(1 / scale) ? 1 / scale : 0;
}

void round_to_q8_0(Floats values, std::byte* block) {
  const float factor = store_scale(std::abs(peak_of(values)) / kHighestByteCode, block);
  std::ranges::transform(values, block + 2,
                         [&](float x) { return static_cast<std::byte>(std::lround(x * factor)); });
}

void round_to_q4_0(Floats values, std::byte* block) {
  const float factor = store_scale(peak_of(values) / -8, block);
  const auto code = [&](std::size_t i) {
    return static_cast<std::byte>(std::min(15, static_cast<int>(values[i] * factor + 8.5F)));
  };
  for (std::size_t i = 0; i < 16; ++i) block[2 + i] = code(i) | (code(i + 16) << 4);
}

Packed quantize_to_gguf(const api::ArrayArgument& weight, formats::Format format) {
  const formats::Quantization& type = *format.quantization;
  const std::int64_t k = weight->shape().back();
  if (k % type.depth != 0)
    weight.refuse(fmt::format("a row of {} must have a multiple of {} values", type.name, type.depth));
  const View dense = weight.dense(DType::kF32);
  const Floats values(static_cast<const float*>(dense.data()), dense.numel());
  const auto round_block = type.name == "q8_0" ? round_to_q8_0 : round_to_q4_0;
  return api::pack_rows(dense.shape(), format, [&](std::int64_t row, std::byte* block) {
    for (std::int64_t first = 0; first < k; first += type.depth, block += type.bytes)
      round_block(values.subspan(row * k + first, type.depth), block);
  });
}

Quantized round_to_int8(const api::ArrayArgument& weight, std::int64_t group_size) {
  using formats::kShortestGroup;
  const std::int64_t k = weight->shape().back();
  if (weight->rank() != 2) weight.refuse("int8 takes one matrix");
  const bool is_whole_row = group_size == 0 || group_size == k;
  const bool divides_row = group_size > 0 && group_size % kShortestGroup == 0 && k % group_size == 0;
  if (!is_whole_row && !divides_row)
    weight.refuse(fmt::format("group_size is {}, but must be 0, or a multiple of {} that divides a row",
                              group_size, kShortestGroup));
  const View dense = weight.dense(DType::kF32);
  const std::int64_t length = group_size != 0 ? group_size : k;
  const Tensor codes(DType::kI8, dense.shape());
  const Tensor scales(DType::kF32, {dense.shape()[0], k != 0 ? k / length : 0});
  for (std::int64_t group = 0; group < scales.numel(); ++group) {
    const Floats values(static_cast<const float*>(dense.data()) + group * length, length);
    const float scale = static_cast<float*>(scales.data())[group] =
        std::abs(peak_of(values)) / kHighestByteCode;
    // A subnormal scale is coarse, so a quotient can pass the highest code.
    std::ranges::transform(values, static_cast<std::int8_t*>(codes.data()) + group * length, [&](float x) {
      const std::int64_t code = scale != 0 ? std::lrint(x / scale) : 0;
      return static_cast<std::int8_t>(std::clamp<std::int64_t>(code, -kHighestByteCode, kHighestByteCode));
    });
  }
  return {codes, "int8", scales};
}

}  // namespace

Packed quantize(const View& weight, std::string_view format, std::string_view activations,
                Integer group_size) {
  const runtime::DefaultFloatMode float_mode;
  const std::string_view name =
      api::find_name("quantize", "format", format, std::array<std::string_view, 3>{"q8_0", "q4_0", "int8"});
  const bool takes_i8 = api::quantizes_activations("quantize", activations);
  const api::ArrayArgument floats("quantize", "weight", weight);
  if (!is_floating(weight.dtype()) || weight.rank() < 2) floats.refuse("it must be floats of [N, K]");
  if (name == "int8") return api::pack_integer_groups(round_to_int8(floats, group_size), 8, takes_i8);
  const formats::Quantization& type =
      *std::ranges::find(formats::gguf_types(), name, &formats::Quantization::name);
  if (group_size != 0 && group_size != type.depth)
    throw Error(fmt::format("quantize: group_size is {}, but the groups of {} have {} values",
                            std::int64_t{group_size}, name, type.depth));
  return quantize_to_gguf(floats, formats::Format::quantized(type, takes_i8));
}

}  // namespace shapejit
