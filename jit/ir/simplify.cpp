// The rewrites that Builder applies as instructions arrive. None changes a bit of any result.
#include <cmath>
#include <utility>

#include "ir/builder.hpp"
#include "ir/evaluate.hpp"
#include "ir/scan.hpp"

namespace shapejit::ir {
namespace {

std::optional<Op> negated_comparison(Op op) {
  constexpr std::pair<Op, Op> kOpposites[] = {
      {Op::kEqual, Op::kNotEqual}, {Op::kLess, Op::kNotLess}, {Op::kLessEqual, Op::kNotLessEqual}};
  for (const auto& [one, other] : kOpposites) {
    if (op == one || op == other) return op == one ? other : one;
  }
  return std::nullopt;
}

// Both the number and its reciprocal are normal in f32, so neither is flushed.
bool has_exact_reciprocal(double divisor) {
  int exponent = 0;
  return std::abs(std::frexp(divisor, &exponent)) == 0.5 && std::abs(exponent) < 120;
}

// A value that compares with a positive `bound` as sqrt(x) does, in every rounding mode. It is x / bound,
// except near a tie, which needs the root itself. A root costs as much as twenty other instructions.
Value stand_in_for_root(Builder& b, Value x, double bound) {
  static constexpr RarePath kRoot{"sqrt", [](Builder& inner, Value near, Value) { return inner.sqrt(near); }};
  constexpr double kTieEpsilons = 8;  // the quotient is off by 2 at most, and the root halves the rest
  const double epsilon = is_wide(x.type()) ? 0x1p-52 : 0x1p-23;
  const Value quotient = b.select(x < 0, NAN, x * (1 / bound));
  return b.rare(b.abs(quotient - bound) < bound * kTieEpsilons * epsilon, quotient, kRoot, x);
}

// How far back the next two look. It covers the longest sum that is unrolled.
constexpr int kDeepestSum = 10;

// Whether an integer is a short sum of u8 inputs, as in a filter on an image. It is then under 2^18.
bool is_sum_of_bytes(const Program& program, ValueId id, int depth = 0) {
  const Instruction& source = program.instructions[id];
  if (source.op == Op::kInput) return program.inputs[source.immediate] == DType::kU8;
  return source.op == Op::kAdd && depth < kDeepestSum &&
         is_sum_of_bytes(program, source.args[0], depth + 1) &&
         is_sum_of_bytes(program, source.args[1], depth + 1);
}

// Whether a float is a converted integer or a short sum of such, or that with some bits cleared.
bool is_surely_finite(const Program& program, ValueId id, int depth = 0) {
  const Instruction& source = program.instructions[id];
  const auto is_finite = [&](int arg) { return is_surely_finite(program, source.args[arg], depth + 1); };
  if (source.op == Op::kConvert) return !is_float(program.instructions[source.args[0]].type);
  if (source.op == Op::kConstant) return source.immediate == 0;
  if (depth > kDeepestSum) return false;
  if (source.op == Op::kAnd) return depth == 0 && is_finite(0);
  return source.op == Op::kAdd && is_finite(0) && is_finite(1);
}

}  // namespace

std::optional<Value> Builder::fold(const Instruction& instruction) {
  // Estimates differ between processors, so they are not folded. A rare path may hold one.
  if (instruction.op == Op::kReciprocalEstimate || instruction.op == Op::kRsqrtEstimate ||
      instruction.op == Op::kRare || is_scan(instruction.op) || instruction.args[0] == kNoValue) {
    return std::nullopt;
  }
  std::array<const Lane*, 3> args{};
  for (std::size_t i = 0; i < args.size() && instruction.args[i] != kNoValue; ++i) {
    const Instruction& arg = program_.instructions[instruction.args[i]];
    if (arg.op != Op::kConstant) return std::nullopt;
    args[i] = &arg.immediate;
  }
  Lane result = 0;
  evaluate(instruction, type_of(instruction.args[0]), args, &result, 1);
  return from_bits(instruction.type, result);
}

// Such sums are exact as floats too, and never -0. As integers they need one conversion in all.
std::optional<Value> Builder::add_as_integers(const Instruction& sum) {
  const auto bytes_behind = [&](ValueId id) -> std::optional<Value> {
    const Instruction& source = program_.instructions[id];
    if (source.op != Op::kConvert || !is_sum_of_bytes(program_, source.args[0])) return std::nullopt;
    return Value(this, source.args[0]);
  };
  const std::optional<Value> a = bytes_behind(sum.args[0]);
  if (!a) return std::nullopt;
  if (constant_bits({this, sum.args[1]}) == 0U) return Value(this, sum.args[0]);
  const std::optional<Value> b = bytes_behind(sum.args[1]);
  return b ? std::optional(convert(*a + *b, sum.type)) : std::nullopt;
}

std::optional<Value> Builder::simplify_comparison(const Instruction& comparison) {
  constexpr double kModerate = 0x1p50;  // its square and that square's reciprocal are normal in f32
  for (const int side : {0, 1}) {
    const Instruction root = program_.instructions[comparison.args[side]];
    if (root.op != Op::kSqrt) continue;
    const std::optional<double> bound = constant_value({this, comparison.args[1 - side]});
    if (!bound || !(*bound > 1 / kModerate && *bound < kModerate)) continue;
    Instruction cheaper = comparison;
    cheaper.args[side] = stand_in_for_root(*this, {this, root.args[0]}, *bound).id();
    return append(cheaper);
  }
  return std::nullopt;
}

std::optional<Value> Builder::simplify_xor(const Instruction& instruction) {
  const ValueId a = instruction.args[0];
  const ValueId b = instruction.args[1];
  if (constant_bits({this, b}) == 0U) return Value(this, a);
  Instruction source = program_.instructions[a];
  if (source.op == Op::kXor && source.args[1] == b) return Value(this, source.args[0]);
  const bool negates = instruction.type == Type::kMask && constant_bits({this, b}) == 1U;
  if (const std::optional<Op> opposite = negated_comparison(source.op); opposite && negates) {
    source.op = *opposite;
    return append(source);
  }
  if (!is_float(instruction.type)) return std::nullopt;
  for (const auto& [other, masked] : {std::pair(a, b), std::pair(b, a)}) {
    const Instruction both = program_.instructions[masked];
    if (both.op == Op::kAnd)
      return intern({Op::kXorAnd, instruction.type, {other, both.args[0], both.args[1], kNoValue}});
  }
  return std::nullopt;
}

std::optional<Value> Builder::simplify(const Instruction& instruction) {
  const Value a(this, instruction.args[0]);
  const Value b(this, instruction.args[1]);
  const Value c(this, instruction.args[2]);
  const bool floating = is_float(instruction.type);
  const bool masks = instruction.type == Type::kMask;
  const auto is = [&](Value value, double number) { return constant_value(value) == number; };
  const auto is_clear = [&](Value value) { return constant_bits(value) == 0U; };
  switch (instruction.op) {
    case Op::kAdd:
      if (floating) return add_as_integers(instruction);
      [[fallthrough]];
    case Op::kSub:
    case Op::kShiftLeft:
    case Op::kShiftRight:
    case Op::kShiftRightSigned:
      if (!floating && is_clear(b)) return a;
      break;
    case Op::kMul:
      if (is(b, 1)) return a;
      break;
    case Op::kDiv:
      if (is(b, 1)) return a;
      if (const auto divisor = constant_value(b); floating && divisor && has_exact_reciprocal(*divisor)) {
        return a * (1 / *divisor);
      }
      break;
    case Op::kFma:
      if (is(a, 1) || is(b, 1)) return (is(a, 1) ? b : a) + c;
      if (is(a, -1) || is(b, -1)) return c - (is(a, -1) ? b : a);
      break;
    case Op::kFnma:
      if (is(a, 1) || is(b, 1)) return c - (is(a, 1) ? b : a);
      break;
    case Op::kAnd:
      if (a.id() == b.id() || (!floating && is(b, masks ? 1 : -1))) return a;
      if (is_clear(b)) return b;
      break;
    case Op::kOr:
      if (a.id() == b.id() || is_clear(b)) return a;
      if (masks && is(b, 1)) return b;
      break;
    case Op::kXor:
      return simplify_xor(instruction);
    case Op::kNotLess:
      // The test for an overflow, which a mean of integers does not need.
      if (is(b, HUGE_VAL) && is_surely_finite(program_, a.id())) return mask(false);
      break;
    case Op::kEqual:
    case Op::kNotEqual:
    case Op::kLess:
    case Op::kLessEqual:
      return simplify_comparison(instruction);
    case Op::kSelect:
      if (is(a, 1) || b.id() == c.id()) return b;
      if (is(a, 0)) return c;
      break;
    case Op::kRare:
      if (is(a, 0)) return b;
      break;
    case Op::kBitcast:
      if (const Instruction source = program_.instructions[a.id()]; source.op == Op::kBitcast) {
        return bitcast({this, source.args[0]}, instruction.type);
      }
      break;
    default:
      break;
  }
  return std::nullopt;
}

}  // namespace shapejit::ir
