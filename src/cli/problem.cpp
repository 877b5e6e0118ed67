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
  for (const View& result : function.infer(borrowed_inputs())) {
    outputs.emplace_back(nullptr, result.dtype(), result.shape());
  }
}

std::vector<Input> Problem::borrowed_inputs() const {
  std::vector<Input> borrowed;
  for (const auto& input : inputs)
    borrowed.push_back(std::visit([](const auto& x) { return Input(x); }, input));
  return borrowed;
}

Kernel Problem::specialize() const {
  return function.specialize(borrowed_inputs(), std::vector<Output>(outputs.begin(), outputs.end()));
}

Operands::Operands(const Problem& problem, Interval interval) {
  tensors_.reserve(problem.inputs.size() + problem.outputs.size());  // inputs_ and outputs_ point into it
  const auto allocate = [&](const View& layout) -> const Tensor& {
    const Tensor& tensor = tensors_.emplace_back(random_tensor(layout, tensors_.size(), interval));
    addresses_.push_back(tensor.data());
    return tensor;
  };
  for (const auto& input : problem.inputs) {
    if (const auto* scalar = std::get_if<Scalar>(&input)) {
      inputs_.emplace_back(*scalar);
      addresses_.push_back(const_cast<void*>(scalar->data()));
    } else {
      inputs_.emplace_back(allocate(std::get<View>(input)));
    }
  }
  for (const View& output : problem.outputs) outputs_.emplace_back(allocate(output));
}

}  // namespace shapejit::cli
