#pragma once

#include <shapejit/function.hpp>
#include <shapejit/model.hpp>
#include <shapejit/options.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/operands.hpp"

// A call as the command line describes it, and how to check and time it.
namespace shapejit::cli {

// The kernel and the interpreter add in different orders. Sums of products of eighths are exact in any order.
inline constexpr Interval kCheckedValues{-2, 2, 0.125};

// A function with the layouts of its operands, as the command line gives them. Only a packed one has memory.
struct Problem {
  // `text` is a function, or the path of a saved model, which needs no `input_words`. Without `output_words`,
  // each output is row-major. Throws Error.
  Problem(std::string_view text, const std::vector<std::string_view>& input_words,
          const std::vector<std::string_view>& output_words = {}, std::string_view promotion = {});

  Kernel specialize() const { return function.specialize(inputs, outputs); }

  // Its inputs, and then any weights.
  std::vector<Input> all_inputs() const;

  Function function;
  std::optional<detail::ModelFacts> model;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::map<std::size_t, std::int64_t> index_ends;  // what the random values of these inputs stay below
};

// Finds by trial the inputs that are indices, and for each the longest extent within which it is accepted.
void find_index_ends(Problem& problem);

// Memory for a problem's operands, with random inputs. It borrows the problem's scalars and packed weights.
class Operands {
 public:
  Operands(const Problem& problem, Interval interval);
  Operands(const Operands&) = delete;
  Operands& operator=(const Operands&) = delete;

  void call(const Function& function) const { function.call(inputs_, outputs_); }
  void run(const Kernel& kernel) const { kernel.run(addresses_); }

  // All its memory, from the lowest element to the highest.
  const View& output(std::size_t i) const { return memory_[memory_.size() - outputs_.size() + i]; }

 private:
  std::vector<Tensor> memory_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::vector<void*> addresses_;
};

// Throws Error unless two outputs of one layout agree, as results computed in `coarsest` should.
void require_agreement(const View& generated, const View& interpreted, DType coarsest);

// Runs the kernel and the interpreter on the same random inputs, and throws Error unless they agree.
void check_against_interpreter(const Problem& problem, const Kernel& kernel);

// In seconds.
struct CallTimes {
  double compile;  // planning and generating code, with nothing cached
  double call;     // Function::call, which checks the operands and looks the kernel up
  double run;      // Kernel::run
};

// Medians of repeated runs on random operands. It takes about a second, and empties the cache.
CallTimes measure(const Problem& problem);

// The time of each stage, over some runs.
Timings measure_stages(const Problem& problem);

// Three digits and a unit, such as "12.3 us".
std::string duration_text(double seconds);

}  // namespace shapejit::cli
