#pragma once

#include <shapejit/dtype.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/sum_step.hpp"

namespace shapejit::ir {

// What a lane holds while it is in a register. DType says what it is in memory.
enum class Type : std::uint8_t { kMask, kI32, kI64, kF32, kF64 };

constexpr bool is_float(Type type) { return type == Type::kF32 || type == Type::kF64; }
constexpr bool is_wide(Type type) { return type == Type::kI64 || type == Type::kF64; }
constexpr int bits_of(Type type) { return is_wide(type) ? 64 : 32; }
constexpr int bytes_of(Type type) { return bits_of(type) / 8; }
constexpr std::uint64_t sign_bit_of(Type type) { return std::uint64_t{1} << (bits_of(type) - 1); }
constexpr Type integer_like(Type type) { return is_wide(type) ? Type::kI64 : Type::kI32; }
constexpr Type float_like(Type type) { return is_wide(type) ? Type::kF64 : Type::kF32; }

constexpr Type compute_type(DType dtype) {
  if (dtype == DType::kBool) return Type::kMask;
  const Type integer = size_of(dtype) == 8 ? Type::kI64 : Type::kI32;
  return is_floating(dtype) ? float_like(integer) : integer;
}

// The dtype that stores a compute type without loss.
constexpr DType storage_type(Type type) {
  constexpr std::array kStorage{DType::kBool, DType::kI32, DType::kI64, DType::kF32, DType::kF64};
  return kStorage[static_cast<std::size_t>(type)];
}

// Every operation but a scan works lane by lane. Builder documents what each one means.
enum class Op : std::uint8_t {
  kInput,     // immediate: the input's index
  kConstant,  // immediate: the lane's bits
  kAdd,
  kSub,
  kMul,
  kDiv,
  kFma,
  kFms,
  kFnma,
  kSqrt,
  kMin,
  kMax,
  kMinimum,
  kMulHigh,  // immediate: the bits of each factor
  kAnd,
  kOr,
  kXor,
  kAndNot,
  kShiftLeft,
  kShiftRight,
  kShiftRightSigned,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kNotLess,
  kNotLessEqual,
  kSelect,
  kXorAnd,  // a ^ (b & c) on floats, which gives a magnitude its sign in one instruction
  kRound,   // immediate: a Rounding
  kConvert,
  kBitcast,
  kRoundToF16,
  kScaledReciprocal,
  kScale,
  kExponent,
  kMantissa,  // immediate: a Negative
  kReciprocalEstimate,
  kRsqrtEstimate,
  kRunningSum,  // see scan.hpp
  kRunningProduct,
  kLookup,       // immediate: the address of a Table
  kLookupBytes,  // immediate: the address of a ByteTable
  kGather,       // of an input, and a displacement
  kPrefetch,     // the same
  kRare,         // immediate: the address of a RarePath
};

enum class Rounding : std::uint8_t { kNearestEven, kDown, kUp, kTowardZero };

// What the mantissa of a number under 0 is.
enum class Negative : std::uint8_t { kAsMagnitude, kNaN };

// What a target does cheaply, for functions that can be computed in more than one way.
struct Features {
  bool exponent_ops = false;     // scale, exponent, mantissa and the two estimates may be used
  int register_table_bytes = 0;  // a lookup in a table up to this size is one permute, and no gather
  std::uint8_t sum_steps = bit_of(SumStep::kSingle);  // a bit for each one that a matmul may take

  bool operator==(const Features&) const = default;
};

// Constants for Builder::lookup, with static lifetime. The size is a power of two.
struct Table {
  constexpr Table(const char* name, std::span<const float> entries)
      : name(name), type(Type::kF32), data(entries.data()), size(static_cast<int>(entries.size())) {}
  constexpr Table(const char* name, std::span<const double> entries)
      : name(name), type(Type::kF64), data(entries.data()), size(static_cast<int>(entries.size())) {}

  const char* name;
  Type type;
  const void* data;
  int size;
};

// The same for Builder::look_up_bytes.
struct ByteTable {
  const char* name;
  std::array<std::uint8_t, 16> entries;
};

class Builder;
class Value;

// A slow computation for Builder::rare, with static lifetime. It holds no rare path of its own.
struct RarePath {
  const char* name;
  Value (*build)(Builder&, Value x, Value y);
};

using ValueId = std::int32_t;
inline constexpr ValueId kNoValue = -1;

struct Instruction {
  Op op;
  Type type;
  std::array<ValueId, 4> args{kNoValue, kNoValue, kNoValue, kNoValue};
  std::uint64_t immediate = 0;

  const Table& table() const { return *std::bit_cast<const Table*>(immediate); }
  const ByteTable& byte_table() const { return *std::bit_cast<const ByteTable*>(immediate); }
  const RarePath& rare_path() const { return *std::bit_cast<const RarePath*>(immediate); }
  bool is_displaced() const { return op == Op::kGather || op == Op::kPrefetch; }
  bool operator==(const Instruction&) const = default;
};

// A store keeps the low bits of an integer, rounds to f16, and keeps the high bits for bf16.
struct Output {
  ValueId value;
  DType dtype;

  bool operator==(const Output&) const = default;
};

// Straight-line SSA: a value's id is the position of the instruction that defines it.
// A program does not say where its inputs come from or where its outputs go; a kernel binds them.
struct Program {
  std::vector<DType> inputs;
  std::vector<Instruction> instructions;
  std::vector<Output> outputs;
  Features features;

  // Whether any value takes 64 bits, which halves the lanes of a vector.
  bool is_wide() const;
  // Whether it has a gather, and whether one reads this input.
  bool gathers() const;
  bool gathers_from(std::size_t input) const;
  bool operator==(const Program&) const = default;
};

// Stores its one input as `to`, which has the same compute type.
inline Program copy_program(DType from, DType to, Features features) {
  return {{from}, {{.op = Op::kInput, .type = compute_type(from)}}, {{0, to}}, features};
}

std::string to_string(const Program& program);

// Prints each of a page's programs once, and after that only its number.
class ProgramPrinter {
 public:
  std::string operator()(const Program& program);

 private:
  std::vector<Program> printed_;
};

}  // namespace shapejit::ir
