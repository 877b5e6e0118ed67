#pragma once

#include <functional>
#include <span>
#include <string>

#include "harness/arena.hpp"
#include "harness/method.hpp"

namespace shapejit::bench {

/// Functions of f32 vectors that differ in one constant, so that none finds its code in the cache.
struct FunctionFamily {
  int inputs;
  std::function<std::string(int constant)> text;
  std::function<double(std::span<const double> inputs, int constant)> value;
};

FunctionFamily ten_operators();
/// About so many operators over 32 inputs, a quarter of them tanh.
FunctionFamily long_chain(int operators);

/// Each call compiles the family's next function, with or without parsing it.
Methods compile_methods(const FunctionFamily& family, Arena& arena);

}  // namespace shapejit::bench
