#include "formats/family.hpp"
#include "ir/builder.hpp"
#include "ir/dtypes.hpp"

namespace shapejit::formats {
namespace {

ir::Program unpack_quad(DType /*values*/, ir::Features features) {
  ir::Builder b(features);
  const ir::Value word = b.input(DType::kI32);
  for (int bit = 0; bit < 32; bit += 8) b.output(word >> bit, DType::kU8);
  return b.finish();
}

}  // namespace

constinit const Family kByteQuads{.name = "fours of 8-bit values",
                                  .depth = 4,
                                  .step = ir::SumStep::kByteQuads,
                                  .holds = is_byte,
                                  .unpack = unpack_quad};

}  // namespace shapejit::formats
