#pragma once

#include <shapejit/export.h>
#include <shapejit/literals.hpp>
#include <shapejit/packed.hpp>
#include <shapejit/tensor.hpp>

#include <cstdint>
#include <string>
#include <string_view>

// Weights of 4 to 8 bits. docs/quantized.md has their layouts.
namespace shapejit {

/// A quantized weight of N rows by K, or a batch of them, as a file or another library holds it.
struct Quantized {
  View codes;          // for a GGUF type, its blocks as u8 [N, bytes of a row]
  std::string format;  // a GGUF type, such as "q4_K", or else "int8" or "int4"
  View scales;         // of int8 and int4: [N, groups], or [N] with one for each row
  View zero_points;    // of int4, if it has them
};

/// Copies a quantized weight into the order in which matmul reads it. The result stands for the f32 [N, K] of
/// its dequantized values, packed for linear(x, w). With `activations` "i8", products quantize their other
/// factor too, which is several times faster and less exact.
SHAPEJIT_API Packed pack_quantized(const Quantized& weight, std::string_view activations = "f32");
inline Packed pack_quantized(const View& blocks, std::string_view format,
                             std::string_view activations = "f32") {
  return pack_quantized({blocks, std::string(format), {}, {}}, activations);
}

/// The bytes that the codes of a row of `k` values take. It throws if a row cannot have that many.
SHAPEJIT_API std::int64_t quantized_row_bytes(std::string_view format, Integer k);

/// Rounds a float weight [N, K] to "q8_0", "q4_0" or "int8", and packs it. int8 has a scale for each group of
/// `group_size` values, or for each row if that is 0.
SHAPEJIT_API Packed quantize(const View& weight, std::string_view format,
                             std::string_view activations = "f32", Integer group_size = 0);

/// New arrays from which pack_quantized makes the same weight again.
SHAPEJIT_API Quantized unpack_quantized(const Packed& weight);
/// Its values.
SHAPEJIT_API Tensor dequantize(const Packed& weight);

}  // namespace shapejit
