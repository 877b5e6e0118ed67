#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "graph/graph.hpp"

namespace shapejit::text {

inline constexpr std::size_t kMaxTextBytes = std::size_t{4} << 20U;
// Open brackets and operators that still wait for an operand. They take heap, not stack.
inline constexpr std::size_t kMaxNesting = 4096;
// Of named lists of tensors, over all their uses. Each use is a copy, in the graph and in its canonical text.
inline constexpr std::size_t kMaxRepeatedEntries = 65536;

// Reads the text form, "(a, b) -> a * b". An Error gives the line and column.
graph::Graph parse(std::string_view text);

// Where in the text a node of its graph was written: the line and column, then that line. It may be empty.
std::string place_of(std::string_view text, int node);

// Reads only what follows the arrow, "a * b", over the given inputs.
graph::Graph parse_body(std::string_view text, std::span<const graph::Input> inputs);

// Reads arithmetic on a graph's sizes, "length // 2". It gives a Size, or a literal if it names none.
ops::Argument parse_size(std::string_view text, std::span<const std::string> names);

}  // namespace shapejit::text
