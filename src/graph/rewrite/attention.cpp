// Makes attention one product, whose factors are the queries, the keys, the values and what the scores read.
// It comes as scaled_dot_product_attention, or written out as softmax(f(q @ k), -1) @ v.
#include "ops/attention.hpp"

#include <algorithm>
#include <utility>

#include "graph/fusion/work.hpp"
#include "graph/rewrite/rewrite.hpp"
#include "ops/promotion.hpp"

namespace shapejit::graph {
namespace {

using ops::AttentionCall;

// Given that `outer` reads `inner`, maps `inner` to the axes of whatever reads `outer`.
Operand behind(const Operand& outer, const Operand& inner) {
  return {inner.node, 0, inner.map.then(outer.map)};
}

// Attention would read such a factor from a dequantized copy, and would not quantize the other one.
bool has_quantized_factor(const TypedGraph& graph, const work::Matmul& matmul, const Request& request) {
  return std::ranges::any_of(request.packed, [&](const PackedInput& packed) {
    const auto is_it = [&](const Operand& factor) { return graph[factor.node].owner == packed.input; };
    return packed.format.is_quantized() && std::ranges::any_of(matmul.factors, is_it);
  });
}

// Follows a softmax's operand back through pointwise operators, to one product and to what is in memory, and
// lowers what it passes. Its maps lead to the attention's dimensions, and to the keys and the depth.
class ScoreSearch {
 public:
  ScoreSearch(const TypedGraph& graph, DType sum_dtype, const Request& request)
      : graph_(graph),
        request_(request),
        work_(graph, request.features),
        builder_(request.features),
        sum_(ops::typed(builder_.input(sum_dtype), sum_dtype)) {}

  // Turns the matmul into attention, if the scores can be computed where they are needed.
  bool fuse(const Operand& softmax, const Operand& values, double scores, work::Matmul& matmul) {
    scores_ = scores;
    const DType dtype = graph_.layout(softmax.node).dtype;
    const ops::TypedValue score = lower_scores(behind(softmax, graph_[softmax.node].operands[0]));
    const double repeated = repeated_products_ + kSoftmaxMultiplications * repeated_part(softmax.node);
    if (depth_ == 0 || visited_ > kMostTerms || repeated > kStoredScoreMultiplications) return false;
    matmul.parts.sum_extents.push_back(depth_);
    factors_[Attention::kValue] = values;
    matmul.attention = {
        .score = finish(score.dtype == dtype ? score.value : ops::cast(score, dtype).value, matmul)};
    return true;
  }

  ir::Builder& builder() { return builder_; }
  ir::Value sum() const { return sum_.value; }

  // A mask or a scale of the attention operator. One that is made from numbers takes no memory.
  ops::TypedValue read(const Operand& term) {
    const TypedNode& node = graph_[term.node];
    const bool is_cheap = node.is_made_from_numbers && node.as<work::Pointwise>() != nullptr &&
                          graph_.elements(term.node) > 1 &&
                          work_.of(term.node).instructions <= kMostRepeatedInstructions;
    return is_cheap ? lower_scores(term) : load(term);
  }

  // Gives the program of a score, and the matmul all that the program reads.
  ir::Program finish(ir::Value score, work::Matmul& matmul) {
    builder_.output(score, sum_.dtype);
    matmul.factors = std::move(factors_);
    return builder_.finish();
  }

 private:
  static constexpr int kMostTerms = 1024;  // bounds the search's time

  // For each score, in multiply-adds that take as long: its softmax, and its trips through temporaries.
  static constexpr double kSoftmaxMultiplications = 32;
  static constexpr double kStoredScoreMultiplications = 24;
  static constexpr double kMostRepeatedInstructions = 8;

  // Of the scores, the part for which broadcasting would have a node computed again.
  double repeated_part(int node) const { return 1 - static_cast<double>(graph_.elements(node)) / scores_; }

  // Such as the logarithm of a bias that all heads share.
  bool is_dear_broadcast(int node) {
    return scores_ > 0 && repeated_part(node) > 0 && graph_.elements(node) > 1 && work_.of(node).sums == 0 &&
           work_.of(node).instructions > kMostRepeatedInstructions;
  }

  // A term that waits for the values of its operands.
  struct Step {
    Operand term;
    ops::SmallVector<ops::TypedValue, 2> operands;
  };

  // Depth first, without recursion, since the calling thread may have little stack.
  ops::TypedValue lower_scores(const Operand& scores) {
    std::optional<ops::TypedValue> value = enter(scores);
    while (!path_.empty()) {
      auto& [term, values] = path_.back();
      if (value) values.push_back(*value);
      if (const auto& operands = graph_[term.node].operands; values.size() < operands.size()) {
        value = enter(behind(term, operands[values.size()]));
      } else {
        value = terms_.emplace_back(term, graph_.lower(builder_, term.node, values, sum_)).second;
        path_.pop_back();
      }
    }
    return terms_.back().second;
  }

  // Gives the value of a term that is known or loaded. Any other becomes the next step of the path.
  std::optional<ops::TypedValue> enter(const Operand& term) {
    for (const auto& [known, value] : terms_) {
      if (known == term) return value;
    }
    const bool is_pointwise = graph_[term.node].as<work::Pointwise>() != nullptr;
    if (++visited_ > kMostTerms || (is_pointwise ? is_dear_broadcast(term.node) : !take_product(term)))
      return load(term);
    path_.push_back({term});
    return std::nullopt;
  }

  ops::TypedValue load(const Operand& term) {
    factors_.push_back(term);
    const ir::Value loaded = builder_.input(graph_.loaded_dtype(term.node));
    return terms_.emplace_back(term, ops::typed(loaded, graph_.layout(term.node).dtype)).second;
  }

  // Takes the first plain matmul of the scores' type in which just one factor, the key, runs along the keys.
  bool take_product(Operand term) {
    const work::Matmul* product = graph_[term.node].product();
    if (depth_ > 0 || product == nullptr || product->parts.channel_dim ||
        ops::is_attention(graph_.op(term.node)))
      return false;
    if (product->parts.sum_extents.size() != 1 || product->parts.sum_dtype() != sum_.dtype) return false;
    if (has_quantized_factor(graph_, *product, request_)) return false;
    term.map.add(ops::IndexMap::kFirstSum, AttentionCall::kDepthAxis);
    const auto is_key = [&](std::size_t side) {
      const ops::IndexMap map = product->parts.factor_maps[side].then(term.map);
      return std::ranges::count(map.terms(), AttentionCall::kKeyAxis, &ops::IndexMap::Term::axis) > 0;
    };
    if (is_key(0) == is_key(1)) return false;
    factors_[Attention::kKey] = behind(term, product->factors[is_key(0) ? 0 : 1]);
    factors_[Attention::kQuery] = behind(term, product->factors[is_key(0) ? 1 : 0]);
    depth_ = product->parts.sum_extents[0];
    repeated_products_ = static_cast<double>(depth_) * repeated_part(term.node);
    return true;
  }

  const TypedGraph& graph_;
  const Request& request_;
  WorkEstimates work_;
  ir::Builder builder_;
  ops::TypedValue sum_;
  ops::SmallVector<Operand, 2> factors_{Attention::kScoreInputs};
  std::vector<std::pair<Operand, ops::TypedValue>> terms_;
  std::vector<Step> path_;
  double scores_ = 0;             // that attention would compute
  double repeated_products_ = 0;  // multiply-adds for each score
  std::int64_t depth_ = 0;
  int visited_ = 0;
};

void expand_attention_operator(const TypedGraph& graph, int id, work::Matmul& matmul,
                               const Request& request) {
  const ops::Call call = graph.call(id);
  const AttentionCall facts = ops::infer_attention(call);
  matmul.parts.sum_extents.push_back(facts.depth);

  ScoreSearch search(graph, matmul.parts.sum_dtype(), request);
  const auto value_of = [&](std::size_t i, const ops::IndexMap& map) -> std::optional<ops::TypedValue> {
    if (!call.has(i)) return std::nullopt;
    if (const Scalar* number = call.number(i)) return ops::constant(search.builder(), *number);
    return search.read(graph.operand(id, i, map));
  };
  const auto mask = value_of(AttentionCall::kMask, facts.maps[AttentionCall::kMask]);
  ir::Program score =
      search.finish(ops::lower_score(call, search.sum(), value_of(AttentionCall::kScale, {}), mask), matmul);
  for (const std::size_t i : {AttentionCall::kQuery, AttentionCall::kKey, AttentionCall::kValue})
    matmul.factors[i] = graph.operand(id, i, facts.maps[i]);

  const auto rank = static_cast<int>(facts.shape.size());
  matmul.attention = {.score = std::move(score),
                      .causal_axis = facts.causal ? rank - 2 : -1,
                      .masked_rows_are_zero = true,
                      .head_axis = facts.heads_per_key > 1 || facts.heads_per_value > 1 ? rank - 3 : -1,
                      .heads_per_key = facts.heads_per_key,
                      .heads_per_value = facts.heads_per_value};
}

// Skips casts that change nothing. Models often cast a softmax to the dtype that it already has.
Operand under_idle_casts(const TypedGraph& graph, Operand weights) {
  while (graph.operator_name(weights.node) == "to") {
    const DType from = graph.call(weights.node).dtype(0);
    if (from != graph.layout(weights.node).dtype || ops::is_half(from) ||
        graph[weights.node].operands.empty())
      break;
    weights = behind(weights, graph[weights.node].operands[0]);
  }
  return weights;
}

bool is_softmax_over_keys(const TypedGraph& graph, const Operand& weights) {
  if (graph.operator_name(weights.node) != "softmax" || graph[weights.node].folding() == nullptr)
    return false;
  const ops::Call call = graph.call(weights.node);
  const std::size_t dim = call.dimension(1, call.integer(1), call.rank(0));
  return weights.map[dim] == AttentionCall::kKeyAxis;
}

// The length of a row of the result, along which only the values move. `side` is that of the softmax.
std::int64_t width_of_values(const TypedGraph& graph, int id, std::size_t side) {
  const ops::Contraction& parts = graph[id].product()->parts;
  if (graph.op(id).matmul()->form == ops::MatmulRow::Form::kIndexed) {
    std::int64_t width = 1;
    for (const ops::IndexMap::Term& term : parts.factor_maps[1 - side].terms()) {
      if (std::ranges::count(parts.factor_maps[side].terms(), term.axis, &ops::IndexMap::Term::axis) == 0)
        width = std::max(width, graph.shape(id)[term.axis]);
    }
    return width;
  }
  if (graph.call(id).rank(parts.factors[1 - side]) < 2) return 1;
  return graph.shape(id).end()[side == 0 || graph.call(id).rank(parts.factors[side]) < 2 ? -1 : -2];
}

// Attention computes a row of scores for each row of its result.
double count_scores(const TypedGraph& graph, int id, std::size_t side) {
  const std::int64_t width = std::max<std::int64_t>(width_of_values(graph, id, side), 1);
  return static_cast<double>(graph.elements(id)) / static_cast<double>(width) *
         static_cast<double>(graph[id].product()->parts.sum_extents[0]);
}

// Any other reader of the softmax computes it again, so that adding one changes no bit of this result.
void find_written_attention(const TypedGraph& graph, int id, work::Matmul& matmul, const Request& request) {
  if (matmul.parts.channel_dim || has_quantized_factor(graph, matmul, request)) return;
  for (std::size_t side = 0; side < 2 && matmul.parts.sum_extents.size() == 1; ++side) {
    const Operand weights = under_idle_casts(graph, matmul.factors[side]);
    if (!is_softmax_over_keys(graph, weights)) continue;
    if (ScoreSearch(graph, matmul.parts.sum_dtype(), request)
            .fuse(weights, matmul.factors[1 - side], count_scores(graph, id, side), matmul))
      return;
  }
}

}  // namespace

// From the last node to the first, so that a search meets only matmuls that are still as they were written.
void find_attention(TypedGraph& graph, const Request& request) {
  for (int id = graph.size() - 1; id >= 0; --id) {
    if (graph[id].product() == nullptr) continue;
    auto& matmul = std::get<work::Matmul>(graph[id].work);
    if (ops::is_attention(graph.op(id))) {
      expand_attention_operator(graph, id, matmul, request);
    } else {
      find_written_attention(graph, id, matmul, request);
    }
  }
}

}  // namespace shapejit::graph
