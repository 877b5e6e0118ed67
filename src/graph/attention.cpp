#include "graph/attention.hpp"

#include <algorithm>
#include <utility>

#include "graph/fusion.hpp"
#include "graph/lowering.hpp"
#include "ops/attention.hpp"
#include "ops/operator.hpp"
#include "ops/pointwise.hpp"

namespace shapejit::graph {
namespace {

using ops::AttentionCall;

Source argument_source(const Inference& inference, const ops::Call& call, std::size_t i,
                       const ops::AxisMap& axes) {
  return inference.source(std::get<ops::Ref>(call[i]).node, axes);
}

AttentionParts parts_of_operator(const Inference& inference, int node) {
  const ops::Call call = inference.call(node);
  const AttentionCall facts = ops::infer_attention(call);
  AttentionParts parts{node, facts.keys, facts.depth};
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (std::holds_alternative<ops::Ref>(call[i]))
      parts.operands.push_back(
          argument_source(inference, call, i, i < facts.axes.size() ? facts.axes[i] : ops::AxisMap()));
  }
  return parts;
}

// Follows a softmax's operand back through pointwise operators, to one product and to what is in memory.
class ScoreSearch {
 public:
  ScoreSearch(const Inference& inference, const Fusion& fusion, AttentionParts& parts)
      : inference_(inference), fusion_(fusion), parts_(parts) {}

  // Whether the scores can be computed where they are needed.
  bool run(const Source& scores) {
    visit(scores);
    return parts_.depth > 0 && visited_ <= kMostTerms;
  }

 private:
  static constexpr int kMostTerms = 1024;  // bounds the search's time and depth

  int visit(const Source& source) {
    const auto known = std::ranges::find(parts_.terms, source, &ScoreTerm::source);
    if (known != parts_.terms.end()) return static_cast<int>(known - parts_.terms.begin());
    const ops::Operator* op = inference_.node(source.node).op;
    ScoreTerm term{source, ++visited_ > kMostTerms || op == nullptr ||
                               (op->pointwise() == nullptr && !take_product(source))};
    if (term.is_loaded) {
      parts_.operands.push_back(source);
    } else {
      const ops::Call call = inference_.call(source.node);
      for (std::size_t i = 0; i < call.size(); ++i) {
        term.arguments[i] = kAbsent;
        if (!fusion_.is_read(source.node, i)) continue;
        const ops::AxisMap axes = ops::operand_axes(*op, call, i, inference_.shape(source.node).size());
        term.arguments[i] = visit(argument_source(inference_, call, i, axes.then(source.axes, call.rank(i))));
      }
    }
    parts_.terms.push_back(term);
    return static_cast<int>(parts_.terms.size()) - 1;
  }

  // Takes the first matmul of the scores' type in which just one factor, the key, runs along the keys.
  bool take_product(const Source& source) {
    if (parts_.depth > 0 || !fusion_.has_sum(source.node) ||
        ops::is_attention(*inference_.node(source.node).op))
      return false;
    const ops::Contraction& product = inference_.contraction(source.node);
    const ops::Call call = inference_.call(source.node);
    if (product.sum_rank != 1 || ir::compute_type(call.dtype(product.factors[0])) !=
                                     ir::compute_type(inference_.layout(parts_.softmax).dtype))
      return false;
    std::array<Source, 2> factors;
    std::array<bool, 2> is_key{};
    for (std::size_t side = 0; side < 2; ++side) {
      const std::size_t rank = call.rank(product.factors[side]);
      ops::AxisMap axes = product.factor_axes[side].then(source.axes, rank);
      for (std::size_t dim = 0; dim < rank; ++dim) {
        if (product.factor_axes[side][dim] == ops::AxisMap::kFirstSum)
          axes.set(dim, AttentionCall::kDepthAxis);
        is_key[side] |= axes[dim] == AttentionCall::kKeyAxis;
      }
      factors[side] = argument_source(inference_, call, product.factors[side], axes);
    }
    if (is_key[0] == is_key[1]) return false;
    parts_.operands[Attention::kKey] = factors[is_key[0] ? 0 : 1];
    parts_.operands[Attention::kQuery] = factors[is_key[0] ? 1 : 0];
    parts_.depth = product.sum_extents[0];
    return true;
  }

  const Inference& inference_;
  const Fusion& fusion_;
  AttentionParts& parts_;
  int visited_ = 0;
};

// Models cast their weights to the dtype of the values, which is often the one that they have.
Source under_idle_casts(const Inference& inference, Source source) {
  for (;;) {
    const ops::Operator* op = inference.node(source.node).op;
    if (op == nullptr || op->schema.name != "to") return source;
    const ops::Call call = inference.call(source.node);
    if (call.dtype(0) != inference.layout(source.node).dtype || ops::is_half(call.dtype(0))) return source;
    source = argument_source(inference, call, 0, source.axes);
  }
}

bool is_softmax_over_keys(const Inference& inference, const Source& weights) {
  const ops::Operator* op = inference.node(weights.node).op;
  const auto rank = static_cast<std::int64_t>(inference.shape(weights.node).size());
  if (op == nullptr || rank == 0 || op->schema.name != "softmax") return false;
  return weights.axes[(inference.call(weights.node).integer(1) + rank) % rank] == AttentionCall::kKeyAxis;
}

ir::Value lower_terms(ir::Builder& b, const Inference& inference, const Fusion& fusion,
                      const AttentionParts& parts, const Access* input, const ops::TypedValue& sum) {
  std::vector<ops::TypedValue> values;
  for (const ScoreTerm& term : parts.terms) {
    const int node = term.source.node;
    if (term.is_loaded) {
      values.push_back(ops::typed(b.input(input++->dtype), inference.layout(node).dtype));
      continue;
    }
    std::array<ops::TypedValue, ops::kMaxParameters> arguments;
    for (std::size_t i = 0; i < inference.node(node).arguments.size(); ++i) {
      if (term.arguments[i] != kAbsent) arguments[i] = values[term.arguments[i]];
    }
    values.push_back(lower_node(b, inference, fusion, node, arguments, sum));
  }
  const DType dtype = inference.layout(parts.softmax).dtype;
  return values.back().dtype == dtype ? values.back().value : ops::cast(values.back(), dtype).value;
}

ir::Value lower_operator(ir::Builder& b, const ops::Call& call, const Access* input, ir::Value sum) {
  const auto value_of = [&](std::size_t i) -> std::optional<ops::TypedValue> {
    if (!call.has(i)) return std::nullopt;
    if (const Scalar* number = call.number(i)) return ops::constant(b, *number);
    return ops::typed(b.input(input++->dtype), call.dtype(i));
  };
  const auto mask = value_of(AttentionCall::kMask);
  return ops::lower_score(call, sum, value_of(AttentionCall::kScale), mask);
}

}  // namespace

std::optional<AttentionParts> find_attention(const Inference& inference, const Fusion& fusion, int node) {
  if (ops::is_attention(*inference.node(node).op)) return parts_of_operator(inference, node);
  const ops::Contraction& product = inference.contraction(node);
  const ops::Call call = inference.call(node);
  const auto factor = [&](std::size_t side) {
    return argument_source(inference, call, product.factors[side], product.factor_axes[side]);
  };
  for (std::size_t side = 0; side < 2 && product.sum_rank == 1; ++side) {
    const Source weights = under_idle_casts(inference, factor(side));
    // Weights that something else needs too are computed again for that, so that it alters no bit here.
    if (!is_softmax_over_keys(inference, weights)) continue;
    AttentionParts parts{.node = node,
                         .keys = product.sum_extents[0],
                         .operands = {{}, {}, factor(1 - side)},
                         .softmax = weights.node};
    if (ScoreSearch(inference, fusion, parts)
            .run(argument_source(inference, inference.call(weights.node), 0, weights.axes)))
      return parts;
  }
  return std::nullopt;
}

Attention bind_attention(const Inference& inference, const Fusion& fusion, const AttentionParts& parts,
                         const ops::AxisMap& axes,
                         const std::function<Access(const Source&, Reader)>& access_to,
                         std::vector<Access>& reads, ir::Features features) {
  Attention attention;
  for (Source source : parts.operands) {
    source.axes = source.axes.then(axes, inference.shape(source.node).size());
    const bool is_factor = reads.size() < Attention::kScoreInputs;
    reads.push_back(access_to(source, is_factor ? Reader::kProduct : Reader::kProgram));
  }
  ir::Builder b(features);
  const DType real = ir::storage_type(ir::compute_type(reads[Attention::kValue].dtype));
  const ops::TypedValue sum = ops::typed(b.input(real), real);
  if (parts.softmax != kAbsent) {
    b.output(lower_terms(b, inference, fusion, parts, reads.data() + Attention::kScoreInputs, sum), real);
  } else {
    const ops::Call call = inference.call(parts.node);
    b.output(lower_operator(b, call, reads.data() + Attention::kScoreInputs, sum.value), real);
    const AttentionCall facts = ops::infer_attention(call);
    attention.masked_rows_are_zero = true;
    if (facts.causal) attention.causal_axis = axes[facts.shape.size() - 2];
    if (facts.heads_per_key > 1 || facts.heads_per_value > 1)
      attention.head_axis = axes[facts.shape.size() - 3];
    attention.heads_per_key = facts.heads_per_key;
    attention.heads_per_value = facts.heads_per_value;
  }
  attention.score = b.finish();
  return attention;
}

}  // namespace shapejit::graph
