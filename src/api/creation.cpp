// New Tensors with values in them.
#include <shapejit/tensor.hpp>

#include <array>
#include <utility>

#include "api/elements.hpp"
#include "api/internal.hpp"
#include "graph/graph.hpp"
#include "ir/lasting.hpp"
#include "ops/sequence.hpp"

namespace shapejit {
namespace {

// (like, start, step) -> sequence
Function sequence_function() {
  graph::GraphBuilder builder;
  const ops::Argument result =
      builder.add({ops::sequence_like_operator(),
                   {builder.input("like"), builder.input("start", true), builder.input("step", true)}});
  return FunctionAccess::make(std::move(builder).finish({&result, 1}));
}

}  // namespace

Tensor zeros(const Dims& shape, DType dtype) { return full(shape, 0, dtype); }

Tensor ones(const Dims& shape, DType dtype) { return full(shape, 1, dtype); }

Tensor full(const Dims& shape, Scalar value, std::optional<DType> dtype) {
  const Tensor result(dtype.value_or(ops::dtype_made_from(value.dtype(), {})), shape);
  api::require_fits("full", value, result.dtype());
  // Flat, so that shapes of one size share a plan.
  ViewAccess::part_of(result, 0, {result.numel()}, {1}).fill_(value);
  return result;
}

Tensor arange(Scalar start, Scalar end, Scalar step, std::optional<DType> dtype) {
  const auto sequence = ops::Sequence::between(start, end, step, dtype);
  const Tensor result(sequence.dtype, {sequence.count});
  if (sequence.count == 0) return result;
  for (const Scalar value : {sequence.at(0), sequence.at(sequence.count - 1)})
    api::require_fits("arange", value, sequence.dtype);
  const View first(sequence.start.data(), sequence.working, {});
  const std::array<detail::InputRef, 3> inputs{result, first, sequence.step};
  const std::array<detail::OutputRef, 1> outputs{result};
  FunctionAccess::call_into(lasting([] { return sequence_function(); }), inputs, outputs);
  return result;
}

}  // namespace shapejit
