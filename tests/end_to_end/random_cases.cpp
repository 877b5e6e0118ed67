#include "end_to_end/random_cases.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "end_to_end/formats.hpp"

namespace shapejit::test {
namespace {

using Id = Case::Id;

// Grows a function from some tensors of one dtype, and ends it with outputs.
class RandomFunction {
 public:
  RandomFunction(Random& random, Case& c, std::vector<Id> tensors)
      : random_(random), case_(c), tensors_(std::move(tensors)), dtype_(c.array(tensors_.back()).dtype) {}

  void add_steps(std::int64_t count) {
    while (count > 0) {
      const Operator& op = random_.pick(reference_operators());
      if (op.gives_bool || !op.takes(dtype_)) continue;
      tensors_.push_back(case_.apply(op, dtype_, arguments_for(op)));
      --count;
    }
  }

  // Outputs may take the place of the inputs among `overwritable`.
  void add_outputs(const std::vector<Id>& overwritable) {
    add_output(tensors_.back(), overwritable);
    while (random_.percent(30)) {
      add_output(random_.percent(25) ? comparison() : random_.pick(tensors_), overwritable);
    }
  }

 private:
  Id comparison() {
    const Operator& op = operator_spelled(random_.pick({"$0 < $1", "$0 >= $1"}));
    return case_.apply(op, dtype_, arguments_for(op));
  }

  // Exact in every dtype, so that it does not matter which of them it is rounded to.
  Id scalar() {
    const Scalar value = is_floating(dtype_) && random_.percent(70)
                             ? Scalar(random_.pick({0.5, -1.25, 3.0, 0.0}))
                             : Scalar(random_.pick({0, 1, 2, 3, 7}));
    return random_.percent(50) ? case_.literal(value) : case_.run_time_scalar(value);
  }

  // Steps mostly go on from the latest one, so that few of them are dead.
  std::vector<Id> arguments_for(const Operator& op) {
    const Id first = random_.percent(80) ? tensors_.back() : random_.pick(tensors_);
    if (op.arity() == 1) return {first};
    if (op.arity() == 3) return {comparison(), first, random_.pick(tensors_)};
    const bool infix = op.spelling.starts_with("$0");
    const Id second = infix && random_.percent(25) ? scalar() : random_.pick(tensors_);
    return random_.percent(70) ? std::vector{first, second} : std::vector{second, first};
  }

  void add_output(Id term, const std::vector<Id>& overwritable) {
    if (random_.percent(25)) {
      for (const Id input : overwritable) {
        if (case_.try_output_in_place(term, input)) return;
      }
    }
    if (random_.percent(15)) term = case_.cast_to(term, kAllDTypes[random_.between(0, 9)]);
    DType dtype = case_.array(term).dtype;
    const DType other = kAllDTypes[random_.between(1, 9)];
    const bool castable = is_floating(other) || !is_floating(dtype);
    if (castable && dtype == compute_type(dtype) && random_.percent(15)) dtype = other;
    add_random_output(random_, case_, term, dtype);
  }

  Random& random_;
  Case& case_;
  std::vector<Id> tensors_;
  DType dtype_;
};

class RandomMatmul {
 public:
  RandomMatmul(Random& random, DType dtype) : random_(random), dtype_(dtype) {}

  Case make(MatmulSizes sizes) && {
    const Id product = add_product(sizes);
    const Array result = case_.array(product);
    std::vector<Id> tensors;
    const bool has_epilogue = random_.percent(50);
    while (has_epilogue && tensors.size() < 3 && random_.percent(60)) {
      const Shape shape = random_broadcast_source(random_, result.shape);
      const Array extra = random_array(random_, result.dtype, shape, Values::kOrdinary);
      tensors.push_back(overwritable_.emplace_back(add_random_input(random_, case_, extra)));
    }
    tensors.push_back(product);
    RandomFunction function(random_, case_, tensors);
    function.add_steps(has_epilogue ? random_.between(1, 6) : 0);
    function.add_outputs(overwritable_);
    return std::move(case_);
  }

 private:
  // An operand that a factor of 0 hides is all NaN.
  Id operand(const Shape& shape, bool hidden = false) {
    const Array array = hidden ? filled(dtype_, shape, NAN) : random_array(random_, dtype_, shape, values_);
    return add_random_input(random_, case_, array);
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
    overwritable_.push_back(addend);
    const auto pass = [&](Scalar x) {
      return random_.percent(50) ? case_.literal(x) : case_.run_time_scalar(x);
    };
    const std::vector<Id> arguments{addend, a, b, pass(beta), pass(alpha)};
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

  Random& random_;
  DType dtype_;
  // Whole values make the sum exact, so that one misplaced term shows. Others show a sum of too few bits.
  Values values_ = random_.percent(is_floating(dtype_) ? 65 : 20) ? Values::kSmallWhole : Values::kOrdinary;
  Case case_;
  std::vector<Id> overwritable_;
};

}  // namespace

Id add_random_input(Random& random, Case& c, const Array& array) {
  return c.input(array, random_layout(random, array.dtype, array.shape, Role::kInput));
}

void add_random_output(Random& random, Case& c, Id term, DType dtype) {
  c.output(term, dtype, random_layout(random, dtype, c.array(term).shape, Role::kOutput));
}

Case random_elementwise(Random& random, DType dtype, const Shape& shape) {
  Case c;
  std::vector<Id> inputs(random.between(1, 4));
  for (Id& input : inputs) {
    const bool last = &input == &inputs.back();
    const Shape own = last && random.percent(80) ? shape : random_broadcast_source(random, shape);
    input = add_random_input(random, c, random_array(random, dtype, own, Values::kWithSpecial));
  }
  RandomFunction function(random, c, inputs);
  function.add_steps(random.pick({1, 1, 2, 3, 4, 6, 12}));
  function.add_outputs(inputs);
  return c;
}

Case random_matmul(Random& random, DType dtype, MatmulSizes sizes) {
  return RandomMatmul(random, dtype).make(sizes);
}

}  // namespace shapejit::test
