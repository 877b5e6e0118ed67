#include "calls/families/rows.hpp"

#include <algorithm>
#include <utility>

namespace shapejit::test {
namespace {

Shape random_row_dims(Random& random, const RowOperator& op, std::int64_t rank) {
  const std::int64_t one = random.percent(40) ? rank - 1 : random.between(0, rank - 1);
  Shape dims;
  for (std::int64_t dim = 0; dim < rank; ++dim) {
    const bool too = op.form == RowOperator::Form::kFolds
                         ? random.percent(30)
                         : op.form == RowOperator::Form::kOverTrailing && dim > one;
    if (dim == one || too) dims.push_back(dim);
  }
  return dims;
}

void write_rows_of(Draft& draft, const RowOperator& op, DType dtype, Shape shape) {
  Random& random = draft.random;
  if (shape.empty()) shape = {1};
  const bool is_extreme = op.name == "amax" || op.name == "amin";
  if (is_extreme) std::ranges::replace(shape, 0, 2);
  Case::Id x = draft.input(dtype, shape, is_extreme ? Values::kWithSpecial : Values::kOrdinary);
  if (dtype != DType::kBool && random.percent(40)) {
    const Case::Id other = draft.input(dtype, random_broadcast_source(random, shape));
    x = draft.keep(draft.c.apply(operator_spelled("$0 + $1"), dtype, {x, other}));
  }
  const Shape dims = random_row_dims(random, op, std::ssize(shape));
  draft.keep(apply_to_rows(draft.c, op, x, dims, random.percent(50)));
}

}  // namespace

const std::vector<RowOperator>& row_operators() {
  using enum RowOperator::Form;
  static const std::vector<RowOperator> all{{"sum", sum_of, kFolds, true},
                                            {"amax", largest_of, kFolds, true},
                                            {"amin", smallest_of, kFolds, true},
                                            {"mean", mean_of},
                                            {"var", variance_of},
                                            {"logsumexp", logsumexp_of},
                                            {"softmax", softmax_of, kAlongDim},
                                            {"log_softmax", log_softmax_of, kAlongDim},
                                            {"cumsum", cumsum_of, kAlongDim, true},
                                            {"cumprod", cumprod_of, kAlongDim, true},
                                            {"layer_norm", layer_norm_of, kOverTrailing},
                                            {"rms_norm", rms_norm_of, kOverTrailing}};
  return all;
}

const RowOperator& row_operator(std::string_view name) {
  return *std::ranges::find(row_operators(), name, &RowOperator::name);
}

Case::Id apply_to_rows(Case& c, const RowOperator& op, Case::Id x, const Shape& dims, bool keepdim) {
  using enum RowOperator::Form;
  const Array& operand = c.array(x);
  const bool widens = op.name == "sum" || op.name.starts_with("cum");
  const DType dtype = widens && !is_floating(operand.dtype) ? DType::kI64 : operand.dtype;
  Array result = map_rows(operand, dims, dtype, op.form == kFolds, op.rule);
  for (Number& number : result.elements)
    number.value += is_floating(dtype) ? -0.0L : 0.0L;  // integers have no -0
  std::string arguments = describe(dims) + (keepdim ? ", keepdim=True" : "");
  if (op.form == kAlongDim) arguments = std::to_string(dims.front());
  if (op.form == kOverTrailing)
    arguments = describe(Shape(operand.shape.begin() + dims.front(), operand.shape.end())) + ", eps=0.125";
  for (auto dim = dims.rbegin(); dim != dims.rend() && op.form == kFolds && !keepdim; ++dim)
    result.shape.erase(result.shape.begin() + *dim);
  return c.define(op.name + "($0, " + arguments + ")", {x}, result);
}

Case random_rows(Random& random, const RowOperator& op, DType dtype, const Shape& shape) {
  Draft draft(random);
  write_rows_of(draft, op, dtype, shape);
  return std::move(draft).finish();
}

void write_rows(Draft& draft) {
  const RowOperator& op = draft.random.pick(row_operators());
  const DType dtype = op.takes_integers ? random_dtype(draft.random) : random_float_dtype(draft.random);
  write_rows_of(draft, op, dtype, random_shape(draft.random, 4000));
}

}  // namespace shapejit::test
