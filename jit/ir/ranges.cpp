#include "ir/ranges.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "ir/dtypes.hpp"
#include "ir/evaluate.hpp"

namespace shapejit::ir {
namespace {

// As lanes have it.
Range range_of_dtype(DType dtype) {
  return Range::of_bits(8 * size_of(dtype), !is_unsigned(dtype) || uses_sign_bit(dtype));
}

Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

// Any bit that either could have, and its sign.
Range range_of_any_bits(Range a, Range b) {
  const Range both = hull(a, b);
  const auto magnitude = static_cast<std::uint64_t>(std::max({both.high, ~both.low, std::int64_t{1}}));
  const bool is_signed = both.low < 0;
  return Range::of_bits(static_cast<int>(std::bit_width(magnitude)) + (is_signed ? 1 : 0), is_signed);
}

Range range_of_and(Range a, Range b) {
  if (a.low < 0 && b.low < 0) return range_of_any_bits(a, b);
  return {0, std::min(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high)};
}

Range range_of_signed_shift(Range x, Range count) {
  if (count.low != count.high || count.low < 0 || count.low > 63) return hull(x, {0, 0});
  return {x.low >> count.low, x.high >> count.low};
}

// Of integers that fit 32 bits, as if they did not wrap.
std::optional<Range> range_of_arithmetic(Op op, Range a, Range b) {
  if (!Range::of_bits(32, true).holds(hull(a, b))) return std::nullopt;
  if (op == Op::kAdd) return Range{a.low + b.low, a.high + b.high};
  if (op == Op::kSub) return Range{a.low - b.high, a.high - b.low};
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return Range{low, high};
}

// Empty if nothing is known. It may exceed the instruction's type.
std::optional<Range> derive_range(const Program& program, const Instruction& instruction,
                                  std::span<const Range> ranges) {
  const auto arg = [&](int i) { return ranges[instruction.args[i]]; };
  const bool wide = is_wide(instruction.type);
  switch (instruction.op) {
    case Op::kInput:
      return range_of_dtype(program.inputs[instruction.immediate]);
    case Op::kGather:
      return arg(0);
    case Op::kConstant: {
      const std::int64_t value = integer_in(instruction.immediate, instruction.type);
      return Range{value, value};
    }
    case Op::kAdd:
    case Op::kSub:
    case Op::kMul:
      return range_of_arithmetic(instruction.op, arg(0), arg(1));
    case Op::kMin:
      return Range{std::min(arg(0).low, arg(1).low), std::min(arg(0).high, arg(1).high)};
    case Op::kMax:
      return Range{std::max(arg(0).low, arg(1).low), std::max(arg(0).high, arg(1).high)};
    case Op::kMulHigh:
      return wide ? std::nullopt
                  : std::optional(Range::of_bits(static_cast<int>(instruction.immediate), false));
    case Op::kAnd:
      return range_of_and(arg(0), arg(1));
    case Op::kOr:
    case Op::kXor:
    case Op::kAndNot:
      return range_of_any_bits(arg(0), arg(1));
    case Op::kShiftRight:
      return arg(0).low < 0 ? std::nullopt : std::optional(range_of_signed_shift(arg(0), arg(1)));
    case Op::kShiftRightSigned:
      return range_of_signed_shift(arg(0), arg(1));
    case Op::kSelect:
      return hull(arg(1), arg(2));
    case Op::kConvert:
      return is_float(program.instructions[instruction.args[0]].type) ? std::nullopt : std::optional(arg(0));
    default:
      return std::nullopt;
  }
}

}  // namespace

std::vector<Range> value_ranges(const Program& program) {
  std::vector<Range> ranges;
  ranges.reserve(program.instructions.size());
  for (const Instruction& instruction : program.instructions) {
    if (instruction.type == Type::kMask || is_float(instruction.type)) {
      ranges.push_back({0, 1});
      continue;
    }
    const Range any = Range::of_bits(bits_of(instruction.type), true);
    const Range derived = derive_range(program, instruction, ranges).value_or(any);
    ranges.push_back(any.holds(derived) ? derived : any);
  }
  return ranges;
}

std::optional<DType> narrow_dtype_for(Range range) {
  for (const DType dtype : {DType::kU8, DType::kI8, DType::kI16, DType::kU16}) {
    if (range_of_dtype(dtype).holds(range)) return dtype;
  }
  return std::nullopt;
}

}  // namespace shapejit::ir
