#pragma once

#include <shapejit/dtype.hpp>

#include <string_view>

#include "ir/program.hpp"

namespace shapejit::formats {

// A way to store the values of a matmul's factor: in blocks of `depth` values that follow each other along K.
// A block holds their bits side by side, the first one lowest, and a tile loads it into one lane.
struct Family {
  std::string_view name;  // of its blocks, for people
  int depth;
  ir::SumStep step;  // that multiplies two blocks
  bool (*holds)(DType values);
  // Its input is a block, and its outputs are the block's values, bit for bit.
  ir::Program (*unpack)(DType values, ir::Features features);

  // The dtype as which a block is loaded and stored.
  DType block_dtype(DType values) const { return depth == 1 ? values : DType::kI32; }
};

// A dtype of the same size whose loads and stores keep every bit, even those of a NaN.
constexpr DType bits_like(DType dtype) {
  if (dtype == DType::kI8) return DType::kU8;
  return size_of(dtype) == 2 ? DType::kI16 : dtype;
}

extern const Family kPlain;
extern const Family kBf16Pairs;
extern const Family kByteQuads;

}  // namespace shapejit::formats
