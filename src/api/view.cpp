#include <shapejit/operators.hpp>
#include <shapejit/view.hpp>

#include <algorithm>
#include <bitset>
#include <string>
#include <utility>

#include "api/internal.hpp"
#include "ir/dtypes.hpp"
#include "ops/operator.hpp"
#include "ops/shapes.hpp"
#include "ops/small_vector.hpp"
#include "ops/view.hpp"
#include "runtime/safety/footprint.hpp"

namespace shapejit {
namespace {

// One of `rank` positions, counted from the end if negative.
std::size_t position_of(const char* operation, const View& view, std::int64_t dim, std::size_t rank) {
  const auto limit = static_cast<std::int64_t>(rank);
  if (dim < -limit || dim >= limit) {
    refuse_view(operation, view, fmt::format("dimension {} is not from {} to {}", dim, -limit, limit - 1));
  }
  return static_cast<std::size_t>(dim < 0 ? dim + limit : dim);
}

// The view that the operator table gives, or none if it would take a copy.
// `arguments` has one for each parameter after `self`.
std::optional<View> try_view(const View& self, std::string_view name,
                             std::initializer_list<detail::Argument> arguments) {
  require_sound(name, self);
  const ops::Layout layout{self.dtype(), self.shape(), self.strides()};
  ops::SmallVector<ops::Argument, ops::kMaxParameters> all;
  all.push_back(ops::Ref());
  for (const detail::Argument& argument : arguments) all.push_back(literal_of(argument));
  const ops::Operator& op = ops::overloads_of(name).front();
  ops::Layout result;
  const ops::Viewing viewing = ops::infer_view(*op.view(), {op.schema, all, {&layout, 1}}, result);
  if (viewing.copies) return std::nullopt;
  return ViewAccess::part_of(self, viewing.offset, result.shape, result.strides);
}

View view_or_refuse(const View& self, std::string_view name,
                    std::initializer_list<detail::Argument> arguments) {
  if (const std::optional<View> view = try_view(self, name, arguments)) return *view;
  throw Error(
      fmt::format("{}: self has the shape {} and the strides {}, which allow no view of the new shape; "
                  "reshape a Tensor, or inside fuse()",
                  name, self.shape(), self.strides()));
}

}  // namespace

void refuse_view(std::string_view operation, const View& view, const std::string& reason) {
  if (!view.defined()) throw Error(fmt::format("{}: self has not been assigned", operation));
  if (!is_known(view.dtype()))
    throw Error(fmt::format("{}: self has a value for its dtype that is no DType", operation));
  throw Error(fmt::format("{}: self is {}{}; {}", operation, view.dtype(), view.shape(), reason));
}

void require_sound(std::string_view operation, const View& view) {
  if (!view.defined() || !is_known(view.dtype())) refuse_view(operation, view, "");
  if (const char* const fault = runtime::find_fault({view.dtype(), view.shape(), view.strides()}))
    refuse_view(operation, view, fmt::format("it {}", fault));
}

std::int64_t View::numel() const {
  require_sound("numel", *this);
  return ops::element_count(shape_);
}

std::int64_t View::size(Integer dim) const { return shape_[position_of("size", *this, dim, rank())]; }

bool View::is_contiguous() const {
  require_sound("is_contiguous", *this);
  return runtime::is_row_major({dtype_, shape_, strides_});
}

Tensor View::contiguous() const {
  require_sound("contiguous", *this);
  if (buffer_ != nullptr && runtime::is_row_major({dtype_, shape_, strides_})) return Tensor(View(*this));
  return shapejit::contiguous(*this);
}

// Unlike the operator table, the next five keep ATen's strides on unit dimensions, and allocate nothing.
View View::mT() const {
  if (rank() < 2) refuse_view("mT", *this, "it must have at least 2 dimensions");
  return transpose(-2, -1);
}

View View::transpose(Integer dim0, Integer dim1) const {
  // As in ATen, a rank-0 tensor takes the dimensions of a rank-1 one.
  const std::size_t first = position_of("transpose", *this, dim0, std::max<std::size_t>(rank(), 1));
  const std::size_t second = position_of("transpose", *this, dim1, std::max<std::size_t>(rank(), 1));
  View result = *this;
  if (first != second) {
    std::swap(result.shape_[first], result.shape_[second]);
    std::swap(result.strides_[first], result.strides_[second]);
  }
  return result;
}

View View::permute(const Dims& dims) const {
  View result = *this;
  std::bitset<kMaxRank> is_named;
  for (std::size_t i = 0; i < dims.size() && i < rank(); ++i) {
    const std::size_t from = position_of("permute", *this, dims[i], rank());
    is_named.set(from);
    result.shape_[i] = shape_[from];
    result.strides_[i] = strides_[from];
  }
  if (dims.size() != rank() || is_named.count() != rank()) {
    refuse_view("permute", *this, fmt::format("dims {} must name each dimension once", dims));
  }
  return result;
}

View View::unsqueeze(Integer dim) const {
  const std::size_t position = position_of("unsqueeze", *this, dim, rank() + 1);
  View result = *this;
  result.shape_.push_back(1);
  result.strides_.push_back(1);
  if (position < rank() &&
      __builtin_mul_overflow(shape_[position], strides_[position], &result.strides_.back())) {
    result.strides_.back() = 0;  // any stride will do for a unit dimension
  }
  std::rotate(&result.shape_[position], &result.shape_.back(), result.shape_.end());
  std::rotate(&result.strides_[position], &result.strides_.back(), result.strides_.end());
  return result;
}

View View::broadcast_to(const Dims& size) const {
  const auto refuse = [&] {
    refuse_view("broadcast_to", *this, fmt::format("it does not broadcast to {}", size));
  };
  if (size.size() < rank()) refuse();
  const std::size_t added = size.size() - rank();
  View result = *this;
  result.shape_ = size;
  result.strides_ = Dims::filled(size.size(), 0);
  for (std::size_t i = 0; i < size.size(); ++i) {
    const bool is_old = i >= added;
    if (is_old && (size[i] == -1 || size[i] == shape_[i - added])) {
      result.shape_[i] = shape_[i - added];
      result.strides_[i] = strides_[i - added];
    } else if (size[i] < 0 || (is_old && shape_[i - added] != 1)) {
      refuse();
    }
  }
  return result;
}

View View::squeeze(Integer dim) const { return view_or_refuse(*this, "squeeze", {dim}); }
View View::select(Integer dim, Integer index) const { return view_or_refuse(*this, "select", {dim, index}); }
View View::reshape(const Dims& shape) const { return view_or_refuse(*this, "reshape", {shape}); }

View View::slice(Integer dim, std::optional<Integer> start, std::optional<Integer> end, Integer step) const {
  return view_or_refuse(*this, "slice", {dim, start, end, step});
}

Tensor Tensor::reshape(const Dims& shape) const {
  if (std::optional<View> view = try_view(*this, "reshape", {shape})) return Tensor(std::move(*view));
  return contiguous().reshape(shape);
}

void View::check_access(DType dtype, bool writing) const {
  if (!defined_ || dtype != dtype_) refuse_view("data", *this, fmt::format("its elements are not {}", dtype));
  if (writing && !writable_) refuse_view("data", *this, "its data is const, so ask for a const type");
}

void View::check_within(std::size_t bytes) const {
  require_sound("View", *this);
  const ops::Layout layout{dtype_, shape_, strides_};
  const runtime::Span span = runtime::span_of(layout);
  if (span.begin < 0) {
    throw Error(fmt::format("View: {} reaches before the first value; for a negative stride, give a pointer",
                            runtime::layout_text(layout)));
  }
  if (std::cmp_greater(span.end, bytes)) {
    throw Error(fmt::format("View: {} needs {} values, but there are only {}", runtime::layout_text(layout),
                            span.end / size_of(dtype_), bytes / size_of(dtype_)));
  }
}

}  // namespace shapejit
