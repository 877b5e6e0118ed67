#include "calls/families/matmul.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "calls/families/elementwise.hpp"
#include "calls/reference/formats.hpp"

namespace shapejit::test {
namespace {

class RandomMatmul {
 public:
  RandomMatmul(Draft& draft, DType dtype) : draft_(draft), dtype_(dtype) {}

  void write(MatmulSizes sizes) {
    const Id product = add_product(sizes);
    const DType dtype = case_.array(product).dtype;
    const bool has_epilogue = random_.percent(50);
    while (has_epilogue && draft_.kept.size() < 3 && random_.percent(60))
      draft_.keep(draft_.input(dtype, random_broadcast_source(random_, case_.array(product).shape)));
    draft_.keep(product);
    add_pointwise_steps(draft_, has_epilogue ? random_.between(1, 6) : 0);
  }

 private:
  using Id = Case::Id;

  // An operand that a factor of 0 hides is all NaN.
  Id operand(const Shape& shape, bool hidden = false) {
    return hidden ? draft_.input(filled(dtype_, shape, NAN)) : draft_.input(dtype_, shape, values_);
  }

  Scalar factor() {
    if (is_floating(dtype_)) return random_.pick({1.0, 1.0, 0.5, 0.125, -2.0, 3.0, -1.0, 0.0});
    return random_.pick({1, 1, 1, 2, 3, 5, 7, 0});
  }

  // The .dtype overloads give f32 from f16 or bf16.
  Id define(std::string spelling, const std::vector<Id>& arguments, Array value, bool takes_dtype) {
    const bool widen = takes_dtype && dtype_ != compute_type(dtype_) && random_.percent(50);
    if (widen) {
      spelling.insert(std::min(spelling.find(", beta"), spelling.size() - 1), ", f32");
      value.dtype = DType::kF32;
    }
    return case_.define(spelling, arguments, std::move(value));
  }

  Id plain(const std::string& name, const Shape& a_shape, const Shape& b_shape) {
    const Id a = operand(a_shape);
    const Id b = operand(b_shape);
    return define(name == "@" ? "$0 @ $1" : name + "($0, $1)", {a, b},
                  matrix_product(case_.array(a), case_.array(b)), name == "mm" || name == "bmm");
  }

  Id with_addend(const std::string& name, const Shape& a_shape, const Shape& b_shape) {
    const Scalar beta = factor();
    const Scalar alpha = factor();
    const Id a = operand(a_shape, alpha.to<Real>() == 0);
    const Id b = operand(b_shape, alpha.to<Real>() == 0);
    const Array product =
        (name == "addbmm" ? summed_matrix_product : matrix_product)(case_.array(a), case_.array(b));
    const Id addend = operand(random_broadcast_source(random_, product.shape), beta.to<Real>() == 0);
    const std::vector<Id> arguments{addend, a, b, draft_.number(beta), draft_.number(alpha)};
    return define(name + "($0, $1, $2, beta=$3, alpha=$4)", arguments,
                  scaled_sum(beta.to<Real>(), case_.array(addend), alpha.to<Real>(), product),
                  name == "addmm" || name == "baddbmm");
  }

  Id linear(const Shape& input_shape, std::int64_t n) {
    const Id input = operand(input_shape);
    const Id weight = operand({n, input_shape.back()});
    Array product = matrix_product(case_.array(input), transposed(case_.array(weight)));
    if (random_.percent(30)) return case_.define("linear($0, $1)", {input, weight}, std::move(product));
    const Id bias = operand({n});
    return case_.define("linear($0, $1, $2)", {input, weight, bias},
                        scaled_sum(1, case_.array(bias), 1, product));
  }

  // Up to three dimensions of about `batch` elements in all.
  Shape spread(std::int64_t batch) {
    Shape shape{batch};
    while (shape.size() < 3 && random_.percent(45)) {
      const std::int64_t outer =
          std::min<std::int64_t>(random_.between(1, 3), std::max<std::int64_t>(shape[0], 1));
      shape[0] /= outer;
      shape.insert(shape.begin() + random_.between(0, 1), outer);
    }
    return shape;
  }

  static Shape joined(Shape batch, const Shape& matrix) {
    batch.insert(batch.end(), matrix.begin(), matrix.end());
    return batch;
  }

  Id add_product(MatmulSizes sizes) {
    const auto [batch, m, n, k] = sizes;
    const Shape outer = spread(batch);
    const Shape a = joined(random_broadcast_source(random_, outer), {m, k});
    const Shape b = joined(random_broadcast_source(random_, outer), {k, n});
    // clang-format off
    switch (random_.between(0, 23)) {
      case 0: return plain("dot", {k}, {k});
      case 1: return plain("mv", {m, k}, {k});
      case 2: return with_addend("addmv", {m, k}, {k});
      case 3: return plain("matmul", {k}, b);
      case 4: return plain("matmul", a, {k});
      case 5: case 6: return plain("mm", {m, k}, {k, n});
      case 7: case 8: return plain("bmm", {batch, m, k}, {batch, k, n});
      case 9: case 10: return with_addend("addmm", {m, k}, {k, n});
      case 11: case 12: case 13: return with_addend("baddbmm", {batch, m, k}, {batch, k, n});
      case 14: case 15: return with_addend("addbmm", {batch, m, k}, {batch, k, n});
      case 16: case 17: return linear(a, n);
      default: return plain(random_.pick({"matmul", "@"}), a, b);
    }
    // clang-format on
  }

  Draft& draft_;
  Random& random_ = draft_.random;
  Case& case_ = draft_.c;
  DType dtype_;
  // Whole values make the sum exact, so that one misplaced term shows. Others show a sum of too few bits.
  Values values_ = random_.percent(is_floating(dtype_) ? 65 : 20) ? Values::kSmallWhole : Values::kOrdinary;
};

}  // namespace

MatmulSizes tiny_sizes(Random& random) {
  const std::int64_t side = random.between(2, 8);
  if (random.percent(30)) return {random.between(1, 70), side, side, side};
  return {random.between(1, 70), random.between(1, 8), random.between(1, 8), random.between(1, 8)};
}

MatmulSizes small_sizes(Random& random) {
  return {random.between(1, 4), random.between(1, 40), random.between(1, 70), random.between(1, 40)};
}

MatmulSizes skinny_sizes(Random& random) {
  const std::int64_t thin = random.pick({1, 1, 1, 2, 3, 4, 8});
  const std::int64_t wide = random.between(1, 150);
  const std::int64_t k = random.between(1, 300);
  return random.percent(60) ? MatmulSizes{2, thin, wide, k} : MatmulSizes{2, wide, thin, k};
}

MatmulSizes blocked_sizes(Random& random) {
  return {random.between(1, 2), random.between(30, 110), random.between(30, 150), random.between(30, 150)};
}

MatmulSizes sizes_with_a_zero(Random& random) {
  const auto size = [&] { return random.percent(35) ? 0 : random.between(1, 20); };
  return {size(), size(), size(), size()};
}

MatmulSizes sizes_of_any_regime(Random& random) {
  if (random.percent(6)) return blocked_sizes(random);
  return random.pick({tiny_sizes, small_sizes, skinny_sizes})(random);
}

Case random_matmul(Random& random, DType dtype, MatmulSizes sizes) {
  Draft draft(random);
  RandomMatmul(draft, dtype).write(sizes);
  return std::move(draft).finish();
}

void write_matmul(Draft& draft) {
  const DType dtype = random_number_dtype(draft.random);
  const auto sizes = draft.random.percent(5) ? sizes_with_a_zero : sizes_of_any_regime;
  RandomMatmul(draft, dtype).write(sizes(draft.random));
}

}  // namespace shapejit::test
