#include "ops/attention.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

namespace shapejit::ops {
namespace {

using enum AttentionCall::Position;

// Dimensions count from the end: the last is 1.
std::int64_t from_end(const Call& call, std::size_t i, std::size_t dim) {
  return call.shape(i)[call.rank(i) - dim];
}

bool is_set(const Call& call, std::size_t i) { return call.number(i)->to<bool>(); }

void check_attention(const Call& call) {
  const Scalar* dropout = call.number(kDropout);
  if (dropout == nullptr || dropout->to<double>() != 0)
    call.refuse({kDropout}, "there is no dropout, so it must be the constant 0");
  const bool grouped = is_set(call, kEnableGqa);
  for (const std::size_t i : {kQuery, kKey, kValue}) {
    call.require_same_dtype(kQuery, i);
    if (grouped && call.rank(i) < 3) call.refuse({i}, "with enable_gqa it needs at least 3 dimensions");
    if (call.rank(i) < 2) call.refuse({i}, "it needs at least 2 dimensions");
  }
  const DType dtype = call.dtype(kQuery);
  if (!is_floating(dtype)) call.refuse({kQuery}, "it is defined for floats only");
  if (from_end(call, kQuery, 1) != from_end(call, kKey, 1))
    call.refuse({kQuery, kKey}, "their last dimensions must be equal");
  if (from_end(call, kKey, 2) != from_end(call, kValue, 2))
    call.refuse({kKey, kValue}, "their second-to-last dimensions must be equal");
  if (!call.has(kMask)) return;
  if (const DType mask = call.dtype(kMask); mask != DType::kBool && mask != DType::kF32 && mask != dtype)
    call.refuse({kQuery, kMask}, "the mask must be bool, f32 or of the query's dtype");
}

// How many query heads share each head of argument `i`, where broadcasting does not explain it.
std::int64_t heads_sharing(const Call& call, std::size_t i) {
  if (!is_set(call, kEnableGqa)) return 1;
  const std::int64_t query_heads = from_end(call, kQuery, 3);
  const std::int64_t heads = from_end(call, i, 3);
  if (heads == query_heads || heads == 1) return 1;
  if (heads == 0 || query_heads == 0 || query_heads % heads != 0)
    call.refuse({kQuery, i}, "query's heads, its third-to-last dimension, must be a multiple of {}'s",
                call.name(i));
  return query_heads / heads;
}

Dims broadcast_batches(const Call& call) {
  Dims shape;
  for (const std::size_t i : {kQuery, kKey, kValue}) {
    Dims batch(std::span(call.shape(i).data(), call.rank(i) - 2));
    if (is_set(call, kEnableGqa)) batch[batch.size() - 1] = from_end(call, kQuery, 3);
    if (!broadcast_into(shape, batch)) {
      call.refuse(
          {kQuery, kKey, kValue},
          "their batch dimensions do not broadcast; for fewer heads of keys and values, set enable_gqa");
    }
  }
  return shape;
}

// Lines a tensor up with the result from the end, and gives its last two dimensions these axes.
IndexMap map_of(const Dims& shape, std::size_t result_rank, std::size_t second_to_last, std::size_t last) {
  return IndexMap::of(shape, [&](std::size_t dim) {
    const std::size_t back = shape.size() - dim;
    if (back > 2) return result_rank - back;
    return back == 2 ? second_to_last : last;
  });
}

}  // namespace

AttentionCall infer_attention(const Call& call) {
  check_attention(call);
  AttentionCall parts{.keys = from_end(call, kKey, 2),
                      .depth = from_end(call, kKey, 1),
                      .causal = is_set(call, kIsCausal),
                      .heads_per_key = heads_sharing(call, kKey),
                      .heads_per_value = heads_sharing(call, kValue)};
  const auto [few, many] = std::minmax(parts.heads_per_key, parts.heads_per_value);
  if (many % few != 0) call.refuse({kKey, kValue}, "the heads of one must be a multiple of the other's");

  const std::int64_t queries = from_end(call, kQuery, 2);
  parts.shape = broadcast_batches(call);
  parts.shape.push_back(queries);
  Dims scores = parts.shape;
  scores.push_back(parts.keys);
  parts.shape.push_back(from_end(call, kValue, 1));
  call.require_addressable(parts.shape);
  if (parts.causal) parts.keys = std::min(parts.keys, queries);

  const std::size_t rank = parts.shape.size();
  parts.maps[kQuery] = map_of(call.shape(kQuery), rank, rank - 2, AttentionCall::kDepthAxis);
  parts.maps[kKey] = map_of(call.shape(kKey), rank, AttentionCall::kKeyAxis, AttentionCall::kDepthAxis);
  parts.maps[kValue] = map_of(call.shape(kValue), rank, AttentionCall::kKeyAxis, rank - 1);
  if (!call.has(kMask)) return parts;
  if (!broadcasts_to(call.shape(kMask), scores))
    call.refuse({kMask}, "it must broadcast to the shape of the scores, {}", scores);
  parts.maps[kMask] = map_of(call.shape(kMask), rank, rank - 2, AttentionCall::kKeyAxis);
  return parts;
}

ir::Value lower_score(const Call& call, ir::Value sum, const std::optional<TypedValue>& scale,
                      const std::optional<TypedValue>& mask) {
  ir::Builder& b = sum.builder();
  const DType real = ir::storage_type(sum.type());
  const auto depth = static_cast<double>(std::max<std::int64_t>(1, from_end(call, kKey, 1)));
  const ir::Value factor =
      scale ? promote_to(*scale, real).value : b.constant(sum.type(), 1 / std::sqrt(depth));
  if (!mask) return sum * factor;
  if (mask->dtype != DType::kBool) return b.fma(sum, factor, promote_to(*mask, real).value);
  return b.select(mask->value, sum * factor, -std::numeric_limits<double>::infinity());
}

}  // namespace shapejit::ops
