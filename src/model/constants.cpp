#include "model/constants.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "ops/attention.hpp"

namespace shapejit::model {
namespace {

// A result may outgrow its operands up to this many elements, as a table of biases for pairs of positions
// does.
constexpr std::int64_t kMostGrownElements = 1 << 20;
// Loading works on at most so many elements for each one in the file, whatever its function says.
constexpr std::int64_t kFoldedPerWeight = 4;
// So many terms of a product's sums take about as long as one element of other work.
constexpr double kTermsPerElement = 64;
constexpr std::int64_t kFoldedAnyway = 16 * kMostGrownElements;

// What a node's value follows from. One that has several operands takes the last of theirs.
enum class Origin : std::uint8_t { kNumbers, kWeights, kCall };

bool is_transposition(const graph::Node& node) { return node.op != nullptr && node.op->schema.name == "mT"; }

class ConstantFinder {
 public:
  ConstantFinder(const graph::Graph& graph, const graph::TypedGraph& typed, std::span<const InputKind> inputs)
      : graph_(graph), typed_(typed), inputs_(inputs) {}

  Constants find(bool folds) {
    origins_.clear();
    budget_ = kFoldedAnyway;
    for (int id = 0; id < typed_.size(); ++id) {
      if (typed_.is_input(id)) {
        origins_.push_back(inputs_[id] == InputKind::kWeight ? Origin::kWeights : Origin::kCall);
        if (inputs_[id] == InputKind::kWeight) budget_ += kFoldedPerWeight * typed_.elements(id);
      } else {
        origins_.push_back(folds ? origin_of_operator(id) : Origin::kCall);
      }
    }
    Constants constants = divide();
    choose_keepings(constants);
    constants.batches = batches_of(constants.kept);
    return constants;
  }

 private:
  Origin origin_of_operator(int id) {
    Origin origin = Origin::kNumbers;
    std::int64_t read = 0;
    for (const ops::Argument& argument : graph_.nodes()[id].arguments) {
      if (ops::has_sizes(argument)) return Origin::kCall;
      for (const ops::Ref operand : graph::refs_in(argument)) {
        origin = std::max(origin, origins_[operand.node]);
        if (origin == Origin::kCall) return origin;
        read += typed_.elements(operand.node);
      }
    }
    if (is_transposition(graph_.nodes()[id])) return origin;
    const bool is_view = typed_.op(id).view() != nullptr;
    if (typed_.elements(id) > (is_view ? read : std::max(read, kMostGrownElements))) return Origin::kCall;
    const double work = is_view ? static_cast<double>(typed_.elements(id)) : work_of(id, read);
    if (work > static_cast<double>(budget_)) return Origin::kCall;
    budget_ -= static_cast<std::int64_t>(work);
    return origin;
  }

  // In elements. It is endless where only the operator's own plan would tell.
  double work_of(int id, std::int64_t read) const {
    const ops::Operator& op = typed_.op(id);
    const bool has_hidden_sums = ops::is_attention(op) || (op.composite() != nullptr && op.kind == "Matmul");
    if (has_hidden_sums || typed_[id].as<graph::work::Update>() != nullptr) return HUGE_VAL;
    auto terms = static_cast<double>(typed_.elements(id));
    if (const auto* const matmul = typed_[id].as<graph::work::Matmul>()) {
      for (const std::int64_t extent : matmul->parts.sum_extents) terms *= static_cast<double>(extent);
    }
    return std::max(static_cast<double>(std::max(read, typed_.elements(id))), terms / kTermsPerElement);
  }

  // A transposition stays, since it costs nothing: a tied weight then needs no second copy.
  bool can_be_kept(int id) const {
    if (typed_.is_input(id)) return inputs_[id] != InputKind::kFree;
    return origins_[id] == Origin::kWeights && !is_transposition(graph_.nodes()[id]);
  }

  Constants divide() const {
    Constants constants{.is_run = std::vector<bool>(typed_.size())};
    std::vector<bool> is_needed(typed_.size());
    for (const ops::Ref output : graph_.outputs()) is_needed[output.node] = true;
    for (int id = typed_.size(); id-- > 0;) {
      if (!is_needed[id]) continue;
      if (can_be_kept(id)) {
        constants.kept.push_back({id});
        continue;
      }
      constants.is_run[id] = !typed_.is_input(id);
      for (const ops::Argument& argument : graph_.nodes()[id].arguments) {
        for (const ops::Ref operand : graph::refs_in(argument)) is_needed[operand.node] = true;
      }
    }
    std::ranges::reverse(constants.kept);
    return constants;
  }

  std::vector<std::vector<std::size_t>> batches_of(std::span<const Constants::Kept> kept) const {
    std::vector<int> leaders(typed_.size());
    std::iota(leaders.begin(), leaders.end(), 0);
    const auto leader_of = [&](int id) {
      while (leaders[id] != id) id = leaders[id] = leaders[leaders[id]];
      return id;
    };
    for (int id = 0; id < typed_.size(); ++id) {
      if (origins_[id] == Origin::kCall) continue;
      for (const ops::Argument& argument : graph_.nodes()[id].arguments) {
        for (const ops::Ref operand : graph::refs_in(argument)) leaders[leader_of(operand.node)] = id;
      }
    }
    std::map<int, std::vector<std::size_t>> by_leader;
    for (std::size_t i = 0; i < kept.size(); ++i) by_leader[leader_of(kept[i].node)].push_back(i);
    std::vector<std::vector<std::size_t>> batches;
    for (auto& [leader, batch] : by_leader) batches.push_back(std::move(batch));
    std::ranges::sort(batches, std::greater(),
                      [&](const auto& batch) { return typed_.elements(kept[batch[0]].node); });
    return batches;
  }

  // The form in which an operator reads one of its arguments fastest. Nothing if any will do.
  std::optional<Keeping> wish_of(int id, std::size_t argument, bool is_transposed) const {
    if (typed_.op(id).schema.name == "embedding" && argument == 0) return std::nullopt;
    const auto* const matmul = typed_[id].as<graph::work::Matmul>();
    if (matmul == nullptr) return AsItIs();
    const ops::Contraction& parts = matmul->parts;
    const auto side = std::ranges::find(parts.factors, argument) - parts.factors.begin();
    using enum ops::MatmulRow::Form;
    const ops::MatmulRow::Form form = typed_.op(id).matmul()->form;
    if (form == kConvolution && side == 1 && !is_transposed) return AsFilters{parts.groups};
    const std::size_t rank = typed_.call(id).rank(argument);
    if ((form != kPlain && form != kLinear) || side == 2 || rank < 2) return AsItIs();
    const bool sums_last = parts.factor_maps[side][rank - 1] >= ops::IndexMap::kFirstSum;
    return AsFactor{sums_last != is_transposed ? -1 : -2};
  }

  // A value is packed only if all its readers agree, since any other would unpack it in every call.
  void choose_keepings(Constants& constants) const {
    struct Shown {
      int node;
      bool is_transposed;
    };
    std::vector<Shown> shown;
    std::vector<std::optional<Keeping>> wishes(typed_.size());
    for (int id = 0; id < typed_.size(); ++id) {
      const graph::Node& node = graph_.nodes()[id];
      shown.push_back({id, false});
      if (!constants.is_run[id]) continue;
      if (is_transposition(node)) {
        const Shown under = shown[std::get<ops::Ref>(node.arguments[0]).node];
        shown.back() = {under.node, !under.is_transposed};
        continue;
      }
      for (std::size_t i = 0; i < node.arguments.size(); ++i) {
        for (const ops::Ref operand : graph::refs_in(node.arguments[i])) {
          const auto [value, is_transposed] = shown[operand.node];
          const std::optional<Keeping> wish = wish_of(id, i, is_transposed);
          if (wish) wishes[value] = wishes[value].value_or(*wish) == *wish ? *wish : AsItIs();
        }
      }
    }
    for (auto& [node, keeping] : constants.kept) {
      if (origins_[node] == Origin::kWeights) keeping = wishes[node].value_or(AsItIs());
    }
  }

  const graph::Graph& graph_;
  const graph::TypedGraph& typed_;
  std::span<const InputKind> inputs_;
  std::vector<Origin> origins_;
  std::int64_t budget_ = 0;  // of elements that may yet be folded
};

}  // namespace

Constants find_constants(const graph::Graph& graph, const graph::TypedGraph& typed,
                         std::span<const InputKind> inputs) {
  ConstantFinder finder(graph, typed, inputs);
  Constants constants = finder.find(true);
  const auto free_inputs = static_cast<std::size_t>(std::ranges::count(inputs, InputKind::kFree));
  return free_inputs + constants.kept.size() <= graph::kMaxInputs ? std::move(constants) : finder.find(false);
}

}  // namespace shapejit::model
