#include <shapejit/operators.hpp>
#include <shapejit/quantized.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "api/internal.hpp"
#include "api/quantized_rows.hpp"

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

}  // namespace

Packed pack_quantized(const Quantized& weight, std::string_view activations) {
  std::vector<std::string_view> names;
  for (const formats::Quantization& type : formats::gguf_types()) names.push_back(type.name);
  names.insert(names.end(), {"int8", "int4"});
  const std::string_view name = api::find_name("pack_quantized", "format", weight.format, names);
  const bool takes_i8 = api::quantizes_activations("pack_quantized", activations);
  const auto type = std::ranges::find(formats::gguf_types(), name, &formats::Quantization::name);
  if (type == formats::gguf_types().end())
    return api::pack_integer_groups(weight, name == "int8" ? 8 : 4, takes_i8);
  return pack_gguf(weight, formats::Format::quantized(*type, takes_i8));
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
