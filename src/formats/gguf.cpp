// The block types of GGUF files, as ggml defines them.
#include "formats/quantization.hpp"
#include "ir/lasting.hpp"

namespace shapejit::formats {
namespace {

using Fields = std::span<const ir::Value>;

Quantization::Field whole_field(DType dtype, int byte) {
  return {dtype, [=](int) { return Place{{{byte, 0, 8 * size_of(dtype)}}}; }};
}

ir::Value as_float(ir::Value integer) { return integer.builder().convert(integer, ir::Type::kF32); }

Scaling only_a_scale(Fields fields) { return {fields[0]}; }
Scaling scale_and_minimum(Fields fields) { return {fields[0], fields[1]}; }

// ---- Blocks of 32 values

// Byte j has elements j and j + 16.
template <int kFirstByte>
Place nibble(int i) {
  return {{{kFirstByte + i % 16, 4 * (i / 16), 4}}};
}

// A word of fifth bits comes before the nibbles.
template <int kFirstByte>
Place nibble_and_bit(int i) {
  return {nibble<kFirstByte + 4>(i)[0], {kFirstByte + i / 8, i % 8, 1}};
}

constexpr ir::ByteTable shifted_levels(const char* name, int zero, const std::array<int, 16>& values) {
  ir::ByteTable table{name, {}};
  for (std::size_t i = 0; i < values.size(); ++i)
    table.entries[i] = static_cast<std::uint8_t>(values[i] + zero);
  return table;
}

constexpr int kNonLinearZero = 128;
constexpr ir::ByteTable kNonLinearLevels =
    shifted_levels("non-linear levels", kNonLinearZero,
                   {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113});

// The floats E2M1, doubled to make them integers.
constexpr int kTinyFloatZero = 12;
constexpr ir::ByteTable kTinyFloatLevels =
    shifted_levels("E2M1 levels", kTinyFloatZero, {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12});

// 2^(e - 128), which is subnormal for e = 0 and 1.
Scaling power_of_two(Fields fields) {
  const ir::Value e = fields[0];
  ir::Builder& b = e.builder();
  return {b.bitcast(b.max((e - 1) << 23, (b.min(e, 1) + 1) << 21), ir::Type::kF32)};
}

// ---- Blocks of 256 values

// Twelve bytes, from byte 4 on, hold a scale and a minimum of 6 bits for each of 8 groups.
Quantization::Field six_bit_field(bool is_minimum) {
  return {DType::kU8, [=](int j) {
            const int whole = (is_minimum ? 8 : 4) + j % 4;
            return j < 4 ? Place{{{whole, 0, 6}}} : Place{{{8 + j, is_minimum ? 4 : 0, 4}, {whole, 6, 2}}};
          }};
}

Scaling scaled_scale_and_minimum(Fields fields) {
  return {fields[0] * as_float(fields[2]), -fields[1] * as_float(fields[3])};
}

// Each 32 bytes have 32 elements in their low nibbles, and the next 32 in their high ones.
template <int kFirstByte>
Place wide_nibble(int i) {
  return {{{kFirstByte + i / 64 * 32 + i % 32, i / 32 % 2 * 4, 4}}};
}

Place five_bit_code(int i) { return {wide_nibble<48>(i)[0], {16 + i % 32, i / 32, 1}}; }

Place six_bit_code(int i) {
  const int half = i / 128;
  const int quarter = i / 32 % 4;
  return {{{64 * half + i % 64, quarter / 2 * 4, 4}, {128 + 32 * half + i % 32, 2 * quarter, 2}}};
}

std::vector<Quantization> list_gguf_types() {
  const std::vector d{whole_field(DType::kF16, 0)};
  const std::vector d_and_m{whole_field(DType::kF16, 0), whole_field(DType::kF16, 2)};
  const std::vector six_bit_fields{six_bit_field(false), six_bit_field(true)};
  // clang-format off
  return {
      {.name = "q4_0", .bytes = 18, .code = nibble<2>, .zero = 8, .block_fields = d, .scaling = only_a_scale},
      {.name = "q4_1", .bytes = 20, .code = nibble<4>, .block_fields = d_and_m, .scaling = scale_and_minimum},
      {.name = "q5_0", .bytes = 22, .code_bits = 5, .code = nibble_and_bit<2>, .zero = 16, .block_fields = d,
       .scaling = only_a_scale},
      {.name = "q5_1", .bytes = 24, .code_bits = 5, .code = nibble_and_bit<4>, .block_fields = d_and_m,
       .scaling = scale_and_minimum},
      {.name = "q8_0", .bytes = 34, .code_bits = 8, .code = [](int i) { return Place{{{2 + i, 0, 8}}}; },
       .has_signed_codes = true, .zero = 128, .block_fields = d, .scaling = only_a_scale},
      {.name = "iq4_nl", .bytes = 18, .code = nibble<2>, .levels = &kNonLinearLevels, .zero = kNonLinearZero,
       .block_fields = d, .scaling = only_a_scale},
      {.name = "mxfp4", .bytes = 17, .code = nibble<1>, .levels = &kTinyFloatLevels, .zero = kTinyFloatZero,
       .block_fields = {whole_field(DType::kU8, 0)}, .scaling = power_of_two},
      {.name = "q4_K", .depth = 256, .bytes = 144, .code = wide_nibble<16>, .block_fields = d_and_m,
       .group_fields = six_bit_fields, .scaling = scaled_scale_and_minimum},
      {.name = "q5_K", .depth = 256, .bytes = 176, .code_bits = 5, .code = five_bit_code, .block_fields = d_and_m,
       .group_fields = six_bit_fields, .scaling = scaled_scale_and_minimum},
      {.name = "q6_K", .depth = 256, .group = 16, .bytes = 210, .code_bits = 6, .code = six_bit_code, .zero = 32,
       .block_fields = {whole_field(DType::kF16, 208)},
       .group_fields = {{DType::kI8, [](int j) { return Place{{{192 + j, 0, 8}}}; }}},
       .scaling = [](Fields fields) { return Scaling{fields[0] * as_float(fields[1])}; }},
  };
  // clang-format on
}

}  // namespace

std::span<const Quantization> gguf_types() {
  return lasting([] { return list_gguf_types(); });
}

}  // namespace shapejit::formats
