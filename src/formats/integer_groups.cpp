// Integers of 8 or 4 bits with a scale for each group, as ONNX Runtime and torchao have them.
#include <algorithm>

#include "formats/quantization.hpp"
#include "ir/lasting.hpp"

namespace shapejit::formats {
namespace {

Place byte_code(int i) { return {{{i, 0, 8}}}; }
Place adjacent_nibble(int i) { return {{{i / 2, i % 2 * 4, 4}}}; }

Scaling scale_and_any_zero(std::span<const ir::Value> fields) {
  if (fields.size() == 1) return {fields[0]};
  return {.scale = fields[0], .zero = fields[1].builder().convert(fields[1], ir::Type::kF32)};
}

Quantization describe_groups(const IntegerGroups& groups) {
  const bool has_bytes = groups.bits == 8;
  Quantization result{.name = has_bytes ? "int8" : "int4",
                      .depth = std::max(groups.values, kPartValues),
                      .group = std::min(groups.values, kPartValues),
                      .code_bits = groups.bits,
                      .code = has_bytes ? byte_code : adjacent_nibble,
                      .has_signed_codes = has_bytes,
                      .zero = 1 << (groups.bits - 1),
                      .scaling = scale_and_any_zero};
  result.bytes = result.depth * groups.bits / 8;
  const int count = result.depth / groups.values;
  const auto append = [&](DType dtype) {
    const int size = size_of(dtype);
    const auto place = [first = result.bytes, size](int group) {
      return Place{{{first + group * size, 0, 8 * size}}};
    };
    (count == 1 ? result.block_fields : result.group_fields).push_back({dtype, place});
    result.bytes += count * size;
  };
  append(groups.scale_dtype);
  if (groups.zero_dtype) append(*groups.zero_dtype);
  return result;
}

struct IntegerTable {
  std::vector<IntegerGroups> kinds;
  std::vector<Quantization> quantizations;  // one for each kind
};

const IntegerTable& integer_table() {
  return lasting([] {
    IntegerTable table;
    for (int values = kShortestGroup; values <= kLongestQuantizedBlock; values *= 2) {
      for (const DType dtype : {DType::kF32, DType::kF16, DType::kBF16}) {
        table.kinds.insert(table.kinds.end(), {{8, values, dtype},
                                               {4, values, dtype},
                                               {4, values, dtype, DType::kU8},
                                               {4, values, dtype, dtype}});
      }
    }
    std::ranges::transform(table.kinds, std::back_inserter(table.quantizations), describe_groups);
    return table;
  });
}

}  // namespace

std::span<const Quantization> integer_quantizations() { return integer_table().quantizations; }

const Quantization& quantization_of(const IntegerGroups& groups) {
  const auto& [kinds, quantizations] = integer_table();
  return quantizations.at(std::ranges::find(kinds, groups) - kinds.begin());
}

std::optional<IntegerGroups> integer_groups_of(const Quantization& quantization) {
  const auto& [kinds, quantizations] = integer_table();
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (&quantizations[i] == &quantization) return kinds[i];
  }
  return std::nullopt;
}

}  // namespace shapejit::formats
