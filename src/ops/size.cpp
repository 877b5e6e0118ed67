#include "ops/size.hpp"

#include <shapejit/error.hpp>

#include <algorithm>
#include <set>
#include <utility>

#include "ir/formatting.hpp"
#include "ops/small_vector.hpp"

namespace shapejit::ops {
namespace {

using WideSize = __int128;  // holds any product of two sizes

WideSize floored_remainder(WideSize a, WideSize b) { return ((a % b) + b) % b; }

struct SizeArithmetic {
  enum class Kind : std::uint8_t { kInfix, kDivision, kCall };

  std::string_view symbol;
  WideSize (*apply)(WideSize, WideSize);
  Kind kind = Kind::kInfix;
};

constexpr SizeArithmetic kSizeArithmetic[] = {
    {"+", [](WideSize a, WideSize b) { return a + b; }},
    {"-", [](WideSize a, WideSize b) { return a - b; }},
    {"*", [](WideSize a, WideSize b) { return a * b; }},
    {"//", [](WideSize a, WideSize b) { return (a - floored_remainder(a, b)) / b; },
     SizeArithmetic::Kind::kDivision},
    {"%", floored_remainder, SizeArithmetic::Kind::kDivision},
    {"&", [](WideSize a, WideSize b) { return a & b; }},
    {"|", [](WideSize a, WideSize b) { return a | b; }},
    {"==", [](WideSize a, WideSize b) { return WideSize{a == b ? 1 : 0}; }},
    {"!=", [](WideSize a, WideSize b) { return WideSize{a != b ? 1 : 0}; }},
    {"<", [](WideSize a, WideSize b) { return WideSize{a < b ? 1 : 0}; }},
    {"<=", [](WideSize a, WideSize b) { return WideSize{a <= b ? 1 : 0}; }},
    {">", [](WideSize a, WideSize b) { return WideSize{a > b ? 1 : 0}; }},
    {">=", [](WideSize a, WideSize b) { return WideSize{a >= b ? 1 : 0}; }},
    {"min", [](WideSize a, WideSize b) { return std::min(a, b); }, SizeArithmetic::Kind::kCall},
    {"max", [](WideSize a, WideSize b) { return std::max(a, b); }, SizeArithmetic::Kind::kCall},
};

}  // namespace

Size::Size(std::int64_t constant)
    : text_(fmt::to_string(constant)), steps_{{Step::Kind::kConstant, constant}} {}

Size Size::named(std::string name, int place) {
  Size size(place);
  size.text_ = std::move(name);
  size.steps_[0].kind = Step::Kind::kExtent;
  return size;
}

std::optional<Size> Size::combine(std::string_view symbol, const Size& a, const Size& b) {
  const SizeArithmetic* const row = std::ranges::find(kSizeArithmetic, symbol, &SizeArithmetic::symbol);
  if (row == std::end(kSizeArithmetic)) return std::nullopt;
  const auto enclosed = [](const Size& each) { return each.is_infix_ ? "(" + each.text_ + ")" : each.text_; };
  Size result = a;
  result.is_infix_ = row->kind != SizeArithmetic::Kind::kCall;
  result.text_ = result.is_infix_ ? fmt::format("{} {} {}", enclosed(a), symbol, enclosed(b))
                                  : fmt::format("{}({}, {})", symbol, a.text_, b.text_);
  if (result.text_.size() > kMaxTextBytes)
    throw Error(fmt::format("written out, arithmetic on sizes has at most {} bytes", kMaxTextBytes));
  result.steps_.insert(result.steps_.end(), b.steps_.begin(), b.steps_.end());
  result.steps_.push_back({Step::Kind::kArithmetic, row - std::begin(kSizeArithmetic)});
  return result;
}

std::int64_t Size::evaluate(std::span<const std::int64_t> extents) const {
  SmallVector<std::int64_t, 8> values;
  for (const auto [kind, value] : steps_) {
    if (kind != Step::Kind::kArithmetic) {
      values.push_back(kind == Step::Kind::kExtent ? extents[value] : value);
      continue;
    }
    const SizeArithmetic& row = kSizeArithmetic[value];
    const std::int64_t b = values.back();
    values.pop_back();
    if (b == 0 && row.kind == SizeArithmetic::Kind::kDivision)
      throw Error(fmt::format("the size {} divides by zero", text_));
    const WideSize result = row.apply(values.back(), b);
    if (result < INT64_MIN || result > INT64_MAX)
      throw Error(fmt::format("the size {} is beyond the range of i64", text_));
    values.back() = static_cast<std::int64_t>(result);
  }
  return values.back();
}

std::vector<int> Size::places() const {
  std::set<int> places;
  for (const auto [kind, value] : steps_) {
    if (kind == Step::Kind::kExtent) places.insert(static_cast<int>(value));
  }
  return {places.begin(), places.end()};
}

}  // namespace shapejit::ops
