#include "calls/families/attention.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "calls/reference/formats.hpp"
#include "calls/reference/reference_rows.hpp"

namespace shapejit::test {
namespace {

constexpr Real kHidden = -std::numeric_limits<Real>::infinity();

// Of [batch, heads, rows, columns].
Array with_heads_repeated(const Array& array, std::int64_t times) {
  const Shape& shape = array.shape;
  const Shape strides = row_major_strides(shape);
  Array result =
      strided(array, {shape[0], shape[1], times, shape[2] * shape[3]}, {strides[0], strides[1], 0, 1});
  result.shape = {shape[0], shape[1] * times, shape[2], shape[3]};
  return result;
}

// scores * scale + mask, where a bool mask hides what is false.
Array scaled_and_masked(Array scores, Real scale, const Array& mask) {
  const auto positions = broadcast_positions(mask.shape, scores.shape);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    Real addend = mask.elements[positions[i]].value;
    if (mask.dtype == DType::kBool) addend = addend != 0 ? 0 : kHidden;
    const Real scaled = scores.elements[i].value * scale;
    const Real rounding =
        2 * float_format(compute_type(scores.dtype)).epsilon() * (std::fabs(scaled) + std::fabs(addend));
    scores.elements[i] = {scaled + addend,
                          addend == kHidden ? 0 : scores.elements[i].error * std::fabs(scale) + rounding};
  }
  return scores;
}

class AttentionCase {
 public:
  AttentionCase(Draft& draft, DType dtype, const AttentionSizes& sizes)
      : draft_(draft), dtype_(dtype), sizes_(sizes) {}

  void write_operator() {
    const bool grouped = random_.percent(40);
    const std::int64_t heads = grouped ? 4 : random_.between(1, 2);
    const Shape scores_shape{grouped ? 1 : random_.between(1, 2), heads, sizes_.queries, sizes_.keys};
    const auto shared = [&](std::int64_t columns) {
      const std::int64_t own_heads = grouped ? random_.pick({1, 2, 2, 4}) : heads;
      return input({random_.pick({scores_shape[0], std::int64_t{1}}), own_heads, sizes_.keys, columns});
    };
    std::vector arguments{input({scores_shape[0], heads, sizes_.queries, sizes_.depth}), shared(sizes_.depth),
                          shared(sizes_.columns)};
    std::string text = grouped ? "$0, $1, $2, enable_gqa=True" : "$0, $1, $2";
    const auto add_option = [&](const std::string& name, Case::Id id) {
      text += ", " + name + "=$" + std::to_string(arguments.size());
      arguments.push_back(id);
      return c_.array(id);
    };
    const Array mask =
        random_.percent(50)
            ? add_option("attn_mask",
                         mask_input(scores_shape, random_.pick({DType::kBool, DType::kF32, dtype_})))
            : filled(dtype_, {}, 0);
    const Real scale = random_.percent(40) ? add_option("scale", scale_input()).elements[0].value
                                           : 1 / std::sqrt(std::max<Real>(1, sizes_.depth));
    const auto repeated = [&](Case::Id id) {
      return with_heads_repeated(c_.array(id), heads / c_.array(id).shape[1]);
    };
    Array scores = scaled_and_masked(
        matrix_product(c_.array(arguments[0]), with_matrices_transposed(repeated(arguments[1]))), scale,
        mask);
    if (random_.percent(40)) {
      text += ", is_causal=True";
      for (std::int64_t i = 0; i < std::ssize(scores.elements); ++i) {
        if (i % sizes_.keys > i / sizes_.keys % sizes_.queries) scores.elements[i] = {kHidden};
      }
    }
    finish(c_.define("scaled_dot_product_attention(" + text + ")", arguments,
                     softmax_product(scores, repeated(arguments[2]), 0)));
  }

  void write_out() {
    const Shape scores_shape{random_.between(1, 2), random_.between(1, 2), sizes_.queries, sizes_.keys};
    const auto shared = [&](std::int64_t columns) {
      return input({random_.pick({scores_shape[1], std::int64_t{1}}), sizes_.keys, columns});
    };
    const Case::Id q = input({scores_shape[0], scores_shape[1], sizes_.queries, sizes_.depth});
    const Case::Id k = shared(sizes_.depth);
    const Case::Id v = shared(sizes_.columns);
    const Case::Id scale = scale_input();
    const Case::Id mask = mask_input(scores_shape, random_.pick({DType::kBool, dtype_}));
    const Array product = matrix_product(c_.array(q), with_matrices_transposed(c_.array(k)));
    Case::Id scores = c_.define(random_.pick({"$0 @ $1.mT", "($1 @ $0.mT).mT"}), {q, k}, product);
    if (random_.percent(30)) scores = c_.apply(operator_spelled("abs($0)"), dtype_, {scores});
    scores =
        c_.define(c_.array(mask).dtype == DType::kBool ? "where($2, $0 * $1, -inf)" : "$0 * $1 + $2",
                  {scores, scale, mask},
                  scaled_and_masked(c_.array(scores), c_.array(scale).elements[0].value, c_.array(mask)));
    finish(c_.define(
        random_.pick({"softmax($0, -1) @ $1", "softmax($0, 3) @ $1", "($1.mT @ softmax($0.mT, -2)).mT"}),
        {scores, v}, softmax_product(c_.array(scores), c_.array(v), std::numeric_limits<Real>::quiet_NaN())));
  }

 private:
  Case::Id place(const Array& array) {
    Layout layout = random_layout(random_, array.dtype, array.shape, Role::kInput);
    if (array.shape.size() >= 3 && random_.percent(20)) {
      // Rows a multiple of 1 KB apart, as in a cache of keys.
      Shape padded = array.shape;
      padded.back() = 512;
      layout = {row_major_strides(padded)};
    }
    return c_.input(array, layout);
  }

  Case::Id input(const Shape& shape) {
    return place(random_array(random_, dtype_, shape, Values::kOrdinary));
  }

  Case::Id scale_input() { return draft_.number(random_.pick({1.0 / 64, 0.125, -0.25, 4.0})); }

  // Some rows are hidden whole, and some up to a late key.
  Case::Id mask_input(const Shape& scores_shape, DType dtype) {
    Array mask =
        random_array(random_, dtype, random_broadcast_source(random_, scores_shape), Values::kOrdinary);
    const std::int64_t length = mask.shape.empty() ? 1 : mask.shape.back();
    std::int64_t first_seen = 0;
    for (std::int64_t i = 0; i < std::ssize(mask.elements); ++i) {
      if (i % length == 0)
        first_seen = std::ssize(mask.elements) > length && random_.percent(20)
                         ? random_.pick({length, length - 1})
                         : 0;
      const bool hidden = i % length < first_seen || (length > 1 && random_.percent(20));
      if (dtype == DType::kBool) {
        mask.elements[i] = {hidden ? 0.0L : 1.0L};
      } else if (hidden) {
        mask.elements[i] = {kHidden};
      }
    }
    return place(mask);
  }

  void finish(Case::Id result) {
    draft_.keep(result);
    if (!random_.percent(50)) return;
    const Case::Id addend = input(random_broadcast_source(random_, c_.array(result).shape));
    draft_.keep(c_.apply(operator_spelled("$0 + $1"), dtype_, {result, addend}));
  }

  Draft& draft_;
  Random& random_ = draft_.random;
  Case& c_ = draft_.c;
  DType dtype_;
  AttentionSizes sizes_;
};

}  // namespace

AttentionSizes random_attention_sizes(Random& random) {
  const std::int64_t depth = random.pick({1, 3, 8, 17, 32});
  const std::int64_t columns = random.percent(50) ? depth : random.pick({1, 5, 16, 35});
  if (random.percent(40))
    return {random.pick({1, 1, 2, 5, 12}), random.pick({1, 7, 16, 100, 530, 1040}), depth, columns};
  return {random.pick({13, 16, 23, 30, 48, 67, 101}), random.pick({1, 2, 30, 96, 150}), depth, columns};
}

Case random_attention(Random& random, DType dtype, const AttentionSizes& sizes) {
  Draft draft(random);
  AttentionCase(draft, dtype, sizes).write_operator();
  return std::move(draft).finish();
}

Case random_written_out_attention(Random& random, DType dtype, const AttentionSizes& sizes) {
  Draft draft(random);
  AttentionCase(draft, dtype, sizes).write_out();
  return std::move(draft).finish();
}

void write_attention(Draft& draft) {
  const DType dtype = random_float_dtype(draft.random);
  AttentionSizes sizes = random_attention_sizes(draft.random);
  if (draft.random.percent(50)) {
    for (std::int64_t* size : {&sizes.queries, &sizes.keys, &sizes.depth, &sizes.columns})
      *size = draft.random.between(0, 56);
  }
  AttentionCase attention(draft, dtype, sizes);
  // Written out over no depth, it is a softmax and a matmul, which rounds its f16 or bf16 weights.
  draft.random.percent(30) && sizes.depth > 0 ? attention.write_out() : attention.write_operator();
}

}  // namespace shapejit::test
