// Reading and writing a View's elements.
#include "api/elements.hpp"

#include <shapejit/operators.hpp>

#include <bit>
#include <cmath>

#include "api/internal.hpp"
#include "ir/evaluate.hpp"
#include "ops/cast.hpp"
#include "ops/checks.hpp"

namespace shapejit {
namespace {

std::int64_t offset_of(const char* operation, const View& view, const Dims& index) {
  if (index.size() != view.rank())
    refuse_view(operation, view, fmt::format("the index {} must have one entry for each dimension", index));
  std::int64_t offset = 0;
  for (std::size_t dim = 0; dim < index.size(); ++dim) {
    const std::int64_t extent = view.shape()[dim];
    if (index[dim] < -extent || index[dim] >= extent)
      refuse_view(operation, view, fmt::format("the index {} is out of range in dimension {}", index, dim));
    offset += (index[dim] < 0 ? index[dim] + extent : index[dim]) * view.strides()[dim];
  }
  return offset;
}

void require_writable(const char* operation, const View& view) {
  api::require_elements(operation, view);
  if (!view.writable()) refuse_view(operation, view, "its data is const, so it cannot be written");
  if (view.numel() == 0) return;
  for (std::size_t dim = 0; dim < view.rank(); ++dim) {
    if (view.shape()[dim] > 1 && view.strides()[dim] == 0)
      refuse_view(operation, view, "it is broadcast, so it cannot be written");
  }
}

// Once it is rounded or truncated.
bool can_hold(DType dtype, Scalar number) {
  if (dtype == DType::kBool) return true;
  const auto real = number.to<double>();
  if (is_floating(dtype)) return !std::isfinite(real) || std::abs(real) <= ops::largest_finite(dtype);
  const Scalar whole = is_floating(number.dtype()) ? Scalar(std::trunc(real)) : number;
  return ops::out_of_range(whole, whole, dtype).empty();
}

void fill_with(const char* operation, const View& view, Scalar value) {
  require_writable(operation, view);
  api::require_fits(operation, value, view.dtype());
  to_out(view, View(value.data(), value.dtype(), view.shape(), Dims::filled(view.rank(), 0)), view.dtype());
}

// The source in the target's shape. As in NumPy, it may have further leading dimensions of extent 1.
View broadcast_for_copy(const View& source, const View& target) {
  Dims strides = Dims::filled(target.rank(), 0);
  for (std::size_t i = 1; i <= source.rank(); ++i) {
    const std::int64_t extent = source.shape()[source.rank() - i];
    if (extent == 1) continue;
    if (i > target.rank() || extent != target.shape()[target.rank() - i]) {
      refuse_view("copy_", target,
                  fmt::format("the source is {}{}, which does not broadcast to that", source.dtype(),
                              source.shape()));
    }
    strides[target.rank() - i] = source.strides()[source.rank() - i];
  }
  return {source.data(), source.dtype(), target.shape(), strides};
}

}  // namespace

void api::require_elements(std::string_view operation, const View& view) {
  require_sound(operation, view);
  if (view.data() == nullptr && view.numel() != 0) refuse_view(operation, view, "it has null data");
}

Scalar api::element_at(const View& view, std::int64_t offset) {
  const ir::Lane lane = ir::load_lane(
      view.dtype(), static_cast<const std::byte*>(view.data()) + offset * size_of(view.dtype()));
  if (is_unsigned(view.dtype())) return lane;
  switch (ir::compute_type(view.dtype())) {
    case ir::Type::kMask:
      return lane != 0;
    case ir::Type::kI32:
      return static_cast<std::int32_t>(lane);
    case ir::Type::kI64:
      return static_cast<std::int64_t>(lane);
    case ir::Type::kF32:
      return std::bit_cast<float>(static_cast<std::uint32_t>(lane));
    case ir::Type::kF64:
      break;
  }
  return std::bit_cast<double>(lane);
}

void api::require_fits(std::string_view operation, Scalar number, DType dtype) {
  if (can_hold(dtype, number)) return;
  throw Error(
      fmt::format("{}: the value is {}, which does not fit in {}", operation, ops::to_string(number), dtype));
}

Scalar View::read_element(const Dims* index, DType as) const {
  const char* const operation = index != nullptr ? "at" : "item";
  api::require_elements(operation, *this);
  if (index == nullptr && numel() != 1) refuse_view(operation, *this, "it must have exactly one element");
  const Scalar value = api::element_at(*this, index != nullptr ? offset_of(operation, *this, *index) : 0);
  api::require_fits(operation, value, as);
  return value;
}

void View::set(const Dims& index, Scalar value) const {
  api::require_elements("set", *this);
  fill_with("set", ViewAccess::part_of(*this, offset_of("set", *this, index), {}, {}), value);
}

View View::fill_(Scalar value) const {
  fill_with("fill_", *this, value);
  return *this;
}

View View::copy_(const detail::InputRef& source) const {
  if (source.view() == nullptr && source.packed() == nullptr) {
    fill_with("copy_", *this, source.scalar());
    return *this;
  }
  require_writable("copy_", *this);
  const Tensor unpacked = source.packed() != nullptr ? shapejit::clone(source) : Tensor();
  const View& view = source.view() != nullptr ? *source.view() : unpacked;
  api::require_elements("copy_'s source", view);
  to_out(*this, broadcast_for_copy(view, *this), dtype_);
  return *this;
}

}  // namespace shapejit
