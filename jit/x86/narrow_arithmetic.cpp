#include "x86/narrow_arithmetic.hpp"

#include <algorithm>
#include <limits>

namespace shapejit::x86 {

using enum Mnemonic;

class NarrowArithmetic::Pass {
 public:
  Pass(const NarrowArithmetic& arithmetic, Listing& code, const std::function<Vec(int)>& load)
      : arithmetic_(arithmetic), code_(code), load_(load), values_(arithmetic.ranges_.size()) {}

  std::vector<Vec> run() {
    const ir::Program& program = *arithmetic_.program_;
    for (std::size_t id = 0; id < values_.size(); ++id) values_[id] = compute(program.instructions[id]);
    std::vector<Vec> outputs;
    for (const ir::Output& output : program.outputs) outputs.push_back(values_[output.value]);
    return outputs;
  }

 private:
  bool has_bytes() const { return arithmetic_.lane_bytes_ == 1; }
  Vec op(Mnemonic for_bytes, Vec a, Vec b) { return code_.op(sized(for_bytes, !has_bytes()), a, b); }
  Vec words(std::uint32_t bits) { return code_.splat(code_.target().vector_bytes(), 4, bits); }
  Vec constant(std::uint64_t bits) {
    return words(has_bytes() ? (bits & 0xFF) * 0x01010101 : (bits & 0xFFFF) * 0x10001);
  }
  Vec is_not_zero(Vec x) { return op(vpminub, x, constant(1)); }
  Vec differ(Vec a, Vec b) { return is_not_zero(code_.op(vxorps, a, b)); }
  Vec invert(Vec mask) { return code_.op(vxorps, mask, constant(1)); }

  // Bytes have no multiplication, but the low byte of a product of pairs is right.
  Vec multiply(Vec a, Vec b) {
    const Vec low = code_.op(vpmullw, a, b);
    if (!has_bytes()) return low;
    const Vec high = code_.op(vpmullw, code_.op(vpsrld, a, 8), code_.op(vandps, b, words(0xFF00FF00)));
    return code_.op(vorps, code_.op(vandps, low, words(0x00FF00FF)), high);
  }

  Vec select(Vec mask, Vec if_true, Vec if_false) {
    if (if_true.id == constant(1).id && if_false.id == constant(0).id) return mask;
    const Vec changes = code_.op(vxorps, if_true, if_false);
    return code_.op(vxorps, if_false, code_.op(vandps, changes, op(vpsubb, constant(0), mask)));
  }

  Vec compute(const ir::Instruction& instruction) {
    using ir::Op;
    const auto arg = [&](int i) { return values_[instruction.args[i]]; };
    const auto minimum = [&] {
      return op(arithmetic_.arguments_fit(instruction, true) ? vpminsb : vpminub, arg(0), arg(1));
    };
    switch (instruction.op) {
      case Op::kInput: {
        const Vec elements = load_(static_cast<int>(instruction.immediate));
        return instruction.type == ir::Type::kMask ? is_not_zero(elements) : elements;
      }
      case Op::kConstant:
        return constant(instruction.type == ir::Type::kMask
                            ? std::min<std::uint64_t>(instruction.immediate, 1)
                            : instruction.immediate);
      case Op::kAdd:
        return op(vpaddb, arg(0), arg(1));
      case Op::kSub:
        return op(vpsubb, arg(0), arg(1));
      case Op::kMul:
        return multiply(arg(0), arg(1));
      case Op::kMin:
        return minimum();
      case Op::kMax:
        return op(arithmetic_.arguments_fit(instruction, true) ? vpmaxsb : vpmaxub, arg(0), arg(1));
      case Op::kAnd:
        return code_.op(vandps, arg(0), arg(1));
      case Op::kOr:
        return code_.op(vorps, arg(0), arg(1));
      case Op::kXor:
        return code_.op(vxorps, arg(0), arg(1));
      case Op::kAndNot:
        return code_.op(vandnps, arg(1), arg(0));
      case Op::kEqual:
        return invert(differ(arg(0), arg(1)));
      case Op::kNotEqual:
        return differ(arg(0), arg(1));
      case Op::kLess:
        return differ(minimum(), arg(1));
      case Op::kNotLess:
        return invert(differ(minimum(), arg(1)));
      case Op::kNotLessEqual:
        return differ(minimum(), arg(0));
      case Op::kLessEqual:
        return invert(differ(minimum(), arg(0)));
      case Op::kSelect:
        return select(arg(0), arg(1), arg(2));
      case Op::kShiftLeft:
        return constant(0);
      default:  // the shift back, which gives the low bits that there were
        return values_[arithmetic_.program_->instructions[instruction.args[0]].args[0]];
    }
  }

  const NarrowArithmetic& arithmetic_;
  Listing& code_;
  const std::function<Vec(int)>& load_;
  std::vector<Vec> values_;
};

std::optional<NarrowArithmetic> NarrowArithmetic::of(const ir::Program& program, int lane_bytes) {
  NarrowArithmetic arithmetic(program, lane_bytes);
  for (const ir::Instruction& instruction : program.instructions) {
    const std::optional<Range> range = arithmetic.range_of(instruction);
    if (!range) return std::nullopt;
    arithmetic.ranges_.push_back(*range);
  }
  const bool floats_are_copied = std::ranges::all_of(program.outputs, [&](const ir::Output& output) {
    return !is_floating(output.dtype) ||
           program.inputs[program.instructions[output.value].immediate] == output.dtype;
  });
  return floats_are_copied ? std::optional(std::move(arithmetic)) : std::nullopt;
}

std::vector<Vec> NarrowArithmetic::emit(Listing& code, const std::function<Vec(int)>& load) const {
  return Pass(*this, code, load).run();
}

NarrowArithmetic::Range NarrowArithmetic::lane_range(bool is_signed) const {
  const std::int64_t count = std::int64_t{1} << (8 * lane_bytes_);
  return is_signed ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
}

bool NarrowArithmetic::arguments_fit(const ir::Instruction& instruction, bool is_signed) const {
  const auto [low, high] = lane_range(is_signed);
  const Range a = ranges_[instruction.args[0]];
  const Range b = ranges_[instruction.args[1]];
  return std::min(a.low, b.low) >= low && std::max(a.high, b.high) <= high;
}

bool NarrowArithmetic::shifts_out_high_bits(const ir::Instruction& instruction) const {
  const Range count = ranges_[instruction.args[1]];
  return count.low == count.high && count.low == 32 - 8 * lane_bytes_;
}

std::optional<NarrowArithmetic::Range> NarrowArithmetic::range_of(const ir::Instruction& instruction) const {
  using ir::Op;
  static constexpr Range kAny{std::numeric_limits<std::int32_t>::min(),
                              std::numeric_limits<std::int32_t>::max()};
  static constexpr Range kMask{0, 1};
  if (ir::is_wide(instruction.type)) return std::nullopt;
  if (instruction.op == Op::kInput) {
    const DType dtype = program_->inputs[instruction.immediate];
    if (dtype == DType::kBool) return kMask;
    return size_of(dtype) > lane_bytes_ ? kAny : lane_range(dtype != DType::kU8);
  }
  if (ir::is_float(instruction.type)) return std::nullopt;
  if (instruction.op == Op::kConstant) {
    const auto value = static_cast<std::int32_t>(instruction.immediate);
    return instruction.type == ir::Type::kMask ? kMask : Range{value, value};
  }
  const ir::Instruction& first = program_->instructions[instruction.args[0]];
  if (ir::is_float(first.type) || instruction.args[1] == ir::kNoValue) return std::nullopt;

  const Range a = ranges_[instruction.args[0]];
  const Range b = ranges_[instruction.args[1]];
  const auto unless_it_wraps = [](Range range) {
    return range.low < kAny.low || range.high > kAny.high ? kAny : range;
  };
  const auto if_whole = [&](Range range) {
    return arguments_fit(instruction, true) || arguments_fit(instruction, false) ? std::optional(range)
                                                                                 : std::nullopt;
  };
  const bool is_mask = instruction.type == ir::Type::kMask;
  switch (instruction.op) {
    case Op::kAdd:
      return unless_it_wraps({a.low + b.low, a.high + b.high});
    case Op::kSub:
      return unless_it_wraps({a.low - b.high, a.high - b.low});
    case Op::kMul:
      return std::min(a.low, b.low) >= 0 ? unless_it_wraps({0, a.high * b.high}) : kAny;
    case Op::kAnd:
      return a.low >= 0 || b.low >= 0
                 ? Range{0, std::min(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high)}
                 : kAny;
    case Op::kOr:
    case Op::kXor:
    case Op::kAndNot:
      if (is_mask) return kMask;
      return arguments_fit(instruction, false)  ? lane_range(false)
             : arguments_fit(instruction, true) ? lane_range(true)
                                                : kAny;
    case Op::kMin:
      return if_whole({std::min(a.low, b.low), std::min(a.high, b.high)});
    case Op::kMax:
      return if_whole({std::max(a.low, b.low), std::max(a.high, b.high)});
    case Op::kEqual:
    case Op::kNotEqual:
    case Op::kLess:
    case Op::kLessEqual:
    case Op::kNotLess:
    case Op::kNotLessEqual:
      return if_whole(kMask);
    case Op::kSelect: {
      const Range c = ranges_[instruction.args[2]];
      return Range{std::min(b.low, c.low), std::max(b.high, c.high)};
    }
    // These two wrap a value to a signed dtype.
    case Op::kShiftLeft:
      return shifts_out_high_bits(instruction) ? std::optional(kAny) : std::nullopt;
    case Op::kShiftRightSigned:
      return first.op == Op::kShiftLeft && shifts_out_high_bits(instruction) ? std::optional(lane_range(true))
                                                                             : std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace shapejit::x86
