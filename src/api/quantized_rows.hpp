#pragma once

#include <shapejit/quantized.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "api/array_argument.hpp"
#include "formats/format.hpp"

// What the files behind <shapejit/quantized.hpp> share.
namespace shapejit::api {

// Each takes the blocks of one row at a time, as a file has them, perhaps on several threads. Rows are
// numbered through the whole batch. `fill` is given zeros.
Packed pack_rows(const Dims& shape, formats::Format format,
                 const std::function<void(std::int64_t row, std::byte* blocks)>& fill);
void unpack_rows(const Packed& weight,
                 const std::function<void(std::int64_t row, const std::byte* blocks)>& take);

// For the formats "int8" and "int4".
Packed pack_integer_groups(const Quantized& weight, int bits, bool quantizes_activations);
Quantized unpack_integer_groups(const Packed& weight, const formats::IntegerGroups& kind);

// The one of `known` that a user's text means. Otherwise it throws, and lists them.
std::string_view find_name(std::string_view operation, std::string_view argument, std::string_view text,
                           std::span<const std::string_view> known);
bool quantizes_activations(std::string_view operation, std::string_view activations);

}  // namespace shapejit::api
