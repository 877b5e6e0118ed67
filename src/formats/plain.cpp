#include "formats/family.hpp"

namespace shapejit::formats {

constinit const Family kPlain{.name = "single values",
                              .depth = 1,
                              .step = ir::SumStep::kSingle,
                              .holds = [](DType /*values*/) { return true; },
                              .unpack =
                                  [](DType values, ir::Features features) {
                                    return ir::copy_program(bits_like(values), bits_like(values), features);
                                  }};

}  // namespace shapejit::formats
