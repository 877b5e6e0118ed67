#include "text/printer.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "ir/formatting.hpp"
#include "ops/operator.hpp"

namespace shapejit::text {
namespace {

bool is_named(const ops::Parameter& parameter) { return parameter.keyword_only || parameter.default_value; }

// Whether a default is what tells the node's overload from another, as `unbiased` does for var.
bool needs_its_defaults(const graph::Node& node) {
  const ops::Schema& schema = node.op->schema;
  if (ops::overloads_of(schema.name).size() == 1 || std::ranges::none_of(schema.parameters, is_named))
    return false;
  std::vector<ops::Argument> positional;
  std::vector<ops::KeywordArgument> keywords;
  for (std::size_t i = 0; i < node.arguments.size(); ++i) {
    const ops::Parameter& parameter = schema.parameters[i];
    if (!is_named(parameter)) {
      positional.push_back(node.arguments[i]);
    } else if (parameter.default_value != node.arguments[i]) {
      keywords.push_back({parameter.name, node.arguments[i]});
    }
  }
  return ops::bind(schema.name, positional, keywords).op != node.op;
}

class Printer {
 public:
  explicit Printer(const graph::Graph& graph) : graph_(&graph) {
    const auto clashes = [this](const graph::Input& input) {
      return input.name.size() > prefix_.size() && input.name.starts_with(prefix_) &&
             input.name.find_first_not_of("0123456789", prefix_.size()) == std::string::npos;
    };
    while (std::ranges::any_of(graph.inputs(), clashes)) prefix_ += '_';
  }

  std::string print() && {
    text_ = "(";
    for (const graph::Input& input : graph_->inputs()) {
      if (text_.size() > 1) text_ += ", ";
      text_.append(input.name).append(input.is_scalar ? ": Scalar" : "");
    }
    text_ += ") -> ";
    const auto nodes = graph_->nodes();
    for (std::size_t node = graph_->inputs().size(); node < nodes.size(); ++node) {
      if (node + 1 == nodes.size() && graph_->outputs().size() == 1) {
        print_call(nodes[node]);
        return std::move(text_);
      }
      print_name(node);
      text_ += " = ";
      print_call(nodes[node]);
      text_ += "; ";
    }
    for (const char* separator = ""; const ops::Ref output : graph_->outputs()) {
      text_ += std::exchange(separator, ", ");
      print_name(output.node);
    }
    return std::move(text_);
  }

 private:
  void print_name(std::size_t node) {
    const auto inputs = graph_->inputs();
    if (node < inputs.size()) {
      text_ += inputs[node].name;
    } else {
      text_.append(prefix_).append(fmt::to_string(node - inputs.size()));
    }
  }

  void print_call(const graph::Node& node) {
    text_.append(node.op->schema.name).append("(");
    const bool omits_defaults = !needs_its_defaults(node);
    for (std::size_t i = 0; i < node.arguments.size(); ++i) {
      const ops::Parameter& parameter = node.op->schema.parameters[i];
      if (omits_defaults && parameter.default_value == node.arguments[i]) continue;
      if (i > 0) text_ += ", ";
      if (is_named(parameter)) text_.append(parameter.name).append("=");
      if (const auto* ref = std::get_if<ops::Ref>(&node.arguments[i])) {
        print_name(ref->node);
      } else if (const auto* refs = std::get_if<ops::RefList>(&node.arguments[i])) {
        for (const char* separator = "["; const ops::Ref each : *refs) {
          text_ += std::exchange(separator, ", ");
          print_name(each.node);
        }
        text_ += ']';
      } else {
        text_ += ops::to_string(node.arguments[i]);
      }
    }
    text_ += ')';
  }

  const graph::Graph* graph_;
  std::string prefix_ = "t";  // of the names of intermediate results
  std::string text_;
};

}  // namespace

std::string print(const graph::Graph& graph) { return Printer(graph).print(); }

}  // namespace shapejit::text
