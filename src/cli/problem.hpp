#pragma once

#include <shapejit/function.hpp>

#include <string_view>
#include <vector>

#include "cli/operands.hpp"

namespace shapejit::cli {

// A function with the layouts of its operands, as the command line gives them. No memory stands behind them.
struct Problem {
  // Without `output_words`, each output is row-major. Throws Error.
  Problem(std::string_view text, const std::vector<std::string_view>& input_words,
          const std::vector<std::string_view>& output_words = {});

  Kernel specialize() const;

  Function function;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
};

// Memory for a problem's operands, with random inputs. It borrows the problem's scalars.
class Operands {
 public:
  Operands(const Problem& problem, Interval interval);
  Operands(const Operands&) = delete;
  Operands& operator=(const Operands&) = delete;

  void call(const Function& function) const { function.call(inputs_, outputs_); }
  void run(const Kernel& kernel) const { kernel.run(addresses_); }

  const View& output(std::size_t i) const { return outputs_[i].view(); }

 private:
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::vector<void*> addresses_;
};

}  // namespace shapejit::cli
