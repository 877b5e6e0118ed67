#pragma once

#include <bitset>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/lasting.hpp"
#include "ops/call.hpp"
#include "ops/matmul.hpp"
#include "ops/operator.hpp"

namespace shapejit::ops {

// The operator of a row that is not in the table.
template <const auto& kRow>
const Operator* unlisted_operator() {
  return &lasting([] { return Operator{.schema = parse_schema(kRow.schemas), .row = &kRow, .operands = 1}; });
}

// Adds to a graph the operators that take the place of a composite one.
class Composer {
 public:
  using Add = std::function<Ref(Binding)>;
  using ArgumentSet = std::bitset<kMaxParameters>;

  // `arguments` are the composite's, and refer to the graph that `add` extends.
  Composer(Add add, std::span<const Argument> arguments, std::vector<std::string>& notes,
           ArgumentSet in_memory = {})
      : add_(std::move(add)), arguments_(arguments), notes_(&notes), in_memory_(in_memory) {}

  const Argument& operator[](std::size_t i) const { return arguments_[i]; }
  Ref tensor(std::size_t i) const { return std::get<Ref>(arguments_[i]); }
  // Whether it is an input, or a view of one.
  bool is_in_memory(std::size_t i) const { return in_memory_[i]; }

  // An operator of the table.
  Ref apply(std::string_view name, std::initializer_list<Argument> positional,
            std::initializer_list<KeywordArgument> keywords = {}) const;
  // The operator of a row that is the composite's own, with an argument for each parameter.
  template <const auto& kRow>
  Ref apply(std::initializer_list<Argument> arguments) const {
    return add_({unlisted_operator<kRow>(), arguments});
  }
  Ref reshape(Ref x, const Dims& shape) const;
  Ref filled(const Argument& number, DType dtype, const Dims& shape) const;

  // These are operators that only composites can use.

  // A view of `shape`, in which dimension d of `x` runs along dimension axes[d]. Two on one give a diagonal.
  Ref rearrange(Ref x, const Dims& axes, const Dims& shape) const;
  // The sum of a * b. Each of their dimensions runs along one of the result's, or along a summed axis, as an
  // IndexMap numbers them. Factors of another dtype than `factor_dtype` are cast.
  Ref contract(Ref a, const Dims& a_axes, Ref b, const Dims& b_axes, DType factor_dtype, DType dtype) const;
  // Unlike a cast, it rounds nothing to f16 or bf16.
  Ref convert(Ref x, DType dtype) const;
  // A tensor that holds the sum of each index times its stride, as i32 if that has room, and else as i64.
  // Kernels compute it from their loops, so it is stored nowhere.
  Ref positions(const Dims& shape, const Dims& strides) const;

  // A line for explain().
  void note(std::string text) const { notes_->push_back(std::move(text)); }

 private:
  Add add_;
  std::span<const Argument> arguments_;
  std::vector<std::string>* notes_;
  ArgumentSet in_memory_;
};

// An operator that is made of others once its shapes are known.
struct CompositeRow {
  std::string_view schemas;
  std::string_view summary;
  std::string_view dtypes;  // for people
  // Gives the result's layout, and refuses all that the parts would, so that messages name the whole.
  Layout (*infer)(const Call&);
  Ref (*expand)(const Call&, const Layout& result, const Composer&);
};

// Of the operator behind Composer::positions, which is a view of graph::Access::kPositions.
struct PositionsRow {
  std::string_view schemas;
};

Layout infer_positions(const Call& call);

// An operator that gives its operand, and that fusion always stores.
const Operator& snapshot_operator();
// Given (self, [dim], true, term): the first or the second number that log_softmax subtracts from a row.
const Operator& log_softmax_term_operator();

// Of the operator behind Composer::contract. Fills in the result's layout.
Contraction infer_indexed_product(const Call& call, Layout& result);

}  // namespace shapejit::ops
