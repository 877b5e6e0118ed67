#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "graph/inference.hpp"
#include "graph/stage.hpp"

namespace shapejit::graph {

class Fusion;

// Who reads a value from memory. A product takes an f16 or bf16 rounded. A program takes it as it was
// computed, so that no bit depends on where a stage ends.
enum class Reader : std::uint8_t { kProgram, kProduct };

// A value on the way from the product of queries and keys to a score.
struct ScoreTerm {
  Source source;
  bool is_loaded = false;                            // as the next of the score's inputs
  std::array<int, ops::kMaxParameters> arguments{};  // else the term behind each one that is read, or -1
};

// How a node computes attention. Axes are the node's own, and those of ops::AttentionCall.
struct AttentionParts {
  int node = 0;
  std::int64_t keys = 0;
  std::int64_t depth = 0;
  std::vector<Source> operands;  // all are read from memory, in the order of Attention::Role

  // Only of attention that is written out.
  int softmax = -1;
  std::vector<ScoreTerm> terms;  // each after its arguments; the last is the softmax's operand
};

// The parts of scaled_dot_product_attention, or of a matmul of the form softmax(f(q @ k), -1) @ v.
std::optional<AttentionParts> find_attention(const Inference& inference, const Fusion& fusion, int node);

// `axes` takes the node's dimensions to the stage's, and `access_to` tells how the stage walks an operand.
Attention bind_attention(const Inference& inference, const Fusion& fusion, const AttentionParts& parts,
                         const ops::AxisMap& axes,
                         const std::function<Access(const Source&, Reader)>& access_to,
                         std::vector<Access>& reads, ir::Features features);

}  // namespace shapejit::graph
