#include "formats/family.hpp"
#include "ir/builder.hpp"

namespace shapejit::formats {
namespace {

ir::Program unpack_pair(DType /*values*/, ir::Features features) {
  ir::Builder b(features);
  const ir::Value word = b.input(DType::kI32);
  b.output(word, DType::kI16);
  b.output(word >> 16, DType::kI16);
  return b.finish();
}

}  // namespace

constinit const Family kBf16Pairs{.name = "pairs of bf16 values",
                                  .depth = 2,
                                  .step = ir::SumStep::kBf16Pairs,
                                  .holds = [](DType values) { return values == DType::kBF16; },
                                  .unpack = unpack_pair};

}  // namespace shapejit::formats
