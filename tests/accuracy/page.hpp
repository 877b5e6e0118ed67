#pragma once

#include <span>
#include <string>

#include "error.hpp"
#include "support/math_evaluator.hpp"

// The measured part of docs/accuracy.md.
namespace shapejit::accuracy {

using Variants = std::span<const test::MathVariant>;

struct Row {
  const Function* function;
  Worst f32;
  Worst f64;
};

std::string input_text(const Function& function, const Worst& worst);
std::string table_text(std::span<const Row> rows, Variants variants);

// Puts the table between the page's markers. Throws std::runtime_error.
void publish(const std::string& table, const std::string& path);

}  // namespace shapejit::accuracy
