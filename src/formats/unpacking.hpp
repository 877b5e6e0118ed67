#pragma once

#include "formats/quantization.hpp"
#include "ir/unpacking.hpp"

namespace shapejit::formats {

// How to read a quantized panel as its f32 values, or as codes for products with 8-bit activations.
ir::Unpacking unpack_to_values(const Quantization& quantization, ir::Features features);
ir::Unpacking unpack_to_codes(const Quantization& quantization, ir::Features features);

}  // namespace shapejit::formats
