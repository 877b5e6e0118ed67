#pragma once

#include <array>
#include <bitset>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "ops/argument.hpp"
#include "ops/schema.hpp"

namespace shapejit::ops {

struct PointwiseRow;
struct ViewRow;
struct MatmulRow;
struct ReductionRow;
struct JoinRow;
struct IndexingRow;
struct CompositeRow;
struct PositionsRow;

inline constexpr std::string_view kReductions = "Reductions and rows";

// The sections of the operator table, and of its reference page.
inline constexpr std::array<std::string_view, 13> kKinds{"Arithmetic",
                                                         "Rounding",
                                                         "Comparisons and logic",
                                                         "Selection",
                                                         "Elementary functions",
                                                         "Activations",
                                                         "Matmul",
                                                         "Convolution and pooling",
                                                         kReductions,
                                                         "Views",
                                                         "Slicing and joining",
                                                         "Sources",
                                                         "Indexing"};

// One overload of the operator table.
struct Operator {
  using Row = std::variant<const PointwiseRow*, const ViewRow*, const MatmulRow*, const ReductionRow*,
                           const JoinRow*, const IndexingRow*, const CompositeRow*, const PositionsRow*>;

  Schema schema;
  std::string_view kind;
  std::string_view summary;  // one sentence or two about its row, for people
  Row row;                   // what it shares with the other overloads
  // The parameters that some overload in the row takes as a Tensor. A number there counts in promotion,
  // as `other` does in add(x, 1.5), while `alpha` never does.
  std::bitset<kMaxParameters> operands;

  // Each gives the row if it is of that kind, and otherwise null.
  const PointwiseRow* pointwise() const { return row_if<PointwiseRow>(); }
  const ViewRow* view() const { return row_if<ViewRow>(); }
  const MatmulRow* matmul() const { return row_if<MatmulRow>(); }
  const ReductionRow* reduction() const { return row_if<ReductionRow>(); }
  const JoinRow* join() const { return row_if<JoinRow>(); }
  const IndexingRow* indexing() const { return row_if<IndexingRow>(); }
  const CompositeRow* composite() const { return row_if<CompositeRow>(); }
  const PositionsRow* positions() const { return row_if<PositionsRow>(); }

 private:
  template <class Kind>
  const Kind* row_if() const {
    const auto* found = std::get_if<const Kind*>(&row);
    return found != nullptr ? *found : nullptr;
  }
};

// Every overload, sorted by name, and within a name in the order in which they are tried.
std::span<const Operator> all_operators();
// Empty for an unknown name.
std::span<const Operator> overloads_of(std::string_view name);

struct Binding {
  const Operator* op;
  std::vector<Argument> arguments;  // one for each parameter
};

// Chooses an overload as Python would call it, and fills in its defaults. Where none takes a number as a
// Scalar, a pointwise operator takes it in place of a Tensor. Throws Error.
Binding bind(std::string_view name, std::span<const Argument> positional,
             std::span<const KeywordArgument> keywords);

}  // namespace shapejit::ops
