#include "text/subscript.hpp"

#include <shapejit/error.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <ranges>

namespace shapejit::text {
namespace {

bool is_none(const ops::Argument& part) { return std::holds_alternative<ops::None>(part); }

bool is_ellipsis(const Subscript& subscript) { return subscript.empty(); }

bool takes_a_dimension(const Subscript& subscript) { return subscript.size() > 1 || !is_none(subscript[0]); }

void check_subscript(const Subscript& subscript) {
  if (subscript.size() > 3) throw Error("a slice has at most two colons, as in x[start:end:step]");
  for (const ops::Argument& part : subscript) {
    const auto* number = std::get_if<Scalar>(&part);
    if (is_none(part) || (number != nullptr && number->dtype() == DType::kI64)) continue;
    throw Error("an index is a constant integer, a slice of them, None or ..., but this one has " +
                ops::to_string(part));
  }
}

// Applies a subscript to dimension `dim`, and moves that on: up from the first, or if it is negative, down
// from the last.
ops::Ref apply_subscript(graph::GraphBuilder& builder, const ops::Argument& self, const Subscript& subscript,
                         std::int64_t& dim) {
  const bool selects = subscript.size() == 1 && !is_none(subscript[0]);
  std::vector<ops::Argument> arguments{self, Scalar(dim)};
  if (!selects) dim += dim < 0 ? -1 : 1;
  if (!takes_a_dimension(subscript)) return builder.apply("unsqueeze", arguments);
  arguments.insert(arguments.end(), subscript.begin(), subscript.end());
  if (is_none(arguments.back())) arguments.pop_back();  // a step has a default, but takes no None
  return builder.apply(selects ? "select" : "slice", arguments);
}

}  // namespace

ops::Argument apply_subscripts(graph::GraphBuilder& builder, ops::Argument self,
                               std::span<const Subscript> subscripts) {
  if (!ops::is_tensor(self)) throw Error("only a tensor can be indexed, not " + ops::to_string(self));
  if (subscripts.empty()) throw Error("an index is missing between '[' and ']'");
  if (std::ranges::count_if(subscripts, is_ellipsis) > 1) throw Error("an index can hold only one ...");
  std::ranges::for_each(subscripts, check_subscript);

  const auto ellipsis = std::ranges::find_if(subscripts, is_ellipsis);
  const std::span leading(subscripts.begin(), ellipsis);
  const std::span trailing(ellipsis == subscripts.end() ? ellipsis : ellipsis + 1, subscripts.end());
  const std::int64_t from_first = std::ranges::count_if(leading, takes_a_dimension);
  const std::int64_t from_last = std::ranges::count_if(trailing, takes_a_dimension);
  if (!leading.empty() && from_last > 0) {
    // The rank is not known yet. This slice takes everything, and is there to refuse a rank so low that
    // subscripts before and after the ... would name the same dimension.
    self = builder.apply("slice", std::array<ops::Argument, 2>{self, Scalar(from_first + from_last - 1)});
  }
  for (std::int64_t dim = 0; const Subscript& each : leading)
    self = apply_subscript(builder, self, each, dim);
  for (std::int64_t dim = -1; const Subscript& each : trailing | std::views::reverse)
    self = apply_subscript(builder, self, each, dim);
  return self;
}

}  // namespace shapejit::text
