// What a function declares of its inputs: their dtypes and shapes, the sizes in those, and conditions on
// these.
#include <algorithm>
#include <ranges>
#include <utility>

#include "graph/graph.hpp"
#include "ir/formatting.hpp"

namespace shapejit::graph {
namespace {

class SizeValues {
 public:
  explicit SizeValues(std::span<const std::string> names) : names_(names) {}

  // Inputs come in their order, which is that in which their sizes were named.
  void take_from(const Input& input, const Declaration& declared, const ops::Layout& given) {
    const auto refuse = [&](const std::string& detail) {
      throw Error(
          fmt::format("input '{}' is {}; it must be {}{}", input.name, given, declared.text(), detail));
    };
    if (given.dtype != declared.dtype || given.shape.size() != declared.shape.size()) refuse("");
    for (std::size_t dim = 0; dim < given.shape.size(); ++dim) {
      const ops::Size& extent = declared.shape[dim];
      if (values_.size() < names_.size() && extent.text() == names_[values_.size()])
        values_.push_back(given.shape[dim]);
      if (extent.evaluate(values_) != given.shape[dim]) refuse(values_in(extent, ", and "));
    }
  }

  void require(const ops::Size& condition) const {
    if (condition.evaluate(values_) != 0) return;
    throw Error(fmt::format("the function needs {}{}", condition.text(), values_in(condition, ", but ")));
  }

  void substitute_in(ops::Argument& argument) const {
    if (const auto* size = std::get_if<ops::Size>(&argument)) {
      argument = Scalar(size->evaluate(values_));
    } else if (const auto* sizes = std::get_if<ops::SizeList>(&argument)) {
      ops::IntList list;
      for (const ops::Size& each : *sizes) list.push_back(each.evaluate(values_));
      argument = std::move(list);
    }
  }

 private:
  // "batch is 2 and length is 7" after the prefix, or nothing for a constant.
  std::string values_in(const ops::Size& size, std::string_view prefix) const {
    std::string text;
    for (const int place : size.places())
      text += fmt::format("{}{} is {}", text.empty() ? prefix : " and ", names_[place], values_[place]);
    return text;
  }

  std::span<const std::string> names_;
  std::vector<std::int64_t> values_;
};

}  // namespace

std::string Declaration::text() const { return fmt::format("{}{}", dtype, ops::to_string(shape)); }

std::string Input::text() const {
  if (declared) return name + ": " + declared->text();
  return is_scalar ? name + ": Scalar" : name;
}

bool Graph::has_declarations() const {
  return std::ranges::any_of(inputs_, [](const Input& input) { return input.declared.has_value(); });
}

Graph Graph::for_inputs(std::span<const ops::Layout> layouts) const {
  SizeValues sizes(size_names_);
  Graph graph;
  for (std::size_t i = 0; const Input& input : inputs_) {
    if (input.declared) sizes.take_from(input, *input.declared, layouts[i]);
    graph.inputs_.push_back({input.name, input.is_scalar});
    ++i;
  }
  for (const ops::Size& condition : conditions_) sizes.require(condition);
  graph.nodes_ = nodes_;
  for (Node& node : graph.nodes_) {
    for (ops::Argument& argument : node.arguments) sizes.substitute_in(argument);
  }
  graph.outputs_ = outputs_;
  graph.matmul_scales_ = matmul_scales_;
  graph.dialect_ = dialect_;
  return graph;
}

ops::Size GraphBuilder::size_named(std::string_view name) {
  std::vector<std::string>& names = graph_.size_names_;
  auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    if (names.size() == kMaxSizes) throw Error(fmt::format("a function has at most {} sizes", kMaxSizes));
    require_free_name(name);
    found = names.emplace(found, name);
  }
  return ops::Size::named(*found, static_cast<int>(found - names.begin()));
}

void GraphBuilder::require(const ops::Argument& condition) {
  const auto* constant = std::get_if<Scalar>(&condition);
  if (constant != nullptr && constant->to<bool>()) return;
  const auto* size = std::get_if<ops::Size>(&condition);
  if (size == nullptr) {
    throw Error(fmt::format("assert takes a condition on sizes that can hold, but this is {}",
                            ops::to_string(condition)));
  }
  if (graph_.conditions_.size() == kMaxConditions)
    throw Error(fmt::format("a function has at most {} asserts", kMaxConditions));
  if (std::ranges::count(graph_.conditions_, *size) == 0) graph_.conditions_.push_back(*size);
}

}  // namespace shapejit::graph
