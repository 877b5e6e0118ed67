#include "ops/subscript.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <string>

#include "ir/lasting.hpp"
#include "ops/composite.hpp"
#include "ops/indexing.hpp"
#include "ops/shapes.hpp"

namespace shapejit::ops {
namespace {

// With a character for each dimension that the ellipsis stands for. NumPy lets an empty one part its
// neighbours.
std::string spelled_out_pattern(const Call& call) {
  std::string items = std::get<std::string>(call[2]);
  const auto count = [&](char item) { return static_cast<std::size_t>(std::ranges::count(items, item)); };
  const std::size_t named = count(pattern::kTensor) + count(pattern::kWhole);
  if (count(pattern::kTensor) != std::get<RefList>(call[1]).size() || count(pattern::kEllipsis) > 1 ||
      named + count(pattern::kInteger) + count(pattern::kEllipsis) != items.size())
    call.refuse({2}, "it must have a t for each tensor, and apart from those only :, 0 and one .");
  if (named > call.rank(0)) call.refuse({0}, "that is too few dimensions for {} indices", named);
  if (const std::size_t place = items.find(pattern::kEllipsis); place != std::string::npos)
    items.insert(place, call.rank(0) - named, pattern::kWhole);
  return items;
}

OptionalRefList indices_of(std::string_view items, const Argument& tensors) {
  OptionalRefList indices;
  for (auto tensor = std::get<RefList>(tensors).begin(); const char item : items) {
    if (item == pattern::kTensor) indices.push_back(*tensor++);
    if (item == pattern::kWhole) indices.push_back(std::nullopt);
  }
  return indices;
}

// PyTorch takes out integers first, and counts a tensor of rank 0 as one.
std::string without_integers(const Call& call, std::string_view items) {
  std::string kept;
  for (auto tensor = std::get<RefList>(call[1]).begin(); const char item : items) {
    if (item == pattern::kWhole || (item == pattern::kTensor && !call.layout_of(*tensor++).shape.empty()))
      kept += item;
  }
  return kept;
}

// The indices' shape stands where they do if they are neighbours, and otherwise comes first.
std::ptrdiff_t dimensions_before_indices(std::string_view items) {
  const std::string indices{pattern::kTensor, pattern::kInteger};
  const std::size_t first = items.find_first_of(indices);
  const bool are_parted =
      items.find_first_of(indices, items.find_first_not_of(indices, first)) != std::string::npos;
  return are_parted ? 0 : std::ranges::count(items.substr(0, first), pattern::kWhole);
}

// The result, and for each of its dimensions, which one of `index`'s it is.
struct Picked {
  Layout layout;
  IntList order;
};

Picked picked_by(const Call& call) {
  const std::string items = spelled_out_pattern(call);
  const Operator& index = overloads_of("index").front();
  const OptionalRefList indices = indices_of(items, call[1]);
  const std::array<Argument, 2> arguments{call[0], indices};
  Layout unordered;
  infer_indexing(*index.indexing(), call.of_part(index.schema, arguments), unordered);

  std::string dimensions = items;
  std::erase_if(dimensions,
                [](char item) { return item == pattern::kInteger || item == pattern::kEllipsis; });
  const bool is_pytorch = call.dialect().library == Dialect::Library::kPyTorch;
  const std::ptrdiff_t from = dimensions_before_indices(dimensions);
  const std::ptrdiff_t to = dimensions_before_indices(is_pytorch ? without_integers(call, items) : items);
  const std::ptrdiff_t count =
      std::ssize(unordered.shape) - std::ssize(call.shape(0)) + std::ssize(indices.tensors);

  Picked picked{unordered, IntList(unordered.shape.size())};
  std::iota(picked.order.begin(), picked.order.end(), 0);
  const auto first = picked.order.begin();
  std::rotate(first + std::min(from, to), first + (to < from ? from : from + count),
              first + std::max(from, to) + count);
  for (std::size_t dim = 0; dim < picked.order.size(); ++dim) {
    picked.layout.shape[dim] = unordered.shape[picked.order[dim]];
    picked.layout.strides[dim] = unordered.strides[picked.order[dim]];
  }
  return picked;
}

Ref expand_subscript(const Call& call, const Layout& /*result*/, const Composer& composer) {
  const Ref unordered =
      composer.apply("index", {composer[0], indices_of(spelled_out_pattern(call), composer[1])});
  const IntList order = picked_by(call).order;
  return std::ranges::is_sorted(order) ? unordered : composer.apply("permute", {unordered, order});
}

Layout infer_subscript_put(const Call& call) {
  const Dims shape = picked_by(call).layout.shape;
  call.require_same_dtype(0, 3);
  if (!broadcasts_to(call.shape(3), shape))
    call.refuse({0, 3}, "values must broadcast to {}, the shape of what the indices pick", shape);
  return layout_in_order_of(call.layout(0), call.shape(0));
}

Ref expand_subscript_put(const Call& call, const Layout& /*result*/, const Composer& composer) {
  const auto [picked, order] = picked_by(call);
  Dims unordered = picked.shape;
  for (std::size_t dim = 0; dim < order.size(); ++dim) unordered[order[dim]] = picked.shape[dim];
  const Ref spread =
      composer.apply("broadcast_to", {composer[3], IntList(picked.shape.begin(), picked.shape.end())});
  return composer.apply("index_put", {composer[0], indices_of(spelled_out_pattern(call), composer[1]),
                                      composer.rearrange(spread, Dims(order), unordered)});
}

constexpr CompositeRow kSubscriptRows[] = {
    {.schemas = "subscript(Tensor self, Tensor[] indices, str pattern) -> Tensor",
     .infer = [](const Call& call) { return picked_by(call).layout; },
     .expand = expand_subscript},
    {.schemas = "subscript_put(Tensor self, Tensor[] indices, str pattern, Tensor values) -> Tensor",
     .infer = infer_subscript_put,
     .expand = expand_subscript_put},
};

}  // namespace

std::span<const Operator> subscript_operators() {
  return lasting([] {
    std::vector<Operator> operators;
    for (const CompositeRow& row : kSubscriptRows)
      operators.push_back({.schema = parse_schema(row.schemas), .row = &row});
    return operators;
  });
}

}  // namespace shapejit::ops
