#include "programs/new_functions.hpp"

#include <shapejit/function.hpp>
#include <shapejit/statistics.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <utility>
#include <vector>

#include "programs/verify_each.hpp"

namespace shapejit::bench {
namespace {

class NewFunctions {
 public:
  explicit NewFunctions(FunctionFamily family) : family_(std::move(family)) {}

  void advance(Arena& arena) {
    arena.reset();  // The programs that it races have moved on to other operands in this memory.
    data_.clear();
    for (int i = 0; i < family_.inputs; ++i) data_.push_back(arena.input(DType::kF32, kCount));
    data_.push_back(arena.output(DType::kF32, kCount));
    arena.poison_outputs();

    static int made = 0;
    constant_ = 3 + 2 * made++;
    text_ = family_.text(constant_);
    function_.reset();
    kernel_.reset();
    compilations_ = statistics().compilations;
  }

  void parse() { function_ = Function::parse(text_); }
  void compile() { kernel_ = function_->specialize(inputs_, outputs_); }

  void verify() const {
    if (statistics().compilations == compilations_) throw std::runtime_error("no new kernel was compiled");
    kernel_->run(data_);
    std::vector<double> values(family_.inputs);
    verify_each(static_cast<const float*>(data_.back()), kCount, 1e-6 * constant_, [&](std::int64_t i) {
      for (int n = 0; n < family_.inputs; ++n) values[n] = static_cast<const float*>(data_[n])[i];
      return family_.value(values, constant_);
    });
  }

 private:
  static constexpr std::int64_t kCount = 4096;

  FunctionFamily family_;
  View layout_{nullptr, DType::kF32, {kCount}};
  std::vector<Input> inputs_ = std::vector<Input>(family_.inputs, layout_);
  std::array<Output, 1> outputs_{layout_};
  std::vector<void*> data_;
  int constant_ = 0;
  std::int64_t compilations_ = 0;
  std::string text_;
  std::optional<Function> function_;
  std::optional<Kernel> kernel_;
};

}  // namespace

FunctionFamily ten_operators() {
  const auto text = [](int constant) {
    return "(x, y) -> tanh(x * y + 0.5) * exp(-x) - (y + " + std::to_string(constant) + ") / (x + 3)";
  };
  const auto value = [](std::span<const double> inputs, int constant) {
    const double x = inputs[0];
    const double y = inputs[1];
    return std::tanh(x * y + 0.5) * std::exp(-x) - (y + constant) / (x + 3);
  };
  return {2, text, value};
}

FunctionFamily long_chain(int operators) {
  constexpr int kInputs = 32;
  const int steps = operators / 4;
  const auto text = [=](int constant) {
    std::ostringstream out;
    for (int i = 0; i < kInputs; ++i) out << (i == 0 ? "(x" : ", x") << i;
    out << ") -> t0 = x0";
    for (int i = 0; i < steps; ++i)
      out << "; t" << i + 1 << " = tanh(t" << i << " * 0.5 + x" << i % kInputs << ") * x"
          << (i + 7) % kInputs;
    out << "; t" << steps << " * " << constant;
    return out.str();
  };
  const auto value = [=](std::span<const double> inputs, int constant) {
    // Each step at least halves the effect of those before it.
    constexpr int kStepsThatMatter = 40;
    double t = inputs[0];
    for (int i = std::max(0, steps - kStepsThatMatter); i < steps; ++i)
      t = std::tanh(t * 0.5 + inputs[i % kInputs]) * inputs[(i + 7) % kInputs];
    return t * constant;
  };
  return {kInputs, text, value};
}

Methods compile_methods(const FunctionFamily& family, Arena& arena) {
  const auto series = std::make_shared<NewFunctions>(family);
  const auto verify = [=] { series->verify(); };
  Method parsed = make_method("compile", [=] { series->compile(); }, verify);
  parsed.advance = [=, &arena] {
    series->advance(arena);
    series->parse();
  };
  const auto parse_and_compile = [=] {
    series->parse();
    series->compile();
  };
  Method from_text = make_method("parse-and-compile", parse_and_compile, verify);
  from_text.advance = [=, &arena] { series->advance(arena); };
  return {parsed, from_text};
}

}  // namespace shapejit::bench
