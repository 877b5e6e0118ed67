// Fuzzes the parser. Text is refused with a message, or it has a canonical form and runs as it is
// interpreted.
#include <algorithm>
#include <cstring>
#include <functional>

#include "fuzz/oracle.hpp"
#include "graph/inference.hpp"
#include "ops/operator.hpp"
#include "text/parser.hpp"
#include "text/printer.hpp"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* bytes, std::size_t size, std::size_t max_size);

namespace shapejit::fuzz {
namespace {

// A small result may come of a huge intermediate one.
bool is_small_throughout(const graph::Graph& graph, const Trial& trial) {
  std::vector<ops::Layout> layouts;
  for (const Form& input : trial.inputs) layouts.push_back(input.layout());
  const graph::Inference inference(graph, layouts);
  for (int id = 0; id < std::ssize(graph.nodes()); ++id) {
    if (Form{DType::kF32, inference.shape(id)}.elements() > kMostElements) return false;
  }
  return true;
}

void try_text(const std::string& text) {
  Trial trial{text};
  if (parse(text) == nullptr) {
    if (std::strstr(sj_last_error(), "line ") == nullptr)
      trial.fail(std::string("the refusal names no line: ") + sj_last_error());
    return;
  }
  const graph::Graph graph = text::parse(text);
  const std::string canonical = text::print(graph);
  if (parse(canonical) == nullptr || text::print(text::parse(canonical)) != canonical)
    trial.fail("its canonical text does not parse back: " + canonical);

  Choices choices({}, std::hash<std::string>()(text));
  const std::int64_t side = choices.between(1, 19);
  const Form tensor{
      choices.pick({DType::kF32, DType::kF32, DType::kF64, DType::kBF16, DType::kI32, DType::kU8}),
      choices.one_in(3) ? Dims{2, side, side} : Dims{side, side}};
  for (const graph::Input& input : graph.inputs())
    trial.inputs.push_back(input.is_scalar ? Form{choices.pick({DType::kI64, DType::kF64}), {}} : tensor);
  if (!results_of(trial) || !is_small_throughout(graph, trial)) return;
  const runtime::Overrides overrides = random_overrides(choices);
  const Oracle oracle(trial, overrides.machine->target, side);
  runtime::set_overrides(overrides);
  oracle.check(choices);
}

std::string random_words(Choices& choices) {
  if (choices.one_in(3)) {
    const std::span<const ops::Operator> all = ops::all_operators();
    const ops::Schema& schema = all[((choices.below(256) * 256) + choices.below(256)) % all.size()].schema;
    return choices.one_in(3) ? ", " + std::string(choices.pick(schema.parameters).name) + "=1"
                             : std::string(schema.name) + "(x0)";
  }
  return std::string(choices.pick({"+",  "-", "*",  "/",  "//", "%", "**", "@", "&", "|",    "^", "<<",
                                   ">>", "<", "<=", "==", "!=", ">", ">=", ",", ";", "\r\n", "#", "."})) +
         choices.pick({"x0",
                       "-x0",
                       "~x0",
                       "(x0)",
                       "2",
                       "0",
                       "-1",
                       "0.5",
                       "1e308",
                       "63",
                       "9223372036854775807",
                       "inf",
                       "nan",
                       "True",
                       "None",
                       "f16",
                       "[1, -1]",
                       "'tanh'",
                       "[x0, x0]",
                       "mT"});
}

// Mutations of bytes alone would seldom spell an operator.
std::size_t mutate(std::uint8_t* bytes, std::size_t size, std::size_t max_size, unsigned seed) {
  Choices choices({}, seed);
  if (choices.one_in(2)) return LLVMFuzzerMutate(bytes, size, max_size);
  std::string text(bytes, bytes + size);
  if (size < 8 || choices.one_in(20)) {
    text = choices.one_in(2) ? random_trial(choices).text : "(x0) -> x0";
  } else {
    text.insert(std::min(text.find_first_of(",;) ", seed % size), size), random_words(choices));
  }
  return text.copy(reinterpret_cast<char*>(bytes), max_size);
}

}  // namespace
}  // namespace shapejit::fuzz

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* bytes, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  return shapejit::fuzz::mutate(bytes, size, max_size, seed);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  shapejit::fuzz::try_text({bytes, std::find(bytes, bytes + size, 0)});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
