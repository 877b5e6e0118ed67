#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "graph/graph.hpp"
#include "runtime/cache/shared_cost.hpp"

namespace shapejit::runtime {

// What a Function is: its graph. Equal graphs have one Definition, so its address identifies the function.
// It lives as long as any Function or plan of it.
class Definition : public std::enable_shared_from_this<Definition> {
 public:
  static std::shared_ptr<const Definition> intern(graph::Graph graph);
  static std::shared_ptr<const Definition> parse(std::string_view text);

  std::shared_ptr<const Definition> in_dialect(ops::Dialect dialect) const;

  const graph::Graph& graph() const { return graph_; }
  const std::string& text() const { return text_; }  // canonical
  std::pair<std::string_view, ops::Dialect> key() const { return {text_, graph_.dialect()}; }
  const SharedCost& cost() const { return cost_; }
  std::size_t input_count() const { return input_count_; }
  std::size_t output_count() const { return output_count_; }

  // The text, cut short if it is long.
  std::string title() const;
  // "input 'x'" or "output 0". Operands are numbered as inputs, then outputs.
  std::string operand_name(std::size_t operand) const;
  // Throws an Error that names this function, and perhaps one of its operands.
  [[noreturn]] void refuse(std::string_view reason) const;
  [[noreturn]] void refuse(std::size_t operand, std::string_view reason) const;

  void check_counts(std::size_t inputs, std::size_t outputs) const {
    if (inputs != input_count_ || outputs != output_count_) [[unlikely]]
      refuse_counts(inputs, outputs);
  }

 private:
  explicit Definition(graph::Graph graph);
  [[noreturn]] void refuse_counts(std::size_t inputs, std::size_t outputs) const;

  std::size_t input_count_;
  std::size_t output_count_;
  graph::Graph graph_;
  std::string text_;
  SharedCost cost_;
};

}  // namespace shapejit::runtime
