#include "calls/families/elementwise.hpp"

#include <utility>

namespace shapejit::test {
namespace {

// Exact in every dtype, so that it does not matter which of them it is rounded to.
Scalar exact_number(Random& random, DType dtype) {
  if (is_floating(dtype) && random.percent(70)) return random.pick({0.5, -1.25, 3.0, 0.0});
  return random.pick({0, 1, 2, 3, 7});
}

Case::Id apply_pointwise(Draft& draft, const Operator& op);

Case::Id add_comparison(Draft& draft) {
  return apply_pointwise(draft, operator_spelled(draft.random.pick({"$0 < $1", "$0 >= $1"})));
}

Case::Id apply_pointwise(Draft& draft, const Operator& op) {
  Random& random = draft.random;
  const Case::Id first = draft.recent();
  const DType dtype = draft.c.array(first).dtype;
  if (op.arity() == 1) return draft.c.apply(op, dtype, {first});
  if (op.arity() == 3)
    return draft.c.apply(op, dtype, {add_comparison(draft), first, random.pick(draft.kept)});
  const bool infix = op.spelling.starts_with("$0");
  const Case::Id second =
      infix && random.percent(25) ? draft.number(exact_number(random, dtype)) : random.pick(draft.kept);
  return draft.c.apply(op, dtype,
                       random.percent(30) ? std::vector{second, first} : std::vector{first, second});
}

void write_elementwise_of(Draft& draft, DType dtype, const Shape& shape) {
  Random& random = draft.random;
  for (std::int64_t left = random.between(1, 4); left > 0; --left) {
    const Shape own = left > 1 || random.percent(20) ? random_broadcast_source(random, shape) : shape;
    draft.keep(draft.input(dtype, own, Values::kWithSpecial));
  }
  add_pointwise_steps(draft, random.pick({1, 1, 2, 3, 4, 6, 12}));
}

}  // namespace

void add_pointwise_steps(Draft& draft, std::int64_t count) {
  while (count > 0) {
    const Operator& op = draft.random.pick(reference_operators());
    if (op.gives_bool || !op.takes(draft.c.array(draft.kept.back()).dtype)) continue;
    draft.keep(apply_pointwise(draft, op));
    --count;
  }
  if (draft.random.percent(10)) draft.add_output(add_comparison(draft));
}

Case random_elementwise(Random& random, DType dtype, const Shape& shape) {
  Draft draft(random);
  write_elementwise_of(draft, dtype, shape);
  return std::move(draft).finish();
}

void write_elementwise(Draft& draft) {
  const DType dtype = random_number_dtype(draft.random);
  write_elementwise_of(draft, dtype, random_shape(draft.random, 3000));
}

}  // namespace shapejit::test
