#include <shapejit/quantized.hpp>

#include <algorithm>
#include <cstring>
#include <vector>

#include "api/internal.hpp"
#include "api/quantized_rows.hpp"
#include "runtime/safety/footprint.hpp"

namespace shapejit {
namespace {

Packed pack_gguf(const Quantized& weight, formats::Format format) {
  const formats::Quantization& type = *format.quantization;
  if (weight.scales.defined() || weight.zero_points.defined()) {
    throw Error(fmt::format(
        "pack_quantized: the blocks of {} hold their own scales; only int8 and int4 take any apart",
        type.name));
  }
  const api::ArrayArgument blocks("pack_quantized", "codes", weight.codes);
  if (blocks->dtype() != DType::kU8 || blocks->rank() < 2)
    blocks.refuse(fmt::format("{} takes u8[N, bytes of a row], with {} bytes for each {} values", type.name,
                              type.bytes, type.depth));
  Dims shape = blocks->shape();
  const std::int64_t row_bytes = shape.back();
  const std::int64_t whole = row_bytes / type.bytes;
  if (row_bytes % type.bytes != 0) {
    blocks.refuse(fmt::format("a row of {} must be whole blocks of {} bytes, such as {} bytes for {} values",
                              type.name, type.bytes, (whole + 1) * type.bytes, (whole + 1) * type.depth));
  }
  shape.back() = whole * type.depth;
  const View dense = blocks.dense(DType::kU8);
  return api::pack_rows(shape, format, [&](std::int64_t row, std::byte* to) {
    std::memcpy(to, static_cast<const std::byte*>(dense.data()) + row * row_bytes, row_bytes);
  });
}

Quantized unpack_gguf(const Packed& weight, const formats::Quantization& type) {
  Dims shape = weight.shape();
  const std::int64_t row_bytes = shape.back() = shape.back() / type.depth * type.bytes;
  const Tensor blocks(DType::kU8, shape);
  api::unpack_rows(weight, [&](std::int64_t row, const std::byte* from) {
    std::memcpy(static_cast<std::byte*>(blocks.data()) + row * row_bytes, from, row_bytes);
  });
  return {blocks, std::string(type.name)};
}

// For int8 and int4 it gives any of their kinds of groups, since the arrays decide the real one.
const formats::Quantization& quantization_named(std::string_view operation, std::string_view text) {
  std::vector<const formats::Quantization*> known;
  for (const formats::Quantization& type : formats::gguf_types()) known.push_back(&type);
  for (const int bits : {8, 4}) known.push_back(&formats::quantization_of({.bits = bits}));
  std::vector<std::string_view> names(known.size());
  std::ranges::transform(known, names.begin(), &formats::Quantization::name);
  return **std::ranges::find(known, api::find_name(operation, "format", text, names),
                             &formats::Quantization::name);
}

}  // namespace

Packed pack_quantized(const Quantized& weight, std::string_view activations) {
  const formats::Quantization& type = quantization_named("pack_quantized", weight.format);
  const bool takes_i8 = api::quantizes_activations("pack_quantized", activations);
  if (formats::integer_groups_of(type)) return api::pack_integer_groups(weight, type.code_bits, takes_i8);
  return pack_gguf(weight, formats::Format::quantized(type, takes_i8));
}

std::int64_t quantized_row_bytes(std::string_view format, Integer k) {
  const formats::Quantization& type = quantization_named("quantized_row_bytes", format);
  const bool is_gguf = !formats::integer_groups_of(type);
  const int values = is_gguf ? type.depth : 8 / type.code_bits;
  if (k < 0 || k % values != 0 || k > runtime::kMaxSpanBytes) {
    throw Error(
        fmt::format("quantized_row_bytes: k is {}, but a row of {} has a multiple of {} values, up to 2^60",
                    std::int64_t{k}, type.name, values));
  }
  return k / values * (is_gguf ? type.bytes : 1);
}

Quantized unpack_quantized(const Packed& weight) {
  const formats::Format format = PackedAccess::format(weight);
  if (!format.is_quantized())
    throw Error("unpack_quantized: the weight is not quantized, or has no elements");
  const Packed rows = formats::sums_last(PackedAccess::view(weight).strides()) ? weight : weight.mT();
  const std::optional<formats::IntegerGroups> groups = formats::integer_groups_of(*format.quantization);
  return groups ? api::unpack_integer_groups(rows, *groups) : unpack_gguf(rows, *format.quantization);
}

Tensor dequantize(const Packed& weight) {
  if (!weight.defined()) throw Error("dequantize: the weight has not been assigned");
  return Tensor(weight.dtype(), weight.shape()).copy_(weight);
}

}  // namespace shapejit
