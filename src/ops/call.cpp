#include "ops/call.hpp"

#include <algorithm>

#include "ir/lasting.hpp"

namespace shapejit::ops {

void NumberCheck::apply(const Scalar& number, const Scalar& other) const {
  const std::string reason = rule(number, other, dtype);
  if (reason.empty()) return;
  std::vector<Argument> arguments(schema->parameters.size());
  arguments[positions[0]] = number;
  arguments[positions[1]] = other;
  Call(*schema, arguments, {})
      .refuse_all(std::span(positions).first(positions[0] == positions[1] ? 1 : 2), reason);
}

IntList Call::integers(std::size_t i) const {
  return number(i) != nullptr ? IntList{integer(i)} : std::get<IntList>(arguments_[i]);
}

const Layout& Call::layout_of(const Scalar& number) {
  const auto& numbers = lasting(
      [] { return std::array<Layout, 4>{{{DType::kBool}, {DType::kI64}, {DType::kF64}, {DType::kU64}}}; });
  return *std::ranges::find(numbers, number.dtype(), &Layout::dtype);
}

std::string Call::describe_argument(std::size_t i) const {
  if (is_tensor(arguments_[i])) return fmt::to_string(layout(i));
  if (std::holds_alternative<Ref>(arguments_[i])) return fmt::format("a run-time {}", dtype(i));
  return to_string(arguments_[i]);
}

std::string Call::refusal(std::span<const std::size_t> culprits, const std::string& reason) const {
  std::string message = fmt::format("{}: ", schema_->name);
  for (std::size_t i = 0; i < culprits.size(); ++i) {
    if (i > 0) message += i + 1 == culprits.size() ? " and " : ", ";
    message += fmt::format("{} is {}", name(culprits[i]), describe_argument(culprits[i]));
  }
  return message + (culprits.empty() ? "" : "; ") + reason;
}

void Call::refuse_all(std::span<const std::size_t> culprits, const std::string& reason) const {
  throw Error(refusal(culprits, reason));
}

void Call::refuse_index(std::initializer_list<std::size_t> culprits, const std::string& reason) const {
  throw IndexError(refusal(culprits, reason));
}

void Call::require(NumberRule rule, DType dtype, std::size_t i, std::size_t other) const {
  if (!is_number(arguments_[i]) || !is_number(arguments_[other])) return;
  const NumberCheck check{schema_, rule, dtype, {i, other}, {arguments_[i], arguments_[other]}};
  if (number(i) != nullptr && number(other) != nullptr) {
    check.apply(*number(i), *number(other));
  } else if (later_ != nullptr) {
    later_->push_back(check);
  }
}

void Call::require_same_dtype(std::size_t a, std::size_t b) const {
  if (dtype(a) != dtype(b)) refuse({a, b}, "they must have one dtype, so cast one with to()");
}

void Call::require_floats(std::size_t i) const {
  if (!is_floating(dtype(i))) refuse({i}, "it is defined for floats, not for {}", dtype(i));
}

void Call::require_rank(std::size_t i, std::size_t rank) const {
  if (this->rank(i) != rank) refuse({i}, "it must have rank {}", rank);
}

std::size_t Call::dimension(std::size_t i, std::int64_t dim, std::size_t count) const {
  const auto limit = static_cast<std::int64_t>(count);
  if (dim < -limit || dim >= limit) refuse({0, i}, "a dimension must be from {} to {}", -limit, limit - 1);
  return dim < 0 ? dim + limit : dim;
}

std::size_t Call::dimension(std::size_t i, std::int64_t dim) const {
  return dimension(i, dim, std::max<std::size_t>(rank(0), 1));
}

std::bitset<kMaxRank> Call::dimensions(std::size_t i) const {
  std::bitset<kMaxRank> dims;
  for (const std::int64_t entry : integers(i)) {
    const std::size_t dim = dimension(i, entry);
    if (dims[dim]) refuse({0, i}, "dimension {} comes twice", dim);
    dims.set(dim);
  }
  return dims;
}

void Call::require_allowed_rank(std::size_t rank) const {
  if (rank > kMaxRank) refuse({0, 1}, "a tensor has at most {} dimensions", kMaxRank);
}

void Call::require_addressable(const Dims& shape) const {
  std::int64_t bytes = size_of(DType::kF64);  // the widest dtype
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes))
      refuse({}, "the result {} has 2^60 elements or more, which is past the limit", shape);
  }
}

}  // namespace shapejit::ops
