#include "runtime/definition.hpp"

#include <shapejit/error.hpp>

#include <utility>

#include "ir/formatting.hpp"
#include "ir/hash.hpp"
#include "runtime/cache/weak_table.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/options.hpp"
#include "text/parser.hpp"
#include "text/printer.hpp"

namespace shapejit::runtime {
namespace {

constexpr std::size_t kMaxTitleLength = 120;

std::string counted(std::size_t number, const std::string& noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

}  // namespace

Definition::Definition(graph::Graph graph)
    : input_count_(graph.inputs().size()),
      output_count_(graph.outputs().size()),
      graph_(std::move(graph)),
      text_(text::print(graph_)) {
  std::size_t bytes =
      sizeof(Definition) + text_.size() + graph_.inputs().size_bytes() + graph_.nodes().size_bytes();
  for (const graph::Node& node : graph_.nodes()) bytes += node.arguments.capacity() * sizeof(ops::Argument);
  cost_.bytes = static_cast<std::int64_t>(bytes);
}

std::shared_ptr<const Definition> Definition::intern(graph::Graph graph) {
  static constinit WeakTable<Definition> table;
  std::unique_ptr<const Definition> definition(new Definition(std::move(graph)));
  const std::uint64_t hash = hash_text(definition->text()) & hash_mask();
  return table.insert(hash, std::move(definition));
}

std::shared_ptr<const Definition> Definition::parse(std::string_view text) {
  const DefaultFloatMode float_mode;
  return intern(text::parse(text));
}

std::shared_ptr<const Definition> Definition::in_dialect(ops::Dialect dialect) const {
  return dialect == graph_.dialect() ? shared_from_this() : intern(graph_.in_dialect(dialect));
}

std::string Definition::title() const {
  // Cutting at a space or a bracket leaves every character of a name whole.
  return text_.size() <= kMaxTitleLength ? text_
                                         : text_.substr(0, text_.find_last_of(" (", kMaxTitleLength)) + "...";
}

std::string Definition::operand_name(std::size_t operand) const {
  if (operand < input_count_) return "input '" + graph_.inputs()[operand].name + "'";
  return fmt::format("output {}", operand - input_count_);
}

void Definition::refuse(std::string_view reason) const { throw Error(title() + ": " + std::string(reason)); }

void Definition::refuse(std::size_t operand, std::string_view reason) const {
  refuse(operand_name(operand) + " " + std::string(reason));
}

void Definition::refuse_counts(std::size_t inputs, std::size_t outputs) const {
  if (inputs != input_count_) refuse(fmt::format("takes {}, not {}", counted(input_count_, "input"), inputs));
  refuse(fmt::format("has {}, not {}", counted(output_count_, "output"), outputs));
}

}  // namespace shapejit::runtime
