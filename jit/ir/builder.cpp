#include "ir/builder.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

#include "ir/hash.hpp"
#include "ir/passes.hpp"
#include "ir/powers_of_two.hpp"

namespace shapejit::ir {
namespace {

void require(bool condition, const char* what) {
  if (!condition) throw std::logic_error(std::string("IR: ") + what);
}

Value first_value(std::initializer_list<Term> terms) {
  const auto* found = std::ranges::find_if(terms, [](const Term& term) { return term.value().valid(); });
  require(found != terms.end(), "an operation on numbers alone has no type");
  return found->value();
}

Value apply(Op op, Term a, Term b) { return first_value({a, b}).builder().binary(op, a, b); }

Value sign_bit(Value like) { return like.builder().from_bits(like.type(), sign_bit_of(like.type())); }

bool is_comparison(Op op) { return op >= Op::kEqual && op <= Op::kNotLessEqual; }

bool is_commutative(Op op) {
  return op == Op::kAdd || op == Op::kMul || op == Op::kAnd || op == Op::kOr || op == Op::kXor ||
         op == Op::kEqual || op == Op::kNotEqual;
}

std::uint64_t hash_of(const Instruction& instruction) {
  std::uint64_t hash = (hash_word(instruction.op) << 8U) | hash_word(instruction.type);
  for (const ValueId arg : instruction.args) hash = mix(hash, arg);
  return mix(hash, instruction.immediate);
}

}  // namespace

Value Term::as(Builder& builder, Type type) const {
  if (!value_.valid()) return integer_ ? builder.integer(type, *integer_) : builder.constant(type, real_);
  require(value_.type() == type, "operands differ in type");
  return value_;
}

Builder::Builder(Features features) : buckets_(256, kNoValue) {
  program_.features = features;
  program_.instructions.reserve(buckets_.size() / 2);
}

Value Builder::input(DType dtype) {
  program_.inputs.push_back(dtype);
  return intern({.op = Op::kInput, .type = compute_type(dtype), .immediate = program_.inputs.size() - 1});
}

void Builder::output(Value value, DType dtype) {
  require(value.type() == compute_type(dtype), "an output's value does not have its compute type");
  program_.outputs.push_back({(dtype == DType::kBF16 ? round_to_bf16(value) : value).id(), dtype});
}

Program Builder::finish() { return remove_dead_code(std::move(program_)); }

std::vector<Value> Builder::inline_program(const Program& program, std::span<const Value> inputs) {
  std::vector<ValueId> ids;
  ids.reserve(program.instructions.size());
  for (Instruction instruction : program.instructions) {
    for (ValueId& arg : instruction.args) arg = arg == kNoValue ? arg : ids[arg];
    ids.push_back((instruction.op == Op::kInput ? inputs[instruction.immediate] : append(instruction)).id());
  }
  std::vector<Value> outputs;
  outputs.reserve(program.outputs.size());
  for (const Output& output : program.outputs) outputs.emplace_back(this, ids[output.value]);
  return outputs;
}

Value Builder::append(Instruction instruction) {
  auto& args = instruction.args;
  if (is_commutative(instruction.op)) {
    // A fixed order makes a + b and b + a one value, and puts a constant second, as simplify() expects.
    const auto rank = [&](ValueId id) {
      return std::pair(program_.instructions[id].op == Op::kConstant, id);
    };
    if (rank(args[0]) > rank(args[1])) std::swap(args[0], args[1]);
  }
  if (const auto folded = fold(instruction)) return *folded;
  if (const auto simpler = simplify(instruction)) return *simpler;
  return intern(instruction);
}

Value Builder::intern(const Instruction& instruction) {
  auto& instructions = program_.instructions;
  const auto find_bucket = [&](const Instruction& wanted) -> ValueId& {
    for (std::size_t i = bucket_of(hash_of(wanted), buckets_.size());; ++i) {
      ValueId& bucket = buckets_[i & (buckets_.size() - 1)];
      if (bucket == kNoValue || instructions[bucket] == wanted) return bucket;
    }
  };
  if (2 * instructions.size() >= buckets_.size()) {
    buckets_.assign(4 * buckets_.size(), kNoValue);
    for (ValueId id = 0; id < std::ssize(instructions); ++id) find_bucket(instructions[id]) = id;
  }
  ValueId& bucket = find_bucket(instruction);
  if (bucket == kNoValue) {
    bucket = static_cast<ValueId>(instructions.size());
    instructions.push_back(instruction);
  }
  return {this, bucket};
}

Value Builder::constant(Type type, double value) {
  if (type == Type::kF32) return from_bits(type, std::bit_cast<std::uint32_t>(static_cast<float>(value)));
  if (type == Type::kF64) return from_bits(type, std::bit_cast<std::uint64_t>(value));
  return integer(type, static_cast<std::int64_t>(value));
}

Value Builder::integer(Type type, std::int64_t value) {
  if (type == Type::kF32) return constant(type, static_cast<float>(value));
  if (type == Type::kF64) return constant(type, static_cast<double>(value));
  return type == Type::kMask ? mask(value != 0) : from_bits(type, static_cast<std::uint64_t>(value));
}

Value Builder::from_bits(Type type, std::uint64_t bits) {
  return intern({.op = Op::kConstant,
                 .type = type,
                 .immediate = is_wide(type) ? bits : static_cast<std::uint32_t>(bits)});
}

std::optional<std::uint64_t> Builder::constant_bits(Value value) const {
  const Instruction& instruction = program_.instructions[value.id()];
  return instruction.op == Op::kConstant ? std::optional(instruction.immediate) : std::nullopt;
}

std::optional<double> Builder::constant_value(Value value) const {
  const auto bits = constant_bits(value);
  if (!bits) return std::nullopt;
  switch (value.type()) {
    case Type::kF32:
      return std::bit_cast<float>(static_cast<std::uint32_t>(*bits));
    case Type::kF64:
      return std::bit_cast<double>(*bits);
    case Type::kI64:
      return static_cast<double>(static_cast<std::int64_t>(*bits));
    default:
      return static_cast<std::int32_t>(*bits);
  }
}

Value Builder::unary(Op op, Value x, std::uint64_t immediate) {
  require(is_float(x.type()), "the operation takes a float");
  require(op < Op::kScale || features().exponent_ops, "the target has no exponent operations");
  return append({op, x.type(), {x.id(), kNoValue, kNoValue, kNoValue}, immediate});
}

Value Builder::binary(Op op, Term a, Term b) {
  const Type type = first_value({a, b}).type();
  require(type != Type::kMask || (op >= Op::kAnd && op <= Op::kAndNot), "masks take only logic");
  require(!is_float(type) || op < Op::kShiftLeft || op > Op::kShiftRightSigned, "floats do not shift");
  return append({op,
                 is_comparison(op) ? Type::kMask : type,
                 {a.as(*this, type).id(), b.as(*this, type).id(), kNoValue, kNoValue}});
}

Value Builder::ternary(Op op, Term a, Term b, Term c) {
  const Type type = first_value({a, b, c}).type();
  require(is_float(type), "a fused multiply-add takes floats");
  return append(
      {op, type, {a.as(*this, type).id(), b.as(*this, type).id(), c.as(*this, type).id(), kNoValue}});
}

Value Builder::fma(Term a, Term b, Term c) { return ternary(Op::kFma, a, b, c); }
Value Builder::fms(Term a, Term b, Term c) { return ternary(Op::kFms, a, b, c); }
Value Builder::fnma(Term a, Term b, Term c) { return ternary(Op::kFnma, a, b, c); }
Value Builder::sqrt(Value x) { return unary(Op::kSqrt, x); }
Value Builder::round(Value x, Rounding rounding) { return unary(Op::kRound, x, static_cast<int>(rounding)); }
Value Builder::min(Term a, Term b) { return binary(Op::kMin, a, b); }
Value Builder::max(Term a, Term b) { return binary(Op::kMax, a, b); }
Value Builder::minimum(Term a, Term b) {
  require(is_float(first_value({a, b}).type()), "minimum takes floats");
  return binary(Op::kMinimum, a, b);
}

Value Builder::multiply_high(Value a, Value b, int bits) {
  const Type type = a.type();
  require(type == b.type() && type == integer_like(type) &&
              (bits == bits_of(type) || (bits == 16 && !is_wide(type))),
          "multiply_high takes integers of one type, and their width or 16");
  return append({Op::kMulHigh, type, {a.id(), b.id(), kNoValue, kNoValue}, static_cast<std::uint64_t>(bits)});
}

Value Builder::scaled_reciprocal(Value x) {
  require(x.type() == Type::kI64, "scaled_reciprocal takes an i64");
  return append({Op::kScaledReciprocal, Type::kI64, {x.id(), kNoValue, kNoValue, kNoValue}});
}

Value Builder::and_not(Term a, Term b) { return binary(Op::kAndNot, a, b); }
Value Builder::shift_right_unsigned(Term x, Term count) { return binary(Op::kShiftRight, x, count); }
Value Builder::abs(Value x) { return is_float(x.type()) ? x & ~sign_bit(x) : max(x, -x); }

Value Builder::copysign(Term magnitude, Term sign) {
  const Value like = first_value({magnitude, sign});
  return abs(magnitude.as(*this, like.type())) | (sign & sign_bit(like));
}

Value Builder::select(Value mask, Term if_true, Term if_false) {
  require(mask.type() == Type::kMask, "select takes a mask");
  const Type type = first_value({if_true, if_false}).type();
  if (type == Type::kMask) return (if_true & mask) | and_not(if_false, mask);
  return append({Op::kSelect,
                 type,
                 {mask.id(), if_true.as(*this, type).id(), if_false.as(*this, type).id(), kNoValue}});
}

Value Builder::convert(Value x, Type type) {
  require(x.type() != Type::kMask && type != Type::kMask, "masks convert through select and comparisons");
  const Instruction& source = program_.instructions[x.id()];
  if (source.op == Op::kConvert && x.type() == Type::kI64 && type == Type::kI32 &&
      type_of(source.args[0]) == type)
    return {this, source.args[0]};
  return x.type() == type ? x : append({Op::kConvert, type, {x.id(), kNoValue, kNoValue, kNoValue}});
}

Value Builder::bitcast(Value x, Type type) {
  require(x.type() != Type::kMask && type != Type::kMask && bits_of(x.type()) == bits_of(type),
          "a bitcast keeps the width");
  return x.type() == type ? x : append({Op::kBitcast, type, {x.id(), kNoValue, kNoValue, kNoValue}});
}

// Whether the low 16 bits are known to be 0, from no more than `depth` operations back.
bool Builder::has_clear_low_half(ValueId id, int depth) const {
  const Instruction& source = program_.instructions[id];
  const auto is_clear = [&](int arg) { return depth > 0 && has_clear_low_half(source.args[arg], depth - 1); };
  switch (source.op) {
    case Op::kInput:
      return program_.inputs[source.immediate] == DType::kBF16;
    case Op::kConstant:
      return (source.immediate & 0xFFFFU) == 0;
    case Op::kBitcast:
    case Op::kGather:
      return is_clear(0);
    case Op::kAnd:
      return is_clear(1) || is_clear(0);
    case Op::kMin:
    case Op::kMax:
    case Op::kMinimum:
    case Op::kOr:
    case Op::kXor:
      return is_clear(0) && is_clear(1);
    case Op::kXorAnd:
      return is_clear(0) && (is_clear(2) || is_clear(1));
    case Op::kSelect:
      return is_clear(1) && is_clear(2);
    default:
      return false;
  }
}

Value Builder::round_to_f16(Value x) {
  require(x.type() == Type::kF32, "only an f32 rounds to f16");
  const Instruction& source = program_.instructions[x.id()];
  const bool is_loaded = source.op == Op::kInput && program_.inputs[source.immediate] == DType::kF16;
  return is_loaded ? x : unary(Op::kRoundToF16, x);
}

Value Builder::round_to_bf16(Value x) {
  require(x.type() == Type::kF32, "only an f32 rounds to bf16");
  constexpr int kDepth = 4;  // enough for any one operator that only selects or changes a sign
  if (has_clear_low_half(x.id(), kDepth)) return x;
  // Adding half a unit, less one for an even result, rounds ties to even. A NaN could carry into the sign.
  const Value bits = bitcast(x, Type::kI32);
  const Value rounded = bits + 0x7FFF + (shift_right_unsigned(bits, 16) & 1);
  const Instruction source = program_.instructions[x.id()];
  const bool is_number = source.op == Op::kConvert && !is_float(type_of(source.args[0]));
  return bitcast((is_number ? rounded : select(x != x, 0x7FC00000, rounded)) & 0xFFFF0000, Type::kF32);
}

Value Builder::scale(Value x, Value n) {
  require(features().exponent_ops && is_float(x.type()), "scale takes floats and exponent operations");
  return binary(Op::kScale, x, n);
}

Value Builder::exponent(Value x) { return unary(Op::kExponent, x); }
Value Builder::mantissa(Value x, Negative negative) {
  return unary(Op::kMantissa, x, static_cast<int>(negative));
}
Value Builder::reciprocal_estimate(Value x) { return unary(Op::kReciprocalEstimate, x); }
Value Builder::rsqrt_estimate(Value x) { return unary(Op::kRsqrtEstimate, x); }

Value Builder::lookup(const Table& table, Value index) {
  require(index.type() == integer_like(table.type), "a table's index is as wide as its entries");
  require(is_power_of_two(table.size), "a table's size is a power of two");
  return append({Op::kLookup,
                 table.type,
                 {index.id(), kNoValue, kNoValue, kNoValue},
                 std::bit_cast<std::uint64_t>(&table)});
}

std::vector<Value> Builder::inline_with_inputs(const Program& program) {
  std::vector<Value> inputs;
  inputs.reserve(program.inputs.size());
  for (const DType dtype : program.inputs) inputs.push_back(input(dtype));
  return inline_program(program, inputs);
}

Value Builder::look_up_bytes(const ByteTable& table, Value indices) {
  require(indices.type() == Type::kI32, "bytes are looked up in an i32");
  return append({Op::kLookupBytes,
                 Type::kI32,
                 {indices.id(), kNoValue, kNoValue, kNoValue},
                 std::bit_cast<std::uint64_t>(&table)});
}

Value Builder::gather(Value input, Value displacement) {
  require(program_.instructions[input.id()].op == Op::kInput, "a gather reads an input");
  require(displacement.type() == integer_like(displacement.type()), "a displacement is an integer");
  return append({Op::kGather, input.type(), {input.id(), displacement.id(), kNoValue, kNoValue}});
}

Value Builder::prefetch(Value input, Value displacement) {
  return append({Op::kPrefetch, input.type(), {input.id(), displacement.id(), kNoValue, kNoValue}});
}

Value Builder::rare(Value mask, Value usual, const RarePath& path, Value x, Value y) {
  if (!y.valid()) y = x;
  require(mask.type() == Type::kMask && x.type() == usual.type() && y.type() == usual.type(),
          "a rare path takes a mask and values of one type");
  return append({Op::kRare,
                 usual.type(),
                 {mask.id(), usual.id(), x.id(), y.id()},
                 std::bit_cast<std::uint64_t>(&path)});
}

Program build_rare_path(const RarePath& path, Type type, Features features) {
  Builder builder(features);
  const Value x = builder.input(storage_type(type));
  const Value y = builder.input(storage_type(type));
  builder.output(path.build(builder, x, y), storage_type(type));
  return builder.finish();
}

Value operator+(Term a, Term b) { return apply(Op::kAdd, a, b); }
Value operator-(Term a, Term b) { return apply(Op::kSub, a, b); }
Value operator*(Term a, Term b) { return apply(Op::kMul, a, b); }
Value operator/(Term a, Term b) { return apply(Op::kDiv, a, b); }
Value operator-(Value x) { return is_float(x.type()) ? x ^ sign_bit(x) : 0 - x; }
Value operator&(Term a, Term b) { return apply(Op::kAnd, a, b); }
Value operator|(Term a, Term b) { return apply(Op::kOr, a, b); }
Value operator^(Term a, Term b) { return apply(Op::kXor, a, b); }
Value operator~(Value x) {
  return x ^ x.builder().from_bits(x.type(), x.type() == Type::kMask ? 1 : ~std::uint64_t{0});
}
Value operator<<(Term x, Term count) { return apply(Op::kShiftLeft, x, count); }
Value operator>>(Term x, Term count) { return apply(Op::kShiftRightSigned, x, count); }
Value operator==(Term a, Term b) { return apply(Op::kEqual, a, b); }
Value operator!=(Term a, Term b) { return apply(Op::kNotEqual, a, b); }
Value operator<(Term a, Term b) { return apply(Op::kLess, a, b); }
Value operator<=(Term a, Term b) { return apply(Op::kLessEqual, a, b); }
Value operator>(Term a, Term b) { return apply(Op::kLess, b, a); }
Value operator>=(Term a, Term b) { return apply(Op::kLessEqual, b, a); }

}  // namespace shapejit::ir
