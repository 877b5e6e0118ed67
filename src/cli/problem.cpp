#include "cli/problem.hpp"

#include <algorithm>
#include <filesystem>

namespace shapejit::cli {
namespace {

bool is_path(std::string_view text) {
  std::error_code too_long_for_one;
  const bool is_one_word = text.find_first_of("( ") == std::string_view::npos;
  return is_one_word || text.ends_with(".safetensors") || std::filesystem::exists(text, too_long_for_one);
}

}  // namespace

Problem::Problem(std::string_view text, const std::vector<std::string_view>& input_words,
                 const std::vector<std::string_view>& output_words, std::string_view promotion) {
  if (is_path(text)) {
    if (!promotion.empty()) throw Error("a saved model has its own rules of promotion");
    function = load(text);
    model = detail::facts_of(function);
    if (input_words.empty()) inputs.assign(model->example.begin(), model->example.end());
  } else {
    function = Function::parse(text);
  }
  if (!promotion.empty()) function = detail::promoting_as(function, promotion);
  for (const std::string_view word : input_words) {
    if (const auto scalar = parse_scalar(word)) {
      inputs.emplace_back(*scalar);
      continue;
    }
    Packing packing;
    const View layout = parse_layout(word, &packing);
    if (packing.is_packed()) {
      inputs.emplace_back(random_weight(layout, packing, inputs.size(), kCheckedValues));
    } else {
      inputs.emplace_back(layout);
    }
  }
  for (const std::string_view word : output_words) outputs.push_back(parse_layout(word));
  if (!outputs.empty()) return;
  for (const View& result : function.infer(inputs))
    outputs.emplace_back(View(nullptr, result.dtype(), result.shape()));
}

std::vector<Input> Problem::all_inputs() const {
  std::vector<Input> all = inputs;
  if (model) all.insert(all.end(), model->weights.begin(), model->weights.end());
  return all;
}

Operands::Operands(const Problem& problem, Interval interval) {
  const auto allocate = [&](const View& layout) {
    const auto end = problem.index_ends.find(addresses_.size());
    interval.index_end = end != problem.index_ends.end() ? end->second : 0;
    const Tensor& memory = memory_.emplace_back(
        random_tensor(View(nullptr, layout.dtype(), {span_of(layout)}), addresses_.size(), interval));
    std::int64_t first = 0;
    for (std::size_t i = 0; i < layout.rank() && layout.numel() > 0; ++i)
      first -= (layout.shape()[i] - 1) * std::min<std::int64_t>(layout.strides()[i], 0);
    addresses_.push_back(memory.slice(0, first).data());
    return View(addresses_.back(), layout.dtype(), layout.shape(), layout.strides());
  };
  for (const Input& input : problem.inputs) {
    if (input.view() != nullptr) {
      inputs_.emplace_back(allocate(*input.view()));
    } else {
      inputs_.push_back(input);
      addresses_.push_back(
          const_cast<void*>(input.packed() != nullptr ? input.packed()->data() : input.scalar().data()));
    }
  }
  for (const Output& output : problem.outputs) outputs_.emplace_back(allocate(output.view()));
}

}  // namespace shapejit::cli
