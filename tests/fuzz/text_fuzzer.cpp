// Fuzzes the parser. Text is refused with a message, or it has a canonical form and runs as it is
// interpreted.
#include <algorithm>
#include <cstring>
#include <functional>

#include "calls/c_interface.hpp"
#include "calls/interpreted.hpp"
#include "calls/likeness.hpp"
#include "calls/placed.hpp"
#include "calls/random_call.hpp"
#include "calls/table_steps.hpp"
#include "fuzz/verdict.hpp"
#include "graph/inference.hpp"
#include "ops/operator.hpp"
#include "text/parser.hpp"
#include "text/printer.hpp"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* bytes, std::size_t size, std::size_t max_size);

namespace shapejit::test {
namespace {

// A small result may come of a huge intermediate one.
bool is_small_throughout(const graph::Graph& graph, const Case& c) {
  const std::vector<ops::Layout> layouts = dense_layouts(c);
  const graph::TypedGraph typed(graph, layouts);
  for (int id = 0; id < std::ssize(graph.nodes()); ++id) {
    const auto& shape = typed.shape(id);
    if (!is_small(Shape(shape.begin(), shape.end()))) return false;
  }
  return true;
}

// All of one shape, which most operators take.
void add_inputs(Draft& draft, const graph::Graph& graph) {
  Random& random = draft.random;
  const DType dtype = random_dtype(random);
  const std::int64_t side = random.between(1, 19);
  const Shape shape = random.percent(35) ? Shape{2, side, side} : Shape{side, side};
  for (const graph::Input& input : graph.inputs()) {
    input.is_scalar ? draft.c.open_scalar(random.pick({DType::kI64, DType::kF64}))
                    : draft.c.open_input(dtype, shape, random_layout(random, dtype, shape, Role::kInput));
  }
}

void try_text(const std::string& text) {
  Random random(std::hash<std::string>()(text));
  Draft draft(random);
  Case& c = draft.c = Case(text);
  if (parse_in_c(text) == nullptr) {
    if (std::strstr(sj_last_error(), "line ") == nullptr)
      abort_with(c, std::string("the refusal names no line: ") + sj_last_error());
    return;
  }
  const graph::Graph graph = text::parse(text);
  const std::string canonical = text::print(graph);
  if (parse_in_c(canonical) == nullptr || text::print(text::parse(canonical)) != canonical)
    abort_with(c, "its canonical text does not parse back: " + canonical);

  add_inputs(draft, graph);
  const std::vector<Array> results = inferred(c, text);
  if (results.empty() || !is_small_throughout(graph, c)) return;
  for (const Array& result : results) {
    const Case::Id term = c.define_open("", {}, result.dtype, result.shape);
    if (c.inputs().empty() || !draft.try_overlap(term)) add_random_output(random, c, term, result.dtype);
  }
  if (random.percent(20)) pack_some_inputs(random, c, 50);
  const runtime::Overrides overrides = random_overrides(random);
  c = interpreted(std::move(c), overrides.machine->target, random);
  runtime::set_overrides(overrides);
  check_or_abort(c, random);
}

std::string random_words(Random& random) {
  if (random.percent(35)) {
    const ops::Schema& schema = random.pick(ops::all_operators()).schema;
    return random.percent(35) ? ", " + std::string(random.pick(schema.parameters).name) + "=1"
                              : std::string(schema.name) + "(x0)";
  }
  return std::string(random.pick({"+",  "-", "*",  "/",  "//", "%", "**", "@", "&", "|",    "^", "<<",
                                  ">>", "<", "<=", "==", "!=", ">", ">=", ",", ";", "\r\n", "#", "."})) +
         random.pick({"x0",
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
                      "einsum('...i,i...', [x0, x0])",
                      "conv1d(x0, x0, padding=2)",
                      "max_pool2d(x0, 3, 2, 1)",
                      "avg_pool1d(x0, 2, ceil_mode=True)",
                      "gather(x0, -1, to(x0, i64))",
                      "index_put(x0, [argmax(x0, 0)], x0, True)",
                      "[x0, x0]",
                      "mT"});
}

// Mutations of bytes alone would seldom spell an operator.
std::size_t mutate(std::uint8_t* bytes, std::size_t size, std::size_t max_size, unsigned seed) {
  Random random(seed);
  if (random.percent(50)) return LLVMFuzzerMutate(bytes, size, max_size);
  std::string text(bytes, bytes + size);
  if (size < 8 || random.percent(5)) {
    text = random.percent(50) ? random_call(random).text() : "(x0) -> x0";
  } else {
    text.insert(std::min(text.find_first_of(",;) ", seed % size), size), random_words(random));
  }
  return text.copy(reinterpret_cast<char*>(bytes), max_size);
}

}  // namespace
}  // namespace shapejit::test

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* bytes, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  return shapejit::test::mutate(bytes, size, max_size, seed);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  shapejit::test::try_text({bytes, std::find(bytes, bytes + size, 0)});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
