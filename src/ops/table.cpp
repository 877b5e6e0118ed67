#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ir/lasting.hpp"
#include "ops/operator.hpp"
#include "ops/rows/rows.hpp"
#include "ops/subscript.hpp"

namespace shapejit::ops {
namespace {

template <typename Row>
void add_rows(std::vector<Operator>& table, std::string_view kind, std::span<const Row> rows) {
  for (const Row& row : rows) {
    const std::size_t first = table.size();
    std::bitset<kMaxParameters> operands;
    for (std::string_view lines = row.schemas; !lines.empty();) {
      Schema schema = parse_schema(take_until(lines, "\n"));
      for (std::size_t i = 0; i < schema.parameters.size(); ++i)
        if (schema.parameters[i].type == ParameterType::kTensor) operands.set(i);
      if constexpr (requires { row.literals; }) {
        if (const auto i = schema.find(row.literals.parameter))
          schema.parameters[*i].literal_rule = &row.literals;
      }
      table.push_back({.schema = std::move(schema), .kind = kind, .summary = row.summary, .row = &row});
    }
    for (Operator& op : std::span(table).subspan(first)) op.operands = operands;
  }
}

void add_section(std::vector<Operator>& table, std::string_view kind, auto... rows) {
  (add_rows(table, kind, rows), ...);
}

// The overloads of a name keep their order.
std::vector<Operator> sorted_by_name(std::vector<Operator> table) {
  std::vector<Operator*> order;
  for (Operator& op : table) order.push_back(&op);
  std::ranges::sort(order, {}, [](Operator* op) { return std::pair(op->schema.name, op); });
  std::vector<Operator> sorted;
  sorted.reserve(table.size());
  for (Operator* op : order) sorted.push_back(std::move(*op));
  return sorted;
}

std::vector<Operator> build_table() {
  const auto [arithmetic, rounding, logic, selection, elementary, activations, matmul, windows, reductions,
              views, slicing, sources, indexing] = kKinds;
  std::vector<Operator> table;
  add_section(table, arithmetic, arithmetic_rows());
  add_section(table, rounding, rounding_rows());
  add_section(table, logic, logic_rows());
  add_section(table, selection, selection_rows());
  add_section(table, elementary, elementary_rows());
  add_section(table, activations, activation_rows());
  add_section(table, matmul, einsum_rows(), matmul_rows());
  add_section(table, windows, adaptive_pool_rows(), batch_norm_rows(), window_rows());
  add_section(table, reductions, scan_rows(), extreme_rows(), group_norm_rows(), nansum_rows(),
              reduction_rows());
  add_section(table, views, view_rows());
  add_section(table, slicing, slicing_rows(), join_rows(), padding_rows(), rearranging_rows());
  add_section(table, sources, source_rows());
  add_section(table, indexing, indexing_rows());
  return sorted_by_name(std::move(table));
}

using Index = std::unordered_map<std::string_view, std::span<const Operator>>;

Index index_by_name(std::span<const Operator> sorted) {
  Index index(sorted.size());
  for (const Operator& op : sorted) {
    std::span<const Operator>& overloads = index[op.schema.name];
    overloads = {overloads.empty() ? &op : overloads.data(), overloads.size() + 1};
  }
  for (const Operator& op : subscript_operators()) index[op.schema.name] = {&op, 1};
  return index;
}

}  // namespace

std::span<const Operator> all_operators() {
  return lasting([] { return build_table(); });
}

std::span<const Operator> overloads_of(std::string_view name) {
  const Index& index = lasting([] { return index_by_name(all_operators()); });
  const auto found = index.find(name);
  return found == index.end() ? std::span<const Operator>() : found->second;
}

}  // namespace shapejit::ops
