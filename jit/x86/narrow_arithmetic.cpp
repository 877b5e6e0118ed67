#include "x86/narrow_arithmetic.hpp"

#include <algorithm>
#include <cstdint>

#include "x86/narrow_shifts.hpp"

namespace shapejit::x86 {

using enum Mnemonic;

namespace {

constexpr std::uint64_t kF32Sign = 0x80000000;

// Whether a value is that constant, or the sign of another.
bool is_only_a_sign(const ir::Program& program, ir::ValueId id) {
  const ir::Instruction& value = program.instructions[id];
  if (value.op == ir::Op::kAnd) return is_only_a_sign(program, value.args[1]);
  return value.op == ir::Op::kConstant && value.immediate == kF32Sign;
}

// Whether it does to the high half of an f32 what it would do to an f16 or a bf16.
bool keeps_halves(const ir::Program& program, const ir::Instruction& instruction) {
  switch (instruction.op) {
    case ir::Op::kInput:
    case ir::Op::kSelect:
      return true;
    case ir::Op::kConstant:
      return instruction.immediate == 0 || instruction.immediate == kF32Sign ||
             instruction.immediate == kF32Sign - 1;
    case ir::Op::kAnd:
      return program.instructions[instruction.args[1]].op == ir::Op::kConstant;
    case ir::Op::kOr:
    case ir::Op::kXor:
      return is_only_a_sign(program, instruction.args[0]) || is_only_a_sign(program, instruction.args[1]);
    default:
      return false;
  }
}

// Whether every float that it reads or writes has one dtype, of two bytes.
bool has_one_kind_of_half(const ir::Program& program) {
  std::optional<DType> kind;
  const auto is_alike = [&](DType dtype) {
    if (is_floating(dtype) && !kind) kind = dtype;
    return !is_floating(dtype) || (dtype == kind && size_of(dtype) == 2);
  };
  const auto reads_alike = [&](const ir::Instruction& each) {
    return each.op != ir::Op::kInput || is_alike(program.inputs[each.immediate]);
  };
  return std::ranges::all_of(program.instructions, reads_alike) &&
         std::ranges::all_of(program.outputs, is_alike, &ir::Output::dtype);
}

}  // namespace

class NarrowArithmetic::Pass {
 public:
  Pass(const NarrowArithmetic& arithmetic, Listing& code, std::span<const Vec> uniform,
       const std::function<Vec(int)>& load)
      : arithmetic_(arithmetic),
        code_(code),
        uniform_(uniform),
        load_(load),
        values_(arithmetic.ranges_.size()) {}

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

  Vec uniform_value(const ir::Instruction& instruction) const {
    return instruction.op == ir::Op::kInput && !uniform_.empty() ? uniform_[instruction.immediate] : Vec{};
  }

  Vec shift(ir::Op op, Vec x, ShiftCount count) {
    return shift_narrow_lanes(code_, op, arithmetic_.lane_bytes_, x, count);
  }

  Vec shift(const ir::Instruction& instruction) {
    using ir::Op;
    const ir::Instruction& count = arithmetic_.program_->instructions[instruction.args[1]];
    const Vec x = values_[instruction.args[0]];
    const bool is_unsigned =
        instruction.op != Op::kShiftLeft && arithmetic_.is_whole(instruction.args[0], false);
    const Op op = is_unsigned ? Op::kShiftRight : instruction.op;
    if (count.op != Op::kConstant)
      return shift(op, x, {values_[instruction.args[1]], uniform_value(count).valid()});

    const auto bits = static_cast<int>(std::min<std::uint64_t>(count.immediate, 32));
    if (op == Op::kShiftLeft && bits >= 8 * arithmetic_.lane_bytes_) return constant(0);
    const ir::ValueId wrapped = arithmetic_.wrapped_by(instruction);
    if (wrapped == ir::kNoValue) return shift(op, x, {.constant = bits});
    const ShiftCount within_lane{.constant = bits - arithmetic_.spare_bits()};
    if (within_lane.constant == 0) return values_[wrapped];
    return shift(Op::kShiftRightSigned, shift(Op::kShiftLeft, values_[wrapped], within_lane), within_lane);
  }

  Vec compute(const ir::Instruction& instruction) {
    using ir::Op;
    const auto arg = [&](int i) { return values_[instruction.args[i]]; };
    const auto minimum = [&] {
      return op(arithmetic_.arguments_fit(instruction, true) ? vpminsb : vpminub, arg(0), arg(1));
    };
    switch (instruction.op) {
      case Op::kInput: {
        if (const Vec uniform = uniform_value(instruction); uniform.valid()) return uniform;
        const Vec elements = load_(static_cast<int>(instruction.immediate));
        return instruction.type == ir::Type::kMask ? is_not_zero(elements) : elements;
      }
      case Op::kConstant:
        if (ir::is_float(instruction.type)) return constant(instruction.immediate >> 16U);
        return constant(instruction.type == ir::Type::kMask
                            ? std::min<std::uint64_t>(instruction.immediate, 1)
                            : instruction.immediate);
      case Op::kAdd:
        return op(vpaddb, arg(0), arg(1));
      case Op::kSub:
        return op(vpsubb, arg(0), arg(1));
      case Op::kMul:
        return multiply(arg(0), arg(1));
      case Op::kMulHigh:
        return code_.op(vpmulhuw, arg(0), arg(1));
      case Op::kMin:
        return minimum();
      case Op::kMax:
        return op(arithmetic_.arguments_fit(instruction, true) ? vpmaxsb : vpmaxub, arg(0), arg(1));
      case Op::kAnd:
        // An unsigned integer wraps by a mask of the whole lane.
        return arg(1).id == constant(UINT64_MAX).id ? arg(0) : code_.op(vandps, arg(0), arg(1));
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
      default:
        return shift(instruction);
    }
  }

  const NarrowArithmetic& arithmetic_;
  Listing& code_;
  std::span<const Vec> uniform_;
  const std::function<Vec(int)>& load_;
  std::vector<Vec> values_;
};

std::optional<NarrowArithmetic> NarrowArithmetic::of(const ir::Program& program, int lane_bytes) {
  const auto is_simple = [&](const ir::Instruction& each) {
    return !ir::is_wide(each.type) && (!ir::is_float(each.type) || keeps_halves(program, each));
  };
  if (!std::ranges::all_of(program.instructions, is_simple) || !has_one_kind_of_half(program))
    return std::nullopt;
  NarrowArithmetic arithmetic(program, lane_bytes);
  if (!std::ranges::all_of(program.instructions,
                           [&](const ir::Instruction& each) { return arithmetic.can_do(each); }))
    return std::nullopt;
  return arithmetic;
}

std::vector<Vec> NarrowArithmetic::emit(Listing& code, std::span<const Vec> uniform,
                                        const std::function<Vec(int)>& load) const {
  return Pass(*this, code, uniform, load).run();
}

bool NarrowArithmetic::is_whole(ir::ValueId id, bool is_signed) const {
  return ir::Range::of_bits(8 * lane_bytes_, is_signed).holds(ranges_[id]);
}

bool NarrowArithmetic::arguments_fit(const ir::Instruction& instruction, bool is_signed) const {
  return is_whole(instruction.args[0], is_signed) && is_whole(instruction.args[1], is_signed);
}

ir::ValueId NarrowArithmetic::wrapped_by(const ir::Instruction& shift) const {
  const ir::Instruction& first = program_->instructions[shift.args[0]];
  const ir::Instruction& count = program_->instructions[shift.args[1]];
  const bool wraps = shift.op == ir::Op::kShiftRightSigned && first.op == ir::Op::kShiftLeft &&
                     first.args[1] == shift.args[1] && count.op == ir::Op::kConstant &&
                     ir::Range{spare_bits(), 31}.holds(ranges_[shift.args[1]]);
  return wraps ? first.args[0] : ir::kNoValue;
}

bool NarrowArithmetic::can_do(const ir::Instruction& instruction) const {
  using ir::Op;
  if (instruction.args[0] == ir::kNoValue || ir::is_float(instruction.type)) return true;
  if (ir::is_float(program_->instructions[instruction.args[0]].type)) return false;
  const auto is_held = [&](int arg) {
    return is_whole(instruction.args[arg], true) || is_whole(instruction.args[arg], false);
  };
  const auto knows_count = [&] {
    return is_held(1) || program_->instructions[instruction.args[1]].op == Op::kConstant;
  };
  switch (instruction.op) {
    case Op::kAdd:
    case Op::kSub:
    case Op::kMul:
    case Op::kAnd:
    case Op::kOr:
    case Op::kXor:
    case Op::kAndNot:
    case Op::kSelect:
      return true;
    case Op::kMin:
    case Op::kMax:
    case Op::kEqual:
    case Op::kNotEqual:
    case Op::kLess:
    case Op::kLessEqual:
    case Op::kNotLess:
    case Op::kNotLessEqual:
      return arguments_fit(instruction, true) || arguments_fit(instruction, false);
    case Op::kMulHigh:
      return static_cast<int>(instruction.immediate) == 8 * lane_bytes_;
    case Op::kShiftLeft:
      return knows_count();
    case Op::kShiftRight:
      return knows_count() && is_whole(instruction.args[0], false);
    case Op::kShiftRightSigned:
      return knows_count() && (is_held(0) || wrapped_by(instruction) != ir::kNoValue);
    default:
      return false;
  }
}

}  // namespace shapejit::x86
