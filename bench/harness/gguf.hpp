#pragma once

#include <cstdint>
#include <string_view>

namespace shapejit::bench {

/// One of GGUF's quantized types, with a decoder that shares nothing with any contestant's.
struct GgufFormat {
  std::string_view name;
  int type_id;  ///< In a GGUF file, and in ggml.
  int block_values;
  int block_bytes;
  /// Gives a block of random bytes scales such as a model has.
  void (*bound_scales)(std::uint8_t* block);
  double (*value)(const std::uint8_t* block, int index);
};

/// Throws if there is none of that name.
const GgufFormat& gguf_format(std::string_view name);

}  // namespace shapejit::bench
