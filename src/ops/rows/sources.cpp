// Tensors that are made from numbers. Kernels compute them where they are read.
#include <algorithm>
#include <cmath>
#include <optional>

#include "ops/checks.hpp"
#include "ops/rows/rows.hpp"
#include "ops/sequence.hpp"

namespace shapejit::ops {
namespace {

std::optional<DType> asked_dtype(const Call& call) {
  const std::size_t pins = call.schema().find("pin_memory").value();
  if (call.has(pins) && call.integer(pins) != 0) call.refuse({pins}, "only an output can choose its memory");
  const std::size_t dtype = call.schema().find("dtype").value();
  return call.has(dtype) ? std::optional(std::get<DType>(call[dtype])) : std::nullopt;
}

// ---- arange

Sequence sequence_of(const Call& call) {
  const auto number = [&](std::string_view name, Scalar unless_given) {
    const std::optional<std::size_t> i = call.schema().find(name);
    if (!i) return unless_given;
    if (call.number(*i) == nullptr) call.refuse({*i}, "it must be a constant, since it decides the length");
    return *call.number(*i);
  };
  Sequence sequence = Sequence::between(number("start", 0), number("end", 0), number("step", 1),
                                        asked_dtype(call), call.dialect());
  if (is_integer(sequence.dtype) && is_floating(sequence.start.dtype())) {
    // Both libraries count the elements first, and then step in whole numbers.
    const auto start = sequence.start.to<double>();
    const auto step = sequence.step.to<double>();
    sequence.start = std::trunc(start);
    sequence.step =
        call.dialect().is_numpy() ? std::trunc(start + step) - std::trunc(start) : std::trunc(step);
  }
  return sequence;
}

Layout infer_arange(const Call& call) {
  Sequence sequence = sequence_of(call);
  call.require_addressable({sequence.count});
  return {sequence.dtype, {sequence.count}, {1}};
}

Ref expand_arange(const Call& call, const Layout& /*result*/, const Composer& composer) {
  return sequence_of(call).expand(composer);
}

// ---- One number throughout

Layout of_size(const Call& call, DType unless_asked) {
  const auto& size = std::get<IntList>(call[0]);
  call.require_allowed_rank(size.size());
  if (std::ranges::any_of(size, [](std::int64_t extent) { return extent < 0; }))
    call.refuse({0}, "an extent cannot be negative");
  const Dims shape(size);
  call.require_addressable(shape);
  return {asked_dtype(call).value_or(unless_asked), shape, row_major_strides(shape)};
}

Layout holding(const Call& call, std::size_t value, Layout result) {
  require_storable(call, value, result.dtype);
  return result;
}

Layout infer_by_size(const Call& call) { return of_size(call, call.dialect().default_float); }

Layout infer_by_self(const Call& call) {
  Layout result = layout_in_order_of(call.layout(0), call.shape(0));
  result.dtype = asked_dtype(call).value_or(result.dtype);
  // C and C++ promise that, where NumPy and PyTorch keep the order of self.
  if (call.dialect().library == Dialect::Library::kNone) result.strides = row_major_strides(result.shape);
  return result;
}

Layout infer_full(const Call& call) {
  return holding(call, 1, of_size(call, dtype_made_from(call.dtype(1), call.dialect())));
}

Layout infer_full_like(const Call& call) { return holding(call, 1, infer_by_self(call)); }

Layout infer_scalar_tensor(const Call& call) {
  return holding(call, 0, {asked_dtype(call).value_or(call.dialect().default_float)});
}

template <std::size_t kPosition>
Ref fill_with_argument(const Call& /*call*/, const Layout& result, const Composer& composer) {
  return composer.filled(composer[kPosition], result.dtype, result.shape);
}

template <int kNumber>
Ref fill_with_number(const Call& /*call*/, const Layout& result, const Composer& composer) {
  return composer.filled(Scalar(kNumber), result.dtype, result.shape);
}

// A macro, since the schemas are joined at compile time.
#define SHAPEJIT_OPTIONS \
  "*, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None"

constexpr CompositeRow kSourceRows[] = {
    {"arange(Scalar end, " SHAPEJIT_OPTIONS ") -> Tensor\n"
     "arange.start(Scalar start, Scalar end, " SHAPEJIT_OPTIONS ") -> Tensor\n"
     "arange.start_step(Scalar start, Scalar end, Scalar step=1, " SHAPEJIT_OPTIONS ") -> Tensor",
     "`start`, `start + step` and so on, short of `end`. All three are constants.",
     "integers and floats; by default i64, or f32 from floats", infer_arange, expand_arange},
    {"full(SymInt[] size, Scalar fill_value, " SHAPEJIT_OPTIONS ") -> Tensor",
     "One number in the shape `size`.", "all dtypes; by default bool, i64 or f32, as the number is",
     infer_full, fill_with_argument<1>},
    {"zeros(SymInt[] size, " SHAPEJIT_OPTIONS ") -> Tensor", "Zeros in the shape `size`.",
     "all dtypes; by default f32", infer_by_size, fill_with_number<0>},
    {"ones(SymInt[] size, " SHAPEJIT_OPTIONS ") -> Tensor", "Ones in the shape `size`.",
     "all dtypes; by default f32", infer_by_size, fill_with_number<1>},
    {"scalar_tensor(Scalar s, " SHAPEJIT_OPTIONS ") -> Tensor", "A number as a tensor of rank 0.",
     "all dtypes; by default f32", infer_scalar_tensor, fill_with_argument<0>},
    {"full_like(Tensor self, Scalar fill_value, " SHAPEJIT_OPTIONS
     ", MemoryFormat? memory_format=None) -> Tensor",
     "One number in the shape of `self`, and by default in its dtype.", kAllDTypes.name, infer_full_like,
     fill_with_argument<1>},
    {"zeros_like(Tensor self, " SHAPEJIT_OPTIONS ", MemoryFormat? memory_format=None) -> Tensor",
     "Zeros in the shape of `self`, and by default in its dtype.", kAllDTypes.name, infer_by_self,
     fill_with_number<0>},
    {"ones_like(Tensor self, " SHAPEJIT_OPTIONS ", MemoryFormat? memory_format=None) -> Tensor",
     "Ones in the shape of `self`, and by default in its dtype.", kAllDTypes.name, infer_by_self,
     fill_with_number<1>},
};

#undef SHAPEJIT_OPTIONS

}  // namespace

std::span<const CompositeRow> source_rows() { return kSourceRows; }

}  // namespace shapejit::ops
