#include "cli/problem.hpp"

namespace shapejit::cli {

Problem::Problem(std::string_view text, const std::vector<std::string_view>& input_words,
                 const std::vector<std::string_view>& output_words)
    : function(Function::parse(text)) {
  for (const std::string_view word : input_words) {
    if (const auto scalar = parse_scalar(word)) {
      inputs.emplace_back(*scalar);
    } else {
      inputs.emplace_back(parse_layout(word));
    }
  }
  for (const std::string_view word : output_words) outputs.push_back(parse_layout(word));
  if (!outputs.empty()) return;
  for (const View& result : function.infer(inputs))
    outputs.emplace_back(View(nullptr, result.dtype(), result.shape()));
}

Operands::Operands(const Problem& problem, Interval interval) {
  const auto allocate = [&](const View& layout) {
    Tensor tensor = random_tensor(layout, addresses_.size(), interval);
    addresses_.push_back(tensor.data());
    return tensor;
  };
  for (const Input& input : problem.inputs) {
    if (input.view() != nullptr) {
      inputs_.emplace_back(allocate(*input.view()));
    } else {
      inputs_.push_back(input);
      addresses_.push_back(const_cast<void*>(input.scalar().data()));
    }
  }
  for (const Output& output : problem.outputs) outputs_.emplace_back(allocate(output.view()));
}

}  // namespace shapejit::cli
