#include "calls/families/rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "calls/reference/formats.hpp"

namespace shapejit::test {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

DType result_dtype(const RowOperator& op, DType operand) {
  if (is_among(op.name, {"any", "all"})) return operand == DType::kU8 ? operand : DType::kBool;
  if (is_among(op.name, {"argmax", "argmin", "min"})) return DType::kI64;
  return is_among(op.name, {"sum", "nansum", "prod", "cumsum", "cumprod"}) && !is_floating(operand)
             ? DType::kI64
             : operand;
}

Shape random_row_dims(Random& random, const RowOperator& op, std::int64_t rank) {
  const std::int64_t one = random.percent(40) ? rank - 1 : random.between(0, rank - 1);
  const bool takes_all = op.form == RowOperator::Form::kFoldsOneOrAll && random.percent(30);
  Shape dims;
  for (std::int64_t dim = 0; dim < rank; ++dim) {
    const bool too = op.form == RowOperator::Form::kFolds
                         ? random.percent(30)
                         : op.form == RowOperator::Form::kOverTrailing && dim > one;
    if (dim == one || too || takes_all) dims.push_back(dim);
  }
  return dims;
}

void write_rows_of(Draft& draft, const RowOperator& op, DType dtype, Shape shape) {
  Random& random = draft.random;
  if (shape.empty()) shape = {1};
  const bool is_extreme = is_among(op.name, {"amax", "amin", "argmax", "argmin", "max", "min"});
  if (is_extreme) std::ranges::replace(shape, 0, 2);
  if (dtype == DType::kBool && op.name.starts_with("arg")) dtype = DType::kU8;
  const bool wants_ties = op.tests && random.percent(50);
  const Values unless_ties = is_extreme || op.tests ? Values::kWithSpecial : Values::kOrdinary;
  Case::Id x = draft.input(dtype, shape, wants_ties ? Values::kSmallWhole : unless_ties);
  if (dtype != DType::kBool && random.percent(40)) {
    const Case::Id other = draft.input(dtype, random_broadcast_source(random, shape));
    x = draft.keep(draft.c.apply(operator_spelled("$0 + $1"), dtype, {x, other}));
  }
  const Shape dims = random_row_dims(random, op, std::ssize(shape));
  draft.keep(apply_to_rows(draft.c, op, x, dims, random.percent(50)));
}

}  // namespace

RowOperator norm_operator(double order) {
  return {.name = "linalg_vector_norm",
          .rule = norm_of(order),
          .tests = order == 0,
          .spelling = fmt::format("linalg_vector_norm($0, {}, $dims)", order)};
}

const std::vector<RowOperator>& row_operators() {
  using enum RowOperator::Form;
  static const std::vector<RowOperator> all{
      {"sum", sum_of, kFolds, true},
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
      {"rms_norm", rms_norm_of, kOverTrailing},
      {"argmax", place_of_largest, kFoldsOneOrAll, true, true},
      {"argmin", place_of_smallest, kFoldsOneOrAll, true, true},
      {"max", largest_of, kFoldsOne, true, false, "max($0, $dims).values"},
      {"min", place_of_smallest, kFoldsOne, true, true, "min($0, $dims).indices"},
      {"prod", product_of, kFoldsOneOrAll, true},
      {"any", any_of, kFolds, true, true},
      {"all", all_of, kFolds, true, true},
      {"nansum", sum_of_numbers, kFolds, true},
      {"std", deviation_of},
      {"var_mean", mean_of, kFolds, false, false, "var_mean($0, $dims)[1]"},
      {"std_mean", deviation_of, kFolds, false, false, "std_mean($0, $dims)[0]"},
      norm_operator(2),
      norm_operator(1),
      norm_operator(2.5)};
  return all;
}

const RowOperator& row_operator(std::string_view name) {
  return *std::ranges::find(row_operators(), name, &RowOperator::name);
}

Case::Id apply_to_rows(Case& c, const RowOperator& op, Case::Id x, const Shape& dims, bool keepdim) {
  using enum RowOperator::Form;
  Array operand = c.array(x);
  for (Number& number : operand.elements) {
    if (op.tests) number.value = convert(number.value, compute_type(operand.dtype), operand.dtype);
  }
  const DType dtype = result_dtype(op, operand.dtype);
  Array result = map_rows(operand, dims, dtype, op.folds(), op.rule);
  for (Number& number : result.elements)
    number.value += is_floating(dtype) ? -0.0L : 0.0L;  // integers have no -0
  std::string arguments = op.form == kFolds ? describe(dims) : std::to_string(dims.front());
  if (op.form == kFoldsOneOrAll && dims.size() > 1) {
    arguments.clear();
    keepdim = keepdim && op.name != "prod";
  }
  if (keepdim && op.folds()) arguments += arguments.empty() ? "keepdim=True" : ", keepdim=True";
  if (op.form == kOverTrailing)
    arguments = describe(Shape(operand.shape.begin() + dims.front(), operand.shape.end())) + ", eps=0.125";
  for (auto dim = dims.rbegin(); dim != dims.rend() && op.folds() && !keepdim; ++dim)
    result.shape.erase(result.shape.begin() + *dim);
  constexpr std::string_view kDims = "$dims";
  return c.define(std::string(op.spelling).replace(op.spelling.find(kDims), kDims.size(), arguments), {x},
                  result);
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

void write_group_norm(Draft& draft) {
  Random& random = draft.random;
  const DType dtype = random_float_dtype(random);
  const std::int64_t groups = random.between(1, 4);
  const std::int64_t channels = groups * random.pick({1, 2, 3, 16});
  Shape shape{random.between(1, 3), channels};
  for (auto more = random.below(3); more > 0; --more) shape.push_back(random.between(1, 9));
  const std::int64_t image = element_count(shape) / shape[0] / channels;
  const Case::Id x = draft.input(dtype, shape);
  const Case::Id weight = draft.input(dtype, {channels});
  const Case::Id bias = draft.input(dtype, {channels});

  Array rows = draft.c.array(x);
  rows.shape = {shape[0] * groups, channels / groups * image};
  Array result = map_rows(rows, {1}, dtype, false, layer_norm_of);
  result.shape = shape;
  for (std::int64_t i = 0; Number & y : result.elements) {
    const std::int64_t channel = i++ / image % channels;
    const Real scale = draft.c.array(weight).elements[channel].value;
    const Real value = (y.value * scale) + draft.c.array(bias).elements[channel].value;
    y = {value,
         (y.error * std::fabs(scale)) + (std::fabs(value) * float_format(compute_type(dtype)).epsilon())};
  }
  draft.keep(
      draft.c.define(fmt::format("group_norm($0, {}, $1, $2, 0.125)", groups), {x, weight, bias}, result));
}

}  // namespace shapejit::test
