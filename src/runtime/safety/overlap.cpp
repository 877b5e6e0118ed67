#include "runtime/safety/overlap.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <numeric>

#include "runtime/safety/footprint.hpp"

namespace shapejit::runtime {
namespace {

// Finds whether a sum of stride * x over some terms, each with 0 <= x <= limit, can fall in an interval.
class BoundedSum {
 public:
  struct Term {
    std::int64_t stride;
    std::int64_t limit;
    std::int64_t reach;    // the largest sum of this term and the later ones
    std::int64_t divisor;  // what divides every such sum
  };

  // Keeps the terms in falling order of stride, with equal strides as one term.
  void add(std::int64_t stride, std::int64_t limit) {
    if (stride == 0 || limit == 0) return;
    Term* const end = terms_.data() + size_;
    Term* const place =
        std::find_if(terms_.data(), end, [&](const Term& term) { return term.stride <= stride; });
    if (place != end && place->stride == stride) {
      place->limit += limit;
      return;
    }
    std::copy_backward(place, end, end + 1);
    *place = {stride, limit, 0, 0};
    ++size_;
  }

  void add_dimensions(const ops::Layout& layout) {
    for (std::size_t i = 0; i < layout.shape.size(); ++i) {
      if (layout.shape[i] > 1) add(std::abs(layout.strides[i]) * size_of(layout.dtype), layout.shape[i] - 1);
    }
  }

  Overlap can_reach(std::int64_t low, std::int64_t high, std::int64_t max_steps) {
    terms_[size_] = {};
    for (std::size_t i = size_; i-- > 0;) {
      terms_[i].reach = terms_[i + 1].reach + (terms_[i].stride * terms_[i].limit);
      terms_[i].divisor = std::gcd(terms_[i + 1].divisor, terms_[i].stride);
    }
    if (high < 0 || low > terms_[0].reach) return Overlap::kNo;
    // Large strides stay on a lattice, from which the small ones may be unable to get to the interval.
    // This settles different columns of a matrix without a visit to each row.
    std::int64_t lattice = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      lattice = std::gcd(lattice, terms_[i].stride);
      if (!holds_multiple(low - terms_[i + 1].reach, high, lattice)) return Overlap::kNo;
    }
    steps_left_ = max_steps;
    return search(0, low, high);
  }

 private:
  static bool holds_multiple(std::int64_t low, std::int64_t high, std::int64_t of) {
    return high - (high % of) >= low;
  }

  // The interval meets [0, terms_[level].reach].
  Overlap search(std::size_t level, std::int64_t low, std::int64_t high) {
    if (level == size_) return Overlap::kYes;
    const Term& term = terms_[level];
    if (!holds_multiple(low, high, term.divisor)) return Overlap::kNo;
    const std::int64_t rest = terms_[level + 1].reach;
    for (std::int64_t x = std::min(term.limit, high / term.stride); x >= 0 && (x * term.stride) + rest >= low;
         --x) {
      if (--steps_left_ < 0) return Overlap::kUnknown;
      const Overlap found = search(level + 1, low - (x * term.stride), high - (x * term.stride));
      if (found != Overlap::kNo) return found;
    }
    return Overlap::kNo;
  }

  std::array<Term, (2 * kMaxRank) + 1> terms_;  // set up to size_
  std::size_t size_ = 0;
  std::int64_t steps_left_ = 0;
};

}  // namespace

// Two indices that meet first differ in some dimension, by 1 or more; in each later one they differ by
// anything from -limit to limit. Taking the largest strides first settles every nested layout with no search.
Overlap overlaps_itself(const ops::Layout& layout, std::int64_t max_steps) {
  if (span_of(layout).empty()) return Overlap::kNo;
  Dims order;
  for (std::size_t i = 0; i < layout.shape.size(); ++i) {
    if (layout.shape[i] == 1) continue;
    if (layout.strides[i] == 0) return Overlap::kYes;
    order.push_back(static_cast<std::int64_t>(i));
  }
  const auto stride_of = [&](std::int64_t dim) {
    return std::abs(layout.strides[static_cast<std::size_t>(dim)]);
  };
  std::ranges::sort(order, {}, stride_of);

  BoundedSum smaller;
  std::int64_t smaller_reach = 0;
  for (const std::int64_t dim : order) {
    const std::int64_t stride = stride_of(dim);
    const std::int64_t limit = layout.shape[static_cast<std::size_t>(dim)] - 1;
    if (stride <= smaller_reach) {
      BoundedSum sum = smaller;
      sum.add(stride, limit - 1);
      const Overlap found = sum.can_reach(smaller_reach - stride, smaller_reach - stride, max_steps);
      if (found != Overlap::kNo) return found;
    }
    smaller.add(stride, 2 * limit);
    smaller_reach += stride * limit;
  }
  return Overlap::kNo;
}

// Counts up from a's lowest element and down from b's highest, so that every stride is positive.
Overlap overlap(const ops::Layout& a, const ops::Layout& b, std::int64_t distance, std::int64_t max_steps) {
  const Span span_a = span_of(a);
  const Span span_b = span_of(b);
  if (span_a.empty() || span_b.empty()) return Overlap::kNo;
  if (distance >= span_a.end - span_b.begin || distance <= span_a.begin - span_b.end) return Overlap::kNo;
  BoundedSum sum;
  sum.add_dimensions(a);
  sum.add_dimensions(b);
  const std::int64_t apart = distance + (span_b.end - size_of(b.dtype)) - span_a.begin;
  return sum.can_reach(apart - (size_of(a.dtype) - 1), apart + (size_of(b.dtype) - 1), max_steps);
}

}  // namespace shapejit::runtime
