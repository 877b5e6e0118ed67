#include "end_to_end/attention_cases.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "end_to_end/formats.hpp"

namespace shapejit::test {
namespace {

constexpr Real kHidden = -std::numeric_limits<Real>::infinity();

Array rearranged(const Array& array, const Shape& shape, const Shape& strides) {
  Array result{array.dtype, shape, {}};
  for (const std::int64_t position : element_offsets(shape, strides))
    result.elements.push_back(array.elements[position]);
  return result;
}

// Of [batch, heads, rows, columns].
Array with_heads_repeated(const Array& array, std::int64_t times) {
  const Shape& shape = array.shape;
  const Shape strides = row_major_strides(shape);
  Array result =
      rearranged(array, {shape[0], shape[1], times, shape[2] * shape[3]}, {strides[0], strides[1], 0, 1});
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
  AttentionCase(Random& random, DType dtype, const AttentionSizes& sizes)
      : random_(random), dtype_(dtype), sizes_(sizes) {}

  Case of_operator() {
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
    return finish(c_.define("scaled_dot_product_attention(" + text + ")", arguments,
                            softmax_product(scores, repeated(arguments[2]), 0)));
  }

  Case written_out() {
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
    return finish(c_.define(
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

  Case::Id scale_input() {
    const double scale = random_.pick({1.0 / 64, 0.125, -0.25, 4.0});
    return random_.percent(50) ? c_.literal(scale) : c_.run_time_scalar(scale);
  }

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

  Case finish(Case::Id result) {
    const Shape shape = c_.array(result).shape;
    const auto output = [&](Case::Id id) {
      c_.output(id, dtype_, random_layout(random_, dtype_, shape, Role::kOutput));
    };
    if (random_.percent(60)) {
      if (!random_.percent(20) || !c_.try_output_in_place(result, c_.inputs().front())) output(result);
      if (random_.percent(80)) return std::move(c_);
    }
    output(c_.apply(operator_spelled("$0 + $1"), dtype_,
                    {result, input(random_broadcast_source(random_, shape))}));
    return std::move(c_);
  }

  Random& random_;
  DType dtype_;
  AttentionSizes sizes_;
  Case c_;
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
  return AttentionCase(random, dtype, sizes).of_operator();
}

Case random_written_out_attention(Random& random, DType dtype, const AttentionSizes& sizes) {
  return AttentionCase(random, dtype, sizes).written_out();
}

Array with_matrices_transposed(const Array& array) {
  Shape shape = array.shape;
  Shape strides = row_major_strides(shape);
  for (Shape* list : {&shape, &strides}) std::iter_swap(list->end() - 1, list->end() - 2);
  return rearranged(array, shape, strides);
}

Array softmax_product(const Array& scores, const Array& values, Real of_masked_row) {
  const std::int64_t keys = scores.shape.back();
  const Real epsilon = float_format(compute_type(values.dtype)).epsilon();
  Array weights{DType::kF64, scores.shape, scores.elements};
  Array errors = weights;  // of the weights
  for (std::int64_t first = 0; first < std::ssize(scores.elements); first += keys) {
    const auto row = std::span(scores.elements).subspan(first, keys);
    const Real peak = std::ranges::max(row, {}, &Number::value).value;
    const Real relative_error =
        std::expm1(2 * std::ranges::max(row, {}, &Number::error).error) + (keys + 16) * epsilon;
    Real total = 0;
    for (const Number& score : row) total += std::exp(score.value - peak);
    for (std::int64_t key = 0; key < keys; ++key) {
      const Real weight = peak == kHidden ? of_masked_row : std::exp(row[key].value - peak) / total;
      weights.elements[first + key] = {weight};
      errors.elements[first + key] = {
          weight == 0 ? 0 : weight * (relative_error + (peak - row[key].value) * epsilon) + 1e-34L};
    }
  }
  Array magnitudes = values;
  for (Number& each : magnitudes.elements) each.value = std::fabs(each.value);
  const Array bounds = matrix_product(errors, magnitudes);
  Array result = matrix_product(weights, values);
  result.dtype = values.dtype;
  for (std::size_t i = 0; i < bounds.elements.size(); ++i)
    result.elements[i].error += bounds.elements[i].value;
  return result;
}

}  // namespace shapejit::test
