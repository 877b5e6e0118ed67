#pragma once

#include <cstdint>

#include "formats/format.hpp"
#include "graph/schedule.hpp"
#include "x86/target.hpp"

namespace shapejit::plan {

// The format in which to pack a K by N weight. It is the default one if panels would change nothing.
formats::Format format_for_weight(DType dtype, std::int64_t k, std::int64_t n, const x86::Target& target);

// The same for a convolution's filters. Those of small groups stay a plain matrix, with rows of this length.
struct FilterStorage {
  formats::Format format;
  std::int64_t row_length = 0;
};
FilterStorage storage_for_filters(DType dtype, std::int64_t filters, std::int64_t groups,
                                  const x86::Target& target);

// Describes an input of this layout and format to the scheduler.
graph::PackedInput packed_input(int input, const ops::Layout& layout, formats::Format format,
                                const x86::Target& target);

}  // namespace shapejit::plan
