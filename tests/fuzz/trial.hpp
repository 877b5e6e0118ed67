#pragma once

#include <shapejit/shapejit.h>
#include <shapejit/dims.hpp>
#include <shapejit/dtype.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/choices.hpp"
#include "ops/layout.hpp"

namespace shapejit::fuzz {

// Keeps the interpreter to milliseconds.
inline constexpr std::int64_t kMostElements = 20'000;

struct Form {
  DType dtype;
  Dims shape;

  // Saturates past kMostElements.
  std::int64_t elements() const;
  // With null data and strides. It borrows the shape.
  sj_tensor describe() const;
  // Row-major.
  ops::Layout layout() const;
};

// A function's text, and what it is called on.
struct Trial {
  std::string text;
  std::vector<Form> inputs;

  // Prints the trial with the complaint, and aborts.
  [[noreturn]] void fail(const std::string& complaint) const;
};

using FunctionHandle = std::unique_ptr<sj_function, decltype(&sj_function_release)>;
using KernelHandle = std::unique_ptr<sj_kernel, decltype(&sj_kernel_release)>;

// Null if the text is refused.
FunctionHandle parse(const std::string& text);

// Empty if the trial is refused, or if a result has more than kMostElements.
std::optional<std::vector<Form>> results_of(const Trial& trial);

// A trial that has results. Its operators come from the operator table, and their arguments from its schemas.
Trial random_trial(Choices& choices);

}  // namespace shapejit::fuzz
