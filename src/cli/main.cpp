// The shapejit command.
#include <fmt/format.h>
#include <shapejit/options.hpp>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <exception>
#include <fstream>
#include <new>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <vector>

#include "cli/problem.hpp"

namespace shapejit::cli {
namespace {

constexpr const char* kUsage =
    R"(usage: shapejit explain FUNCTION INPUT... [--out OUTPUT]... [--promote RULES]
       shapejit bench   FUNCTION INPUT... [--out OUTPUT]... [--promote RULES] [--trace FILE]
       shapejit explain|bench MODEL.safetensors [INPUT...] [--trace FILE]
       shapejit info
       shapejit --help | --version

  explain   print a line for each stage, then their loops, the IR and the machine code
  bench     check the kernel against the interpreter on random values, then time it and each stage
  info      print the processor, its caches, the instruction set and the settings in force

FUNCTION is in the text form, such as '(x, b) -> gelu(x + b)'. A saved model has its weights, and by default
takes the shapes that it was exported with. Each operand is one of

  f32[8,128,64]       a row-major tensor of f32, f64, f16, bf16, i8 to i64, u8 to u64 or bool
  float32[8,128,64]   the same: NumPy's and PyTorch's names for dtypes work too
  f32[8,128,64]^021   the same memory with its dimensions permuted: its shape is [8,64,128]
  f32[8,128,64]/2     every second element of the last dimension
  0.5, 3, true        the value of a run-time scalar
  'f32[8,64] with strides [-1,16]'   any strides, in elements
  'f32[256,64] packed along -1'      a packed weight, and the dimension that products sum along
  'f32[256,64] packed along -1 as q4_0 by i8'   a quantized one, with 8-bit activations
  'f32[64,4,3,3] packed as filters for 16 groups'   a convolution's packed weight; one group by default

Outputs are row-major unless each is given by --out. The first line of a dump, or of explain, is such a
function with its operands: paste it after either command.

  --promote RULES     promote as Python does: numpy, or PyTorch's default dtype, such as f64
  --trace FILE        write each run of a stage to a file that Perfetto opens

SHAPEJIT_MAX_ISA, SHAPEJIT_NUM_THREADS and the library's other environment variables apply.

examples:
  shapejit explain '(a, b) -> a * b' 'f32[1,1,128,768]' 'f32[128,768]'
  shapejit bench '(q, k, s: Scalar) -> q @ k * s' 'f32[12,128,64]' 'f32[12,128,64]^021' 0.125
  shapejit bench bert.safetensors 'i64[8,64]' 'i64[8,64]'
)";

constexpr int kFailed = 1;
constexpr int kMisused = 2;

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using Words = std::vector<std::string_view>;

// What follows the command.
struct Arguments {
  Words positional;
  Words outputs;
  Words promotions;
  Words traces;

  Problem problem() const {
    if (positional.empty())
      throw UsageError("give a function, such as '(a, b) -> a * b', and its inputs, or a saved model");
    return {positional.front(),
            {positional.begin() + 1, positional.end()},
            outputs,
            promotions.empty() ? "" : promotions.back()};
  }
};

struct Switch {
  std::string_view name;
  std::string_view takes;
  Words Arguments::* values;
};

constexpr Switch kSwitches[] = {{"--out", "an operand, such as 'f32[128,768]'", &Arguments::outputs},
                                {"--promote", "numpy, or a dtype such as f64", &Arguments::promotions},
                                {"--trace", "the name of a file", &Arguments::traces}};

Arguments read_arguments(const Words& words) {
  Arguments arguments;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!word->starts_with("--")) {
      arguments.positional.push_back(*word);
      continue;
    }
    const std::size_t equals = word->find('=');
    const Switch* const found = std::ranges::find(kSwitches, word->substr(0, equals), &Switch::name);
    if (found == std::end(kSwitches)) throw UsageError(fmt::format("there is no option {}", *word));
    Words& values = arguments.*found->values;
    if (equals != std::string_view::npos) {
      values.push_back(word->substr(equals + 1));
    } else if (++word != words.end()) {
      values.push_back(*word);
    } else {
      throw UsageError(fmt::format("{} needs {}", found->name, found->takes));
    }
  }
  return arguments;
}

void describe_model(const Problem& problem) {
  if (problem.model) fmt::print("inputs   {}\n", problem.model->inputs);
}

void explain(const Arguments& arguments) {
  if (!arguments.traces.empty()) throw UsageError("only bench takes --trace");
  const Problem problem = arguments.problem();
  describe_model(problem);
  std::fputs(problem.specialize().explain().c_str(), stdout);
}

// Each element of an operand counts once, however often it is read.
double bytes_moved(const Problem& problem) {
  double bytes = 0;
  const auto add = [&](const View& view) {
    bytes += static_cast<double>(view.numel()) * size_of(view.dtype());
  };
  for (const Input& input : problem.all_inputs()) {
    if (input.view() != nullptr) add(*input.view());
    if (const Packed* packed = input.packed()) add(View(nullptr, packed->dtype(), packed->shape()));
  }
  for (const Output& output : problem.outputs) add(output.view());
  return bytes;
}

void bench(const Arguments& arguments) {
  // The option names the file too, but must not slow the other measurements.
  const std::string trace_file =
      arguments.traces.empty() ? get_option("trace") : std::string(arguments.traces.back());
  set_option("trace", "off");
  Problem problem = arguments.problem();
  describe_model(problem);
  find_index_ends(problem);
  const Kernel kernel = problem.specialize();
  if (instruction_set() == "none") {
    std::puts("check    none: this is the interpreter");
  } else if (problem.model) {
    std::puts("check    none: the interpreter would take too long for a model");
  } else {
    std::fputs("check    ", stdout);
    std::fflush(stdout);  // a large matmul keeps the interpreter a while
    check_against_interpreter(problem, kernel);
    fmt::print("{} agrees with the interpreter\n", instruction_set());
  }
  const CallTimes timings = measure(problem);
  fmt::print("compile  {}\n", duration_text(timings.compile));
  fmt::print("call     {}, with the checks and the cache lookup\n", duration_text(timings.call));
  fmt::print("kernel   {}, {:.1f} GB/s of operands\n", duration_text(timings.run),
             bytes_moved(problem) / timings.run / 1e9);

  const Timings stages = measure_stages(problem);
  fmt::print("\n{}", stages.table);
  if (!trace_file.empty() && !(std::ofstream(trace_file) << stages.trace).flush())
    throw std::system_error(errno, std::generic_category(), fmt::format("cannot write '{}'", trace_file));
}

void dispatch(const Words& words) {
  for (const std::string_view word : words) {
    if (word == "--help" || word == "-h") {
      std::fputs(kUsage, stdout);
      return;
    }
  }
  if (words.empty()) throw UsageError("give a command: explain, bench or info");
  const std::string_view command = words.front();
  const Words rest(words.begin() + 1, words.end());
  if (command == "--version") {
    std::puts("shapejit " SHAPEJIT_VERSION_TEXT);
  } else if (command == "explain") {
    explain(read_arguments(rest));
  } else if (command == "bench") {
    bench(read_arguments(rest));
  } else if (command == "info") {
    if (!rest.empty()) throw UsageError("info takes no arguments");
    std::puts("version               " SHAPEJIT_VERSION_TEXT);
    std::fputs(info().c_str(), stdout);
  } else {
    throw UsageError(fmt::format("there is no command '{}'; there are explain, bench and info", command));
  }
}

int report(const char* message, int status) {
  std::fflush(stdout);
  std::fprintf(stderr, "shapejit: %s\n%s", message, status == kMisused ? "See shapejit --help.\n" : "");
  return status;
}

int run(const Words& words) {
  try {
    dispatch(words);
  } catch (const UsageError& error) {
    return report(error.what(), kMisused);
  } catch (const std::bad_alloc&) {
    return report("the operands do not fit in memory", kFailed);
  } catch (const std::exception& error) {
    return report(error.what(), kFailed);
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) return report("cannot write the output", kFailed);
  return 0;
}

}  // namespace
}  // namespace shapejit::cli

int main(int argc, char** argv) { return shapejit::cli::run({argv + 1, argv + argc}); }
