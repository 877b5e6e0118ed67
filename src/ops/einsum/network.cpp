#include "ops/einsum/network.hpp"

#include <algorithm>

namespace shapejit::ops::einsum {

IndexSet set_of(const Indices& indices) {
  IndexSet set;
  for (const std::int64_t index : indices) set.set(index);
  return set;
}

Indices among(const Indices& indices, IndexSet set) {
  Indices found;
  for (const std::int64_t index : indices) {
    if (set[index]) found.push_back(index);
  }
  return found;
}

std::string spelling_of(const Indices& indices) {
  constexpr std::string_view kAlphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::string text;
  for (const std::size_t index : indices)
    text += index < kLetters ? std::string(1, kAlphabet[index]) : fmt::format("({})", index - kLetters);
  return text;
}

void Network::measure(const Call& call) {
  extents.fill(1);
  std::array<std::size_t, kIndices> giver{};  // the first operand in which the extent is not 1
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto& [layout, indices] = operands[i];
    for (std::size_t dim = 0; dim < indices.size(); ++dim) {
      const std::size_t index = indices[dim];
      const std::int64_t extent = layout->shape[dim];
      const std::int64_t first = layout->shape[std::ranges::find(indices, indices[dim]) - indices.begin()];
      if (extent != first) {
        call.refuse({0},
                    "index '{}' is repeated in operand {}, {}, with extents {} and {}; they must be equal",
                    spelling_of({index}), i, *layout, first, extent);
      }
      if (extent == 1 || extent == extents[index]) continue;
      if (extents[index] != 1) {
        call.refuse(
            {0}, "{} has extent {} in operand {}, {}, and {} in operand {}, {}; they must be equal, or 1",
            index < kLetters ? fmt::format("index '{}'", spelling_of({index})) : "a dimension of '...'",
            extents[index], giver[index], *operands[giver[index]].layout, extent, i, *layout);
      }
      extents[index] = extent;
      giver[index] = i;
      long_indices.push_back(index);
    }
  }
}

IndexSet Network::moving(std::size_t operand) const {
  const auto& [layout, indices] = operands[operand];
  IndexSet set;
  for (std::size_t dim = 0; dim < indices.size(); ++dim) set[indices[dim]] = layout->shape[dim] != 1;
  return set;
}

IndexSet Network::lone(std::size_t operand) const {
  IndexSet set = moving(operand) & ~set_of(result);
  for (std::size_t other = 0; other < operands.size() && set.any(); ++other) {
    if (other != operand) set &= ~moving(other);
  }
  return set;
}

Dims Network::shape_of(const Indices& indices) const {
  Dims shape;
  for (const std::int64_t index : indices) shape.push_back(extents[index]);
  return shape;
}

double Network::volume(IndexSet set) const {
  double product = 1;
  for (const std::size_t index : long_indices) {
    if (set[index]) product *= static_cast<double>(extents[index]);
  }
  return product;
}

Network pair_dimensions(const Call& call) {
  const auto& own_dims = std::get<IntList>(call[2]);
  const auto& other_dims = std::get<IntList>(call[3]);
  if (own_dims.size() != other_dims.size()) call.refuse({2, 3}, "they must be equally long");
  Indices own;
  Indices other;
  for (std::size_t dim = 0; dim < call.rank(0); ++dim) own.push_back(std::ssize(own));
  for (std::size_t dim = 0; dim < call.rank(1); ++dim) other.push_back(std::ssize(own) + std::ssize(other));

  IndexSet summed;
  const auto take = [&](std::size_t side, std::int64_t entry, const Indices& indices) {
    const std::int64_t rank = std::ssize(indices);
    if (entry < -rank || entry >= rank) call.refuse({side, 2 + side}, "it has no dimension {}", entry);
    const std::int64_t dim = entry < 0 ? entry + rank : entry;
    if (summed[indices[dim]]) call.refuse({side, 2 + side}, "dimension {} comes twice", dim);
    summed.set(indices[dim]);
    return dim;
  };
  for (std::size_t i = 0; i < own_dims.size(); ++i) {
    const std::int64_t dim = take(0, own_dims[i], own);
    const std::int64_t other_dim = take(1, other_dims[i], other);
    const std::int64_t extent = call.shape(0)[dim];
    const std::int64_t other_extent = call.shape(1)[other_dim];
    if (extent != other_extent && extent != 1 && other_extent != 1) {
      call.refuse({0, 1}, "self's dimension {} ({}) must equal other's dimension {} ({})", dim, extent,
                  other_dim, other_extent);
    }
    other[other_dim] = own[dim];
  }

  call.require_allowed_rank(own.size() + other.size() - (2 * own_dims.size()));
  Network network{.operands = {{&call.layout(0), own}, {&call.layout(1), other}},
                  .result = among(own, ~summed)};
  for (const std::int64_t index : among(other, ~summed)) network.result.push_back(index);
  network.measure(call);
  return network;
}

}  // namespace shapejit::ops::einsum
