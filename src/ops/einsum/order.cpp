// Chooses which tensors to multiply first. The order rests on the sizes alone, so every machine sums alike.
#include "ops/einsum/order.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

namespace shapejit::ops::einsum {
namespace {

// The full search takes 3^n steps, which for this many is about a millisecond.
constexpr std::size_t kMostSearchedFully = 10;
// Multiplications that take as long as moving an element to or from a cache.
constexpr double kMultiplicationsPerElement = 8;

// The tensors that are still to be multiplied, and the steps so far.
class Remaining {
 public:
  Remaining(const Network& network, std::span<const IndexSet> operands)
      : sets_(operands.begin(), operands.end()), open_(operands.size()), result_(set_of(network.result)) {
    std::iota(open_.begin(), open_.end(), 0);
    count_indices();
  }

  const std::vector<std::size_t>& open() const { return open_; }
  IndexSet indices_of(std::size_t tensor) const { return sets_[tensor]; }

  IndexSet kept_by(std::size_t left, std::size_t right) const {
    return ((sets_[left] ^ sets_[right]) & in_two_) | (sets_[left] & sets_[right] & in_three_);
  }

  std::size_t join(std::size_t left, std::size_t right) {
    steps.push_back({std::min(left, right), std::max(left, right), kept_by(left, right)});
    std::erase_if(open_, [&](std::size_t tensor) { return tensor == left || tensor == right; });
    open_.push_back(sets_.size());
    sets_.push_back(steps.back().kept);
    count_indices();
    return open_.back();
  }

  std::vector<Step> steps;

 private:
  void count_indices() {
    IndexSet in_one = result_;
    in_two_ = in_three_ = {};
    for (const std::size_t tensor : open_) {
      in_three_ |= in_two_ & sets_[tensor];
      in_two_ |= in_one & sets_[tensor];
      in_one |= sets_[tensor];
    }
  }

  std::vector<IndexSet> sets_;
  std::vector<std::size_t> open_;
  IndexSet result_;
  // The indices that at least so many have, among the open tensors and the result.
  IndexSet in_two_;
  IndexSet in_three_;
};

// Joins the pair that frees the most memory. Outer products come last, unless they add no index.
void join_greedily(const Network& network, Remaining& remaining) {
  const std::vector<std::size_t>& open = remaining.open();
  std::tuple best_rank(true, std::numeric_limits<double>::infinity(), 0.0);
  std::pair best(open[0], open[1]);
  for (std::size_t i = 0; i < open.size(); ++i) {
    const IndexSet a = remaining.indices_of(open[i]);
    for (std::size_t j = i + 1; j < open.size(); ++j) {
      const IndexSet b = remaining.indices_of(open[j]);
      const bool is_outer = (a & b).none() && a.any() && b.any();
      if (is_outer && !std::get<bool>(best_rank)) continue;
      const double growth =
          network.volume(remaining.kept_by(open[i], open[j])) - network.volume(a) - network.volume(b);
      const std::tuple rank(is_outer, growth, network.volume(a | b));
      if (rank >= best_rank) continue;
      best_rank = rank;
      best = {open[i], open[j]};
    }
  }
  remaining.join(best.first, best.second);
}

// Finds the cheapest way to multiply each subset of the open tensors, from those of its two parts.
class FullSearch {
 public:
  FullSearch(const Network& network, Remaining& remaining)
      : network_(network),
        remaining_(remaining),
        tensors_(remaining.open()),
        subsets_(1U << tensors_.size()) {}

  void run() {
    const unsigned all = subsets_.size() - 1;
    std::vector<IndexSet> inside(subsets_.size());
    for (unsigned subset = 1; subset <= all; ++subset)
      inside[subset] =
          inside[subset & (subset - 1)] | remaining_.indices_of(tensors_[std::countr_zero(subset)]);
    const IndexSet result = set_of(network_.result);
    for (unsigned subset = 1; subset <= all; ++subset) {
      Subset& entry = subsets_[subset];
      entry.kept = inside[subset] & (inside[all ^ subset] | result);
      entry.traffic = kMultiplicationsPerElement * network_.volume(entry.kept);
      if (!std::has_single_bit(subset)) split(subset);
    }
    join(all);
  }

 private:
  struct Subset {
    IndexSet kept;
    double traffic = 0;  // of writing or reading its product once
    double cost = 0;
    unsigned part = 0;  // one of the two that make it
  };

  // Of equal costs it keeps the first, which multiplies from left to right.
  void split(unsigned subset) {
    Subset& entry = subsets_[subset];
    const unsigned others = subset ^ std::bit_floor(subset);
    for (unsigned part = others; part != 0; part = (part - 1) & others) {
      const Subset& a = subsets_[part];
      const Subset& b = subsets_[subset ^ part];
      double cost = a.cost + b.cost + a.traffic + b.traffic + entry.traffic;
      if (entry.part != 0 && cost >= entry.cost) continue;
      cost += network_.volume(a.kept | b.kept);
      if (entry.part != 0 && cost >= entry.cost) continue;
      entry.cost = cost;
      entry.part = part;
    }
  }

  std::size_t join(unsigned subset) {  // NOLINT(misc-no-recursion): at most kMostSearchedFully deep
    if (std::has_single_bit(subset)) return tensors_[std::countr_zero(subset)];
    const std::size_t left = join(subsets_[subset].part);
    return remaining_.join(left, join(subset ^ subsets_[subset].part));
  }

  const Network& network_;
  Remaining& remaining_;
  std::vector<std::size_t> tensors_;
  std::vector<Subset> subsets_;  // by a bit for each of the tensors
};

}  // namespace

std::vector<Step> cheapest_steps(const Network& network, std::span<const IndexSet> operands) {
  Remaining remaining(network, operands);
  while (remaining.open().size() > kMostSearchedFully) join_greedily(network, remaining);
  FullSearch(network, remaining).run();
  return std::move(remaining.steps);
}

std::vector<Step> steps_along(const IntList& path, const Network& network,
                              std::span<const IndexSet> operands) {
  Remaining remaining(network, operands);
  for (std::size_t i = 0; i < path.size(); i += 2)
    remaining.join(remaining.open()[path[i]], remaining.open()[path[i + 1]]);
  return std::move(remaining.steps);
}

}  // namespace shapejit::ops::einsum
