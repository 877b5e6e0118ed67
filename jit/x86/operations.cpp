#include "x86/operations.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <stdexcept>

#include "x86/shuffles.hpp"

namespace shapejit::x86 {
namespace {

using enum Mnemonic;
using ir::Op;
using ir::Type;

Vec multiply_i64(Listing& code, Vec a, Vec b) {
  const Vec a_high = code.op(vpmuludq, code.op(vpsrlq, a, 32), b);
  const Vec b_high = code.op(vpmuludq, a, code.op(vpsrlq, b, 32));
  const Vec cross = code.op(vpsllq, code.op(vpaddq, a_high, b_high), 32);
  return code.op(vpaddq, code.op(vpmuludq, a, b), cross);
}

// A double holds the quotient closely enough that truncating it is exact.
Vec divide_i32(Vectors vectors, Vec a, Vec b) {
  Listing& code = vectors.code;
  const auto divide = [&](Vec x, Vec y) {
    const Vec dividend = code.resize(2 * x.bytes, vcvtdq2pd, x);
    return code.resize(x.bytes, vcvttpd2dq,
                       code.op(vdivpd, dividend, code.resize(2 * x.bytes, vcvtdq2pd, y)));
  };
  Vec quotient;
  if (a.bytes < code.target().vector_bytes()) {
    quotient = divide(a, b);
  } else {
    const Vec low = divide(a.as(a.bytes / 2), b.as(a.bytes / 2));
    const Vec high_a = upper_half(code, a);
    quotient = join_halves(code, low, divide(high_a, upper_half(code, b)));
  }
  const Vec zero = vectors.constant(Type::kI32, 0);
  return vectors.select(Type::kI32, compare(vectors, Op::kEqual, Type::kI32, b, zero), zero, quotient);
}

Vec integer_binary(Vectors vectors, Op op, Type type, Vec a, Vec b) {
  Listing& code = vectors.code;
  const bool wide = ir::is_wide(type);
  const bool native = !wide || code.avx512();
  switch (op) {
    case Op::kAdd:
      return code.op(sized(vpaddd, wide), a, b);
    case Op::kSub:
      return code.op(sized(vpsubd, wide), a, b);
    case Op::kMul:
      return native ? code.op(sized(vpmulld, wide), a, b) : multiply_i64(code, a, b);
    case Op::kDiv:
      return wide ? code.per_lane(LaneOp::kDivideI64, vectors.lanes, a, b) : divide_i32(vectors, a, b);
    case Op::kMin:
      return native ? code.op(sized(vpminsd, wide), a, b)
                    : vectors.select(type, code.op(vpcmpgtq, b, a), a, b);
    case Op::kMax:
      return native ? code.op(sized(vpmaxsd, wide), a, b)
                    : vectors.select(type, code.op(vpcmpgtq, a, b), a, b);
    case Op::kShiftLeft:
      return code.op(sized(vpsllvd, wide), a, b);
    case Op::kShiftRight:
      return code.op(sized(vpsrlvd, wide), a, b);
    default: {
      if (native) return code.op(sized(vpsravd, wide), a, b);
      const Vec sign = code.op(vpcmpgtq, code.zero(a.bytes), a);
      return code.op(vxorps, code.op(vpsrlvq, code.op(vxorps, a, sign), b), sign);
    }
  }
}

Vec logic(Vectors vectors, Op op, Type type, Vec a, Vec b) {
  constexpr std::array kOnVectors{vandps, vorps, vxorps, vandnps};
  constexpr std::array kOnMasks{kandw, korw, kxorw, kandnw};
  const int index = static_cast<int>(op) - static_cast<int>(Op::kAnd);
  const Mnemonic mnemonic =
      a.bytes == Vec::kMaskRegister ? kOnMasks[index] : sized(kOnVectors[index], ir::is_wide(type));
  return op == Op::kAndNot ? vectors.code.op(mnemonic, b, a) : vectors.code.op(mnemonic, a, b);
}

// Each half is exact as a double once it sits under a large power of two, so only their sum rounds.
Vec convert_i64_to_f64(Vectors vectors, Vec x) {
  Listing& code = vectors.code;
  const auto number = [&](double value) {
    return vectors.constant(Type::kF64, std::bit_cast<std::uint64_t>(value));
  };
  const Vec low = code.op(vblendps, x, number(0x1p52), 0b10101010);
  const Vec high = code.op(vxorps, code.op(vpsrlq, x, 32), number(0x1p84 + 0x1p63));
  const Vec sum = code.op(vaddpd, code.op(vsubpd, high, number(0x1p84 + 0x1p63 + 0x1p52)), low);
  // Rounding down would give 0 the sign of a difference.
  return code.op(vandnpd, code.op(vpcmpeqq, x, code.zero(x.bytes)), sum);
}

// Past 2^53 the low 11 bits become one sticky bit. A double then holds the number, which is rounded only
// once.
Vec convert_i64_to_f32(Vectors vectors, Vec x) {
  Listing& code = vectors.code;
  const auto number = [&](std::uint64_t value) { return vectors.constant(Type::kI64, value); };
  const Vec excess = code.op(vpsrlq, code.op(vpaddq, x, number(std::uint64_t{1} << 53U)), 54);
  const Vec lost = code.op(vpsignd, number(0x7FF), excess);  // 0 unless there is an excess
  const Vec carried = code.op(vpaddq, code.op(vandpd, x, lost), lost);
  const Vec sticky = code.op(vandnpd, lost, code.op(vorpd, x, carried));
  return code.resize(vectors.bytes(Type::kF32), vcvtpd2ps, convert_i64_to_f64(vectors, sticky));
}

// The significand, moved to the top of the lane, is shifted down by what the exponent lacks of 63. NaN and
// whatever is too large become 2^63 first, whose bits are those of the lowest integer with either sign.
Vec convert_f64_to_i64(Vectors vectors, Vec x) {
  Listing& code = vectors.code;
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63U;
  constexpr auto kLimit = std::bit_cast<std::uint64_t>(0x1p63);
  const auto number = [&](std::uint64_t bits) { return vectors.constant(Type::kI64, bits); };
  const Vec size = code.op(vminpd, code.op(vandpd, x, number(~kSign)), number(kLimit));
  const Vec significand = code.op(vorpd, code.op(vpsllq, size, 11), number(kSign));
  const Vec lacking = code.op(vpsubq, number(kLimit >> 52U), code.op(vpsrlq, size, 52));
  const Vec magnitude = code.op(vpsrlvq, significand, lacking);
  const Vec sign = code.op(vpcmpgtq, code.zero(x.bytes), x);
  return code.op(vpsubq, code.op(vxorpd, magnitude, sign), sign);
}

// From the four products of the halves. No sum overflows, since each adds at most one half to a product.
Vec multiply_high_i64(Vectors vectors, Vec a, Vec b) {
  Listing& code = vectors.code;
  const auto high = [&](Vec x) { return code.op(vpsrlq, x, 32); };
  const auto multiply_add = [&](Vec x, Vec y, Vec addend) {
    return code.op(vpaddq, code.op(vpmuludq, x, y), addend);
  };
  const Vec a_high = high(a);
  const Vec b_high = high(b);
  const Vec first = multiply_add(a_high, b, high(code.op(vpmuludq, a, b)));
  const Vec second =
      multiply_add(a, b_high, code.op(vandpd, first, vectors.constant(Type::kI64, 0xFFFFFFFF)));
  const Vec top = multiply_add(a_high, b_high, high(first));
  return code.op(vpaddq, top, high(second));
}

Vec gather_from_table(Vectors vectors, const ir::Table& table, Vec index) {
  Listing& code = vectors.code;
  const int size = ir::bytes_of(table.type);
  const Vec wrapped = code.op(sized(vandps, size == 8), index, vectors.constant(table.type, table.size - 1));
  // The instruction destroys its mask, so that must be a value of its own.
  const Vec all = vectors.constant(Type::kMask, 1);
  const Vec mask = code.avx512() ? code.op(korw, all, all) : code.op(vpcmpeqd, wrapped, wrapped);
  return code.define(index.bytes, {.mnemonic = sized(vgatherdps, size == 8),
                                   .immediate = size,
                                   .tied = code.cleared(index.bytes),
                                   .a = wrapped,
                                   .c = code.avx512() ? Vec{} : mask,
                                   .mask = code.avx512() ? mask : Vec{},
                                   .address = code.table(table.data, table.size * size)});
}

void multiply_add_pairs(Vectors vectors, Vec accumulator, Vec a, Vec b) {
  Listing& code = vectors.code;
  if (code.target().bf16_dot == PairDot::kNative) {
    return code.append({.mnemonic = vdpbf16ps, .dst = accumulator, .tied = accumulator, .a = a, .b = b});
  }
  const Vec high = vectors.constant(Type::kI32, 0xFFFF0000);
  const Vec a_high = code.op(vandps, a, high);
  multiply_add(vectors, ir::SumStep::kSingle, Type::kF32, accumulator, a_high, code.op(vandps, b, high));
  const Vec a_low = code.op(vpslld, a, 16);
  multiply_add(vectors, ir::SumStep::kSingle, Type::kF32, accumulator, a_low, code.op(vpslld, b, 16));
}

}  // namespace

Vec binary(Vectors vectors, Op op, Type type, Vec a, Vec b) {
  if (op >= Op::kAnd && op <= Op::kAndNot) return logic(vectors, op, type, a, b);
  if (!ir::is_float(type)) return integer_binary(vectors, op, type, a, b);
  const auto apply = [&](Mnemonic mnemonic) {
    return vectors.code.op(sized(mnemonic, ir::is_wide(type)), a, b);
  };
  switch (op) {
    case Op::kAdd:
      return apply(vaddps);
    case Op::kSub:
      return apply(vsubps);
    case Op::kMul:
      return apply(vmulps);
    case Op::kDiv:
      return apply(vdivps);
    case Op::kMin:
      return apply(vminps);
    case Op::kMax:
      return apply(vmaxps);
    case Op::kMinimum: {
      // The two orders differ only for NaN and for zeros. Or-ing their bits then gives NaN, or -0.
      const Vec first = apply(vminps);
      return logic(vectors, Op::kOr, type, first, binary(vectors, Op::kMin, type, b, a));
    }
    case Op::kScale:
      return apply(vscalefps);
    default:
      throw std::logic_error("x86: not a binary operation on floats");
  }
}

Vec multiply_high(Vectors vectors, int bits, Vec a, Vec b) {
  Listing& code = vectors.code;
  if (bits == 64) return multiply_high_i64(vectors, a, b);
  if (bits == 16) return code.op(vpmulhuw, code.op(vandps, a, vectors.constant(Type::kI32, 0xFFFF)), b);
  const Vec even = code.op(vpmuludq, a, b);
  const Vec odd_of_a = code.op(vpsrlq, a, 32);
  const std::array products{even, code.op(vpmuludq, odd_of_a, code.op(vpsrlq, b, 32))};
  const int lanes = a.bytes / 4;
  LaneMap high_words{};
  for (int lane = 0; lane < lanes; ++lane) high_words[lane] = lane % 2 == 0 ? lane + 1 : lanes + lane;
  return permute(code, products, 4, high_words);
}

Vec shift_by_constant(Vectors vectors, Op op, Type type, Vec x, std::uint64_t count) {
  const bool wide = ir::is_wide(type);
  if (op == Op::kShiftRightSigned && wide && !vectors.code.avx512()) {
    if (count >= 63) return vectors.code.op(vpcmpgtq, vectors.code.zero(x.bytes), x);
    return binary(vectors, op, type, x, vectors.constant(type, count));
  }
  constexpr std::array kShifts{vpslld, vpsrld, vpsrad};
  const Mnemonic shift = kShifts[static_cast<int>(op) - static_cast<int>(Op::kShiftLeft)];
  return vectors.code.op(sized(shift, wide), x, static_cast<int>(std::min<std::uint64_t>(count, 64)));
}

Vec compare(Vectors vectors, Op op, Type type, Vec a, Vec b) {
  Listing& code = vectors.code;
  const bool wide = ir::is_wide(type);
  constexpr std::array kPredicates{0, 4, 1, 2, 5, 6};  // the same for vcmp and vpcmp, in the order of Op
  const int predicate = kPredicates[static_cast<int>(op) - static_cast<int>(Op::kEqual)];
  if (code.avx512()) {
    return code.define(Vec::kMaskRegister, {.mnemonic = sized(ir::is_float(type) ? vcmpps_k : vpcmpd, wide),
                                            .immediate = predicate,
                                            .a = a,
                                            .b = b});
  }
  if (ir::is_float(type)) return vectors.to_mask(code.op(sized(vcmpps, wide), a, b, predicate), type);
  const bool equality = op == Op::kEqual || op == Op::kNotEqual;
  if (op == Op::kLess || op == Op::kNotLess) std::swap(a, b);
  Vec result = code.op(sized(equality ? vpcmpeqd : vpcmpgtd, wide), a, b);
  if (op == Op::kNotEqual || op == Op::kLessEqual || op == Op::kNotLess)
    result = code.op(vxorps, result, code.splat(a.bytes, 4, ~0U));
  return vectors.to_mask(result, type);
}

Vec convert(Vectors vectors, Type from, Type to, Vec x) {
  Listing& code = vectors.code;
  if (from == Type::kI64 && to == Type::kI32) return vectors.low_words(x);
  if (!code.avx512() && from == Type::kI64) {
    return to == Type::kF64 ? convert_i64_to_f64(vectors, x) : convert_i64_to_f32(vectors, x);
  }
  if (!code.avx512() && to == Type::kI64 && ir::is_float(from)) {
    return convert_f64_to_i64(vectors, from == Type::kF32 ? code.resize(vectors.bytes(to), vcvtps2pd, x) : x);
  }
  // From and to i32, i64, f32 and f64.
  constexpr std::array<std::array<Mnemonic, 4>, 4> kConversions{
      {{vmovaps, vpmovsxdq, vcvtdq2ps, vcvtdq2pd},
       {vpmovqd, vmovaps, vcvtqq2ps, vcvtqq2pd},
       {vcvttps2dq, vcvttps2qq, vmovaps, vcvtps2pd},
       {vcvttpd2dq, vcvttpd2qq, vcvtpd2ps, vmovaps}}};
  return code.resize(vectors.bytes(to), kConversions[static_cast<int>(from) - 1][static_cast<int>(to) - 1],
                     x);
}

Vec xor_and(Vectors vectors, Type type, Vec a, Vec b, Vec c) {
  if (!vectors.code.avx512()) return logic(vectors, Op::kXor, type, a, logic(vectors, Op::kAnd, type, b, c));
  constexpr int kTruthTable = 0xF0 ^ (0xCC & 0xAA);
  return vectors.code.define(a.bytes, {.mnemonic = sized(vpternlogd, ir::is_wide(type)),
                                       .immediate = kTruthTable,
                                       .tied = a,
                                       .a = b,
                                       .b = c});
}

Vec look_up(Vectors vectors, const ir::Table& table, Vec index, WordIndices& word_indices) {
  Listing& code = vectors.code;
  const bool wide = ir::is_wide(table.type);
  const int table_bytes = table.size * (wide ? 8 : 4);
  const int permute_bytes = code.target().features().register_table_bytes;
  if (table_bytes > 2 * permute_bytes) return gather_from_table(vectors, table, index);

  // The permutes run at full width, whatever the lanes; a short table is repeated to fill a register.
  const int bytes = code.target().vector_bytes();
  const auto part = [&](int offset) {
    std::array<char, 64> entries{};
    for (int i = 0; i < bytes; i += table_bytes)
      std::memcpy(&entries[i], static_cast<const char*>(table.data) + offset, std::min(bytes, table_bytes));
    return code.constant(bytes, entries.data());
  };
  Vec selector = index.as(bytes);
  if (wide && !code.avx512()) {
    Vec& words = word_indices[index.id];
    if (!words.valid()) {
      const Vec doubled = code.op(vpermilps, code.op(vpaddd, selector, selector), 0b10100000);
      words = code.op(vorps, doubled, code.splat(bytes, 8, std::uint64_t{1} << 32U));
    }
    selector = words;
  }
  const auto permute_from = [&](int offset) {
    if (!code.avx512() || table_bytes <= bytes)
      return code.op(sized(vpermps, wide && code.avx512()), selector, part(offset));
    return code.define(
        bytes,
        {.mnemonic = sized(vpermi2ps, wide), .tied = selector, .a = part(offset), .b = part(offset + bytes)});
  };
  if (table_bytes <= permute_bytes) return permute_from(0).as(index.bytes);

  const Vec upper = code.avx512()
                        ? code.define(Vec::kMaskRegister, {.mnemonic = sized(vptestmd, wide),
                                                           .a = index,
                                                           .b = vectors.constant(table.type, table.size / 2)})
                        : code.op(vpslld, selector, 28);
  const Vec low = permute_from(0);
  const Vec high = permute_from(permute_bytes);
  if (code.avx512()) return vectors.select(table.type, upper, high.as(index.bytes), low.as(index.bytes));
  return code.define(bytes, {.mnemonic = vblendvps, .a = low, .b = high, .c = upper}).as(index.bytes);
}

Vec look_up_bytes(Listing& code, const ir::ByteTable& table, Vec indices) {
  const std::array in_each_chunk{table.entries, table.entries, table.entries, table.entries};
  return code.op(vpshufb, code.constant(indices.bytes, in_each_chunk.data()), indices);
}

void multiply_add(Vectors vectors, ir::SumStep step, Type type, Vec accumulator, Vec a, Vec b) {
  if (step == ir::SumStep::kBf16Pairs) return multiply_add_pairs(vectors, accumulator, a, b);
  const bool wide = ir::is_wide(type);
  if (ir::is_float(type)) {
    return vectors.code.append(
        {.mnemonic = sized(vfmadd231ps, wide), .dst = accumulator, .tied = accumulator, .a = a, .b = b});
  }
  const Vec product = binary(vectors, Op::kMul, type, a, b);
  vectors.code.append({.mnemonic = sized(vpaddd, wide),
                       .dst = accumulator,
                       .tied = accumulator,
                       .a = accumulator,
                       .b = product});
}

int temporaries_of(ir::SumStep step, const Target& target) {
  return step == ir::SumStep::kBf16Pairs && target.bf16_dot == PairDot::kEmulated ? 2 : 0;
}

}  // namespace shapejit::x86
