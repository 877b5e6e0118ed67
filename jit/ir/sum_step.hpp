#pragma once

#include <shapejit/dtype.hpp>

#include <cstdint>

namespace shapejit::ir {

// How a matmul adds the products in one lane of each factor to a sum.
enum class SumStep : std::uint8_t {
  kSingle,     // a lane holds one value
  kBf16Pairs,  // a lane holds two bf16 values; the upper two are multiplied first
  kByteQuads,  // a lane holds four integers of 8 bits
};

struct LaneContents {
  int terms;
  DType dtype;
};

// What a step multiplies in a lane that was loaded as `loaded`.
constexpr LaneContents contents_of(SumStep step, DType loaded, bool has_signed_bytes) {
  if (step == SumStep::kByteQuads) return {4, has_signed_bytes ? DType::kI8 : DType::kU8};
  return step == SumStep::kBf16Pairs ? LaneContents{2, DType::kBF16} : LaneContents{1, loaded};
}

constexpr std::uint8_t bit_of(SumStep step) { return 1U << static_cast<unsigned>(step); }

}  // namespace shapejit::ir
