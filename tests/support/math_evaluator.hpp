#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "ir/builder.hpp"
#include "x86/target.hpp"

namespace shapejit::test {

// The interpreter, then each instruction set that this processor runs.
std::vector<x86::Isa> runnable_isas();
std::string_view isa_name(x86::Isa isa);

// Runs a function of one or two floats over arrays, as generated code or, for Isa::kNone, interpreted.
class MathEvaluator {
 public:
  using Build = std::function<ir::Value(ir::Builder&, ir::Value x, ir::Value y)>;

  MathEvaluator(const Build& build, DType dtype, x86::Isa isa);

  void run(const void* x, const void* y, void* result, std::int64_t count) const;

 private:
  struct Code;
  std::shared_ptr<Code> code_;
};

}  // namespace shapejit::test
