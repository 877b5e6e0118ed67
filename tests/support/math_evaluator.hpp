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

// The math functions as they are written for one instruction set, run by the same or a lesser one.
struct MathVariant {
  std::string_view name;
  x86::Isa written_for;
  x86::Isa run_by;
};

// One for each of runnable_isas(). Where AVX2 is the last of those, it runs the formulas of AVX-512 as well.
std::vector<MathVariant> math_variants();

// Runs a function of one or two floats over arrays.
class MathEvaluator {
 public:
  using Build = std::function<ir::Value(ir::Builder&, ir::Value x, ir::Value y)>;

  MathEvaluator(const Build& build, DType dtype, const MathVariant& variant);

  const MathVariant& variant() const { return variant_; }
  // Whether both run the same instructions in the same way.
  bool repeats(const MathEvaluator& other) const;
  void run(const void* x, const void* y, void* result, std::int64_t count) const;

 private:
  struct Code;
  MathVariant variant_;
  std::shared_ptr<Code> code_;
};

}  // namespace shapejit::test
