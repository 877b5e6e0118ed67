// Orders the indices of each intermediate result, so that the step that writes it and the step that reads it
// both collapse into large matrices.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "ops/einsum/order.hpp"

namespace shapejit::ops::einsum {
namespace {

// A result's first index of this extent or more stays outermost, so that the steps can run block by block.
constexpr std::int64_t kLongBatch = 256;
// A rough model of a product, which only has to rank layouts.
constexpr double kLanes = 8;
constexpr double kTileOverhead = 4;    // as a number of further rows, columns or terms of a sum
constexpr double kTransposition = 16;  // multiplications that take as long as transposing an element

Indices joined(Indices first, const Indices& second) {
  for (const std::int64_t index : second) first.push_back(index);
  return first;
}

// The extents of the loops into which some indices merge, where they are neighbours in both of two tensors.
struct Merged {
  double longest = 1;
  double innermost = 1;  // in the first tensor
};

Merged merge(const Network& network, IndexSet set, const Indices& x, const Indices& y) {
  Merged merged;
  const std::int64_t* expected = nullptr;
  for (const std::int64_t index : x) {
    const std::int64_t* const place = set[index] ? std::ranges::find(y, index) : nullptr;
    if (place == nullptr || place != expected) merged.innermost = 1;
    if (place != nullptr) merged.innermost *= static_cast<double>(network.extents[index]);
    expected = place != nullptr ? place + 1 : nullptr;
    merged.longest = std::max(merged.longest, merged.innermost);
  }
  return merged;
}

// In multiplications. Vectors run along the result's last index, and the factor that has it is the right one.
double cost_of_product(const Network& network, const Indices& a, const Indices& b, const Indices& result) {
  if (result.empty()) return 0;
  const bool b_is_right = set_of(b)[result.back()];
  const Indices& left = b_is_right ? a : b;
  const Indices& right = b_is_right ? b : a;
  const IndexSet in_left = set_of(left);
  const IndexSet in_right = set_of(right);
  const IndexSet kept = set_of(result);
  const double rows = merge(network, in_left & ~in_right, result, left).longest;
  const double columns = merge(network, in_right & ~in_left, result, right).innermost;
  const double terms = merge(network, ~kept, left, right).longest;
  const double idle_lanes = std::ceil(columns / kLanes) * kLanes / columns;
  const double overhead = 1 + (kTileOverhead / rows) + (kTileOverhead / columns) + (kTileOverhead / terms);
  const double packing = right.back() == result.back() ? 0 : kTransposition * network.volume(in_right);
  return (network.volume(in_left | in_right) * idle_lanes * overhead) + packing;
}

class Layouts {
 public:
  Layouts(const Network& network, std::span<const Step> steps, std::vector<Indices> operands)
      : network_(network), steps_(steps), first_(operands.size()), orders_(std::move(operands)) {}

  std::vector<Indices> choose() && {
    for (const Step& step : steps_) {
      const Indices& left = orders_[step.left];
      orders_.push_back(
          joined(among(left, step.kept), among(orders_[step.right], step.kept & ~set_of(left))));
    }
    orders_.back() = among(network_.result, steps_.back().kept);
    for (std::size_t tensor = first_; tensor + 1 < orders_.size(); ++tensor) improve(tensor);
    return std::move(orders_);
  }

 private:
  const Step& maker_of(std::size_t tensor) const { return steps_[tensor - first_]; }

  // The tensor that the step which reads this one gives.
  std::size_t successor_of(std::size_t tensor) const {
    const auto reads_it = [&](const Step& step) { return step.left == tensor || step.right == tensor; };
    return first_ + (std::ranges::find_if(steps_, reads_it) - steps_.begin());
  }

  double cost_of(std::size_t tensor, const Indices& order) const {
    return cost_of_product(network_, orders_[maker_of(tensor).left], orders_[maker_of(tensor).right], order);
  }

  // It looks one step ahead, since the next result's order is still open too.
  void improve(std::size_t tensor) {
    const std::size_t next = successor_of(tensor);
    double least = std::numeric_limits<double>::infinity();
    Indices best = orders_[tensor];
    for (const Indices& order : candidates_for(tensor)) {
      orders_[tensor] = order;
      const double writing = cost_of(tensor, order);
      if (writing >= least) continue;
      for (const Indices& next_order : candidates_for(next)) {
        const double cost = writing + cost_of(next, next_order);
        if (cost >= least) continue;
        least = cost;
        best = order;
      }
    }
    orders_[tensor] = best;
  }

  std::vector<Indices> candidates_for(std::size_t tensor) const {
    if (tensor + 1 == orders_.size()) return {orders_.back()};
    const Step& step = maker_of(tensor);
    const std::size_t next = successor_of(tensor);
    const Step& reader = maker_of(next);
    const Indices summed_next = among(orders_[reader.left + reader.right - tensor], step.kept & ~reader.kept);

    std::vector<Indices> candidates;
    const auto add = [&](Indices order) {
      move_batch_to_front(order);
      if (std::ranges::count(candidates, order) == 0) candidates.push_back(order);
    };
    for (const auto& [x, y] : {std::pair(step.left, step.right), std::pair(step.right, step.left)}) {
      const IndexSet shared = set_of(orders_[x]) & set_of(orders_[y]);
      const Indices batch = among(orders_[x], step.kept & shared);
      const Indices columns = among(orders_[y], step.kept & ~shared);
      for (const Indices& outer : arrangements(among(orders_[x], step.kept & ~shared), summed_next)) {
        for (const Indices& inner : arrangements(columns, summed_next))
          add(joined(joined(batch, outer), inner));
      }
      add(in_place_of_sum(orders_[x], step.kept, columns));
    }
    add(joined(among(orders_[next], step.kept), summed_next));
    return candidates;
  }

  // A group of indices as it is, and with those that the next step sums at either end.
  static std::vector<Indices> arrangements(const Indices& group, const Indices& summed_next) {
    const Indices summed = among(summed_next, set_of(group));
    const Indices others = among(group, ~set_of(summed));
    if (summed.empty()) return {group};
    return {group, joined(summed, others), joined(others, summed)};
  }

  // A factor's order, with the new indices where it had its first summed one: eijk and bj give eibk.
  static Indices in_place_of_sum(const Indices& factor, IndexSet kept, Indices added) {
    Indices order;
    for (const std::int64_t index : factor)
      order = joined(order, kept[index] ? Indices{index} : std::exchange(added, {}));
    return joined(order, added);
  }

  void move_batch_to_front(Indices& order) const {
    const Indices& result = orders_.back();
    if (result.empty() || network_.extents[result[0]] < kLongBatch) return;
    std::int64_t* const batch = std::ranges::find(order, result[0]);
    if (batch != order.end()) std::rotate(order.begin(), batch, batch + 1);
  }

  const Network& network_;
  std::span<const Step> steps_;
  std::size_t first_;  // the first step's result, among the tensors
  std::vector<Indices> orders_;
};

}  // namespace

std::vector<Indices> lay_out(const Network& network, std::span<const Step> steps,
                             std::vector<Indices> operands) {
  return steps.empty() ? operands : Layouts(network, steps, std::move(operands)).choose();
}

}  // namespace shapejit::ops::einsum
