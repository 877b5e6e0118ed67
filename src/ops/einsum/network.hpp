#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "ops/call.hpp"

namespace shapejit::ops::einsum {

// Indices are numbered: a to z, A to Z, and then the dimensions that "..." stands for.
inline constexpr std::size_t kLetters = 52;
inline constexpr std::size_t kIndices = kLetters + kMaxRank;
// The search for an order takes time in the cube of this.
inline constexpr std::size_t kMostOperands = 128;

using Indices = Dims;  // one for each dimension of a tensor
using IndexSet = std::bitset<kIndices>;

IndexSet set_of(const Indices& indices);
// Those that are in the set, in their order.
Indices among(const Indices& indices, IndexSet set);
std::string spelling_of(const Indices& indices);

// A sum of products: of all operands, over every index that the result lacks.
struct Network {
  struct Operand {
    const Layout* layout;  // a dimension of extent 1 broadcasts
    Indices indices;
  };

  std::vector<Operand> operands;
  Indices result;
  std::array<std::int64_t, kIndices> extents{};
  std::vector<std::size_t> long_indices;  // those whose extent is not 1

  // Gives the indices their extents. Throws Error where operands disagree.
  void measure(const Call& call);

  // The indices along which an operand's elements differ.
  IndexSet moving(std::size_t operand) const;
  // Those of them that no other operand and not the result has, so that it can sum them by itself.
  IndexSet lone(std::size_t operand) const;
  Dims shape_of(const Indices& indices) const;
  // The product of the extents, which may be beyond any integer.
  double volume(IndexSet set) const;
};

// Each throws Error.
Network parse_equation(const Call& call);
Network pair_dimensions(const Call& call);  // of tensordot

}  // namespace shapejit::ops::einsum
