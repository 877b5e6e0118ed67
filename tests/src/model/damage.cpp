#include "damage.hpp"

#include <shapejit/shapejit.hpp>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <fstream>
#include <iterator>
#include <vector>

#include "api/internal.hpp"
#include "api/view_operands.hpp"
#include "calls/table_steps.hpp"
#include "graph/inference.hpp"
#include "model/saved.hpp"
#include "ops/operator.hpp"

namespace shapejit::test {
namespace {

constexpr std::size_t kHeaderStart = 8;

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// The word at or after a place, as its start and its length.
std::pair<std::size_t, std::size_t> word_near(const std::string& text, std::size_t place) {
  const auto inside = std::find_if(text.begin() + static_cast<std::ptrdiff_t>(place), text.end(), is_in_word);
  const auto first = std::find_if_not(std::reverse_iterator(inside), text.rend(), is_in_word).base();
  return {first - text.begin(), std::find_if_not(inside, text.end(), is_in_word) - first};
}

std::string random_word(const std::string& header, Random& random) {
  if (random.percent(30)) {
    const auto [start, length] = word_near(header, random.below(header.size()));
    return header.substr(start, length);
  }
  if (random.percent(30)) return std::string(random.pick(ops::all_operators()).schema.name);
  return random.pick({"",
                      "0",
                      "1",
                      "2",
                      "3",
                      "16",
                      "33",
                      "-1",
                      "0.5",
                      "4294967296",
                      "9223372036854775807",
                      "18446744073709551616",
                      "1e999",
                      "null",
                      "[]",
                      "{}",
                      "\\\"",
                      "\\u0000",
                      "\\ud800",
                      "F64",
                      "BOOL",
                      "bf16",
                      "q6_K",
                      "int8",
                      "i8",
                      "length // 0",
                      "batch * length",
                      "up.mT",
                      "table[1:]"});
}

bool is_small_throughout(const Function& loaded, const std::vector<Input>& inputs) {
  const runtime::Definition& definition = FunctionAccess::definition(loaded);
  std::vector<ops::Layout> layouts;
  for (const Input& input : inputs) layouts.push_back(layout_of(input, definition, layouts.size()));
  const graph::TypedGraph typed(definition.graph(), layouts);
  return !typed.has_any(
      [&](int id) { return !is_small(Shape(typed.shape(id).begin(), typed.shape(id).end())); });
}

void run_if_small(const Function& loaded) {
  const detail::ModelFacts facts = detail::facts_of(loaded);
  std::vector<Input> all(facts.example.begin(), facts.example.end());
  all.insert(all.end(), facts.weights.begin(), facts.weights.end());
  if (!is_small_throughout(loaded, all)) return;
  std::vector<Tensor> inputs;
  for (const View& layout : facts.example) inputs.push_back(ones(layout.shape(), layout.dtype()));
  try {
    loaded.call(inputs);
  } catch (const IndexError&) {  // NOLINT(bugprone-empty-catch): ones need not be valid indices
  }
}

}  // namespace

std::string sample_model_path() { return SHAPEJIT_SOURCE_DIR "/tests/src/model/format_1.safetensors"; }

std::string sample_model_bytes() {
  std::ifstream file(sample_model_path(), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string damaged(std::string file, Random& random) {
  std::uint64_t length = 0;
  file.copy(reinterpret_cast<char*>(&length), kHeaderStart);
  if (length == 0 || length > file.size() - std::min(kHeaderStart, file.size())) return sample_model_bytes();
  if (random.percent(10)) {
    file[random.below(file.size())] = static_cast<char>(random.bits());
    return file;
  }
  std::string header = file.substr(kHeaderStart, length);
  const auto [start, letters] = word_near(header, random.below(header.size()));
  header.replace(start, letters, random_word(header, random));
  file.replace(kHeaderStart, length, header);
  length = header.size();
  std::memcpy(file.data(), &length, kHeaderStart);
  return file;
}

bool try_loading(const std::string& file) {
  Function loaded;
  try {
    loaded = model::read_model(model::bytes_in(as_bytes(std::span(file))));
  } catch (const Error&) {
    return false;
  }
  run_if_small(loaded);
  std::vector<std::byte> again;
  model::write_model(
      [&](std::span<const std::byte> bytes) { again.insert(again.end(), bytes.begin(), bytes.end()); },
      model::model_of(loaded));
  model::read_model(model::bytes_in(again));
  return true;
}

}  // namespace shapejit::test
