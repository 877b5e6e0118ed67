#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "ir/builder.hpp"
#include "ops/call.hpp"
#include "ops/cast.hpp"
#include "ops/matmul.hpp"
#include "ops/operator.hpp"
#include "ops/shapes.hpp"

namespace shapejit::ops {

// One use of scaled_dot_product_attention.
struct AttentionCall {
  // Positions among the arguments.
  enum Position : std::uint8_t { kQuery, kKey, kValue, kMask, kDropout, kIsCausal, kScale, kEnableGqa };

  static constexpr int kKeyAxis = IndexMap::kFirstSum;
  static constexpr int kDepthAxis = IndexMap::kFirstSum + 1;

  Dims shape;             // of the result
  std::int64_t keys = 0;  // that some query sees
  std::int64_t depth = 0;
  bool causal = false;
  std::array<IndexMap, kMask + 1> maps;  // from each tensor's dimensions to the result's, and to those two
  std::int64_t heads_per_key = 1;
  std::int64_t heads_per_value = 1;
};

inline bool is_attention(const Operator& op) {
  return op.matmul() != nullptr && op.matmul()->form == MatmulRow::Form::kAttention;
}

// Throws Error.
AttentionCall infer_attention(const Call& call);

// A score, from the sum of a query times a key.
ir::Value lower_score(const Call& call, ir::Value sum, const std::optional<TypedValue>& scale,
                      const std::optional<TypedValue>& mask);

}  // namespace shapejit::ops
