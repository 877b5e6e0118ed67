#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ir/program.hpp"

namespace shapejit::ir {

// A value under construction. It is valid as long as its Builder.
class Value {
 public:
  Value() = default;
  Value(Builder* builder, ValueId id) : builder_(builder), id_(id) {}

  Builder& builder() const { return *builder_; }
  ValueId id() const { return id_; }
  Type type() const;
  bool valid() const { return builder_ != nullptr; }

 private:
  Builder* builder_ = nullptr;
  ValueId id_ = kNoValue;
};

// A value, or a number that takes the type of the value beside it.
class Term {
 public:
  Term(Value value) : value_(value) {}
  template <std::floating_point T>
  Term(T number) : real_(static_cast<double>(number)) {}
  template <std::integral T>
  Term(T number) : integer_(static_cast<std::int64_t>(number)) {}

  Value value() const { return value_; }
  Value as(Builder& builder, Type type) const;

 private:
  Value value_;
  double real_ = 0;
  std::optional<std::int64_t> integer_;
};

// Builds a Program. It shares common subexpressions, folds constants and applies exact identities as
// instructions arrive, and drops dead code at the end. Nothing is contracted or reassociated.
// Operands of one operation have one type; mixing types throws std::logic_error.
class Builder {
 public:
  explicit Builder(Features features = {});
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  const Features& features() const { return program_.features; }

  // Declares the next input, and gives its value widened to the dtype's compute type.
  Value input(DType dtype);
  // Declares the next output. The value has the dtype's compute type; f16 and bf16 are rounded to nearest.
  void output(Value value, DType dtype);
  Program finish();

  // Appends a whole program, with `inputs` in place of its own, and gives its outputs' values.
  std::vector<Value> inline_program(const Program& program, std::span<const Value> inputs);
  // The same, with its inputs declared as the next ones of this program.
  std::vector<Value> inline_with_inputs(const Program& program);
  // The general form of every operation below.
  Value append(Instruction instruction);

  Value constant(Type type, double value);
  Value integer(Type type, std::int64_t value);
  Value from_bits(Type type, std::uint64_t bits);
  Value mask(bool value) { return from_bits(Type::kMask, value ? 1 : 0); }
  // The bits of a value that is known now.
  std::optional<std::uint64_t> constant_bits(Value value) const;
  // The same as a number; exact except for an i64 beyond 2^53.
  std::optional<double> constant_value(Value value) const;
  Type type_of(ValueId id) const { return program_.instructions[id].type; }

  // Floats only, with one rounding.
  Value fma(Term a, Term b, Term c);   // a * b + c
  Value fms(Term a, Term b, Term c);   // a * b - c
  Value fnma(Term a, Term b, Term c);  // c - a * b
  Value sqrt(Value x);
  Value round(Value x, Rounding rounding = Rounding::kNearestEven);
  Value copysign(Term magnitude, Term sign);

  // `a < b ? a : b` and `a > b ? a : b`: NaN and a tie of zeros give b.
  Value min(Term a, Term b);
  Value max(Term a, Term b);
  // Floats only. NaN in either gives NaN, and -0 is below +0.
  Value minimum(Term a, Term b);
  Value abs(Value x);
  Value and_not(Term a, Term b);  // a & ~b
  Value shift_right_unsigned(Term x, Term count);
  // The upper half of the product of the low `bits` of a and b, which are unsigned. `bits` is their type's
  // width, or 16 in an i32.
  Value multiply_high(Value a, Value b, int bits);
  // (2^(64 + n) - 1) / x for an unsigned i64 whose highest set bit is n, which fills 64 bits. 0 for 0.
  Value scaled_reciprocal(Value x);
  Value select(Value mask, Term if_true, Term if_false);

  // Between the four number types. Integers wrap, and results that are floats are correctly rounded.
  // A float becomes an integer by truncation; NaN and values out of range give the lowest integer.
  Value convert(Value x, Type type);
  // Between types of one width.
  Value bitcast(Value x, Type type);
  // The nearest f16 or bf16 to an f32, as an f32.
  Value round_to_f16(Value x);
  Value round_to_bf16(Value x);

  // These five need Features::exponent_ops. Subnormals count at their true value.
  Value scale(Value x, Value n);       // x * 2^floor(n), rounded once
  Value exponent(Value x);             // floor(log2(|x|)) as a float: -inf for 0, inf for inf
  Value reciprocal_estimate(Value x);  // relative error under 2^-14
  Value rsqrt_estimate(Value x);       // relative error under 2^-14
  // |x| / 2^exponent(x), in [1, 2): 1 for 0 and for inf.
  Value mantissa(Value x, Negative negative = Negative::kAsMagnitude);

  // table[index mod size]. The index is an integer as wide as the entries.
  Value lookup(const Table& table, Value index);
  // Replaces each byte of an i32, which must be under 16, with its entry.
  Value look_up_bytes(const ByteTable& table, Value indices);
  // What lies `displacement` elements after the one that an input stands for. Both must be in its operand.
  // Nothing else may read that input.
  Value gather(Value input, Value displacement);
  // Asks for the ends of the lanes that such a gather would read, if they share a displacement. Its value
  // means nothing, but must be an output.
  Value prefetch(Value input, Value displacement);
  // `mask ? path(x, y) : usual`, where the path runs only if some lane needs it. x, y and the result have
  // one type. Inside, the path may use wider types at no cost to the rest of the program.
  Value rare(Value mask, Value usual, const RarePath& path, Value x, Value y = {});

  Value binary(Op op, Term a, Term b);

 private:
  bool has_clear_low_half(ValueId id, int depth) const;
  Value ternary(Op op, Term a, Term b, Term c);
  Value unary(Op op, Value x, std::uint64_t immediate = 0);
  std::optional<Value> fold(const Instruction& instruction);
  std::optional<Value> simplify(const Instruction& instruction);
  std::optional<Value> add_as_integers(const Instruction& sum);
  std::optional<Value> simplify_comparison(const Instruction& comparison);
  std::optional<Value> simplify_xor(const Instruction& instruction);
  Value intern(const Instruction& instruction);

  Program program_;
  std::vector<ValueId> buckets_;  // open addressing over program_.instructions
};

inline Type Value::type() const { return builder_->type_of(id_); }

// The program of a rare path over two inputs of `type`.
Program build_rare_path(const RarePath& path, Type type, Features features);

// Integers wrap. Their division truncates, gives 0 for a divisor of 0, and never traps.
Value operator+(Term a, Term b);
Value operator-(Term a, Term b);
Value operator*(Term a, Term b);
Value operator/(Term a, Term b);
Value operator-(Value x);

// On masks, integers and the bits of floats. A number beside a float is a float, not a bit pattern.
Value operator&(Term a, Term b);
Value operator|(Term a, Term b);
Value operator^(Term a, Term b);
Value operator~(Value x);

// Integers only; `>>` keeps the sign. A count that is negative or past the width shifts every bit out.
Value operator<<(Term x, Term count);
Value operator>>(Term x, Term count);

// Each gives a mask, and only `!=` holds for NaN. `~(a < b)` costs no more than `a < b`.
Value operator==(Term a, Term b);
Value operator!=(Term a, Term b);
Value operator<(Term a, Term b);
Value operator<=(Term a, Term b);
Value operator>(Term a, Term b);
Value operator>=(Term a, Term b);

}  // namespace shapejit::ir
