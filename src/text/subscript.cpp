#include "text/subscript.hpp"

#include <shapejit/error.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <ranges>
#include <string>

#include "ops/subscript.hpp"

namespace shapejit::text {
namespace {

bool is_none(const ops::Argument& part) { return std::holds_alternative<ops::None>(part); }

bool is_ellipsis(const Subscript& subscript) { return subscript.empty(); }

bool takes_a_dimension(const Subscript& subscript) { return subscript.size() > 1 || !is_none(subscript[0]); }

bool is_tensor(const Subscript& subscript) { return subscript.size() == 1 && ops::is_tensor(subscript[0]); }

bool is_integer(const Subscript& subscript) {
  return subscript.size() == 1 && ops::is_integer_argument(subscript[0]);
}

void check_subscript(const Subscript& subscript) {
  if (is_tensor(subscript)) return;
  if (subscript.size() > 3) throw Error("a slice has at most two colons, as in x[start:end:step]");
  for (const ops::Argument& part : subscript) {
    if (is_none(part) || ops::is_integer_argument(part)) continue;
    throw Error("an index is a constant integer, a slice of them, a tensor, None or ..., but this one has " +
                ops::to_string(part));
  }
}

// Applies a subscript to dimension `dim`, and moves that on: up from the first, or if it is negative, down
// from the last.
ops::Argument apply_subscript(graph::GraphBuilder& builder, const ops::Argument& self,
                              const Subscript& subscript, std::int64_t& dim) {
  const bool selects = is_integer(subscript);
  std::vector<ops::Argument> arguments{self, Scalar(dim)};
  if (!selects) dim += dim < 0 ? -1 : 1;
  if (is_tensor(subscript)) return self;
  if (!takes_a_dimension(subscript)) return builder.apply("unsqueeze", arguments);
  arguments.insert(arguments.end(), subscript.begin(), subscript.end());
  if (is_none(arguments.back())) arguments.pop_back();  // a step has a default, but takes no None
  return builder.apply(selects ? "select" : "slice", arguments);
}

char pattern_of(const Subscript& subscript) {
  if (is_tensor(subscript)) return ops::pattern::kTensor;
  if (is_integer(subscript)) return ops::pattern::kInteger;
  return is_ellipsis(subscript) ? ops::pattern::kEllipsis : ops::pattern::kWhole;
}

// The first three arguments of `subscript` and `subscript_put`.
std::vector<ops::Argument> with_pattern(const ops::Argument& part, std::span<const Subscript> subscripts) {
  ops::RefList tensors;
  std::string pattern;
  for (const Subscript& each : subscripts) {
    if (is_tensor(each)) tensors.push_back(std::get<ops::Ref>(each[0]));
    pattern += pattern_of(each);
  }
  return {part, std::move(tensors), std::move(pattern)};
}

// Where the tensors and integers stand together before any ellipsis, neither the rank nor the dialect
// matters.
ops::Ref apply_tensors(graph::GraphBuilder& builder, const ops::Argument& part,
                       std::span<const Subscript> subscripts) {
  const auto is_index = [](const Subscript& each) { return is_tensor(each) || is_integer(each); };
  const auto first = std::ranges::find_if(subscripts, is_index);
  const auto end = std::find_if_not(first, subscripts.end(), is_index);
  if (std::any_of(subscripts.begin(), first, is_ellipsis) || std::any_of(end, subscripts.end(), is_index))
    return builder.apply("subscript", with_pattern(part, subscripts));
  ops::OptionalRefList indices;
  for (const Subscript& each : std::span(subscripts.begin(), end)) {
    if (!is_integer(each))
      indices.push_back(is_tensor(each) ? std::optional(std::get<ops::Ref>(each[0])) : std::nullopt);
  }
  return builder.apply("index", std::array<ops::Argument, 2>{part, std::move(indices)});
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
  return std::ranges::any_of(subscripts, is_tensor) ? apply_tensors(builder, self, subscripts) : self;
}

ops::Ref put_at_subscripts(graph::GraphBuilder& builder, ops::Ref part, std::span<const Subscript> subscripts,
                           ops::Ref values) {
  std::vector<ops::Argument> arguments = with_pattern(part, subscripts);
  arguments.emplace_back(values);
  return builder.apply("subscript_put", arguments);
}

}  // namespace shapejit::text
