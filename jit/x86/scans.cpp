#include "x86/scans.hpp"

#include <bit>
#include <cstdint>
#include <utility>

#include "ir/scan.hpp"
#include "x86/operations.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::x86 {
namespace {

constexpr int kScanLaneBytes = 8;

// No product of a vector of factors between this and its reciprocal overflows, or is subnormal.
constexpr double kLargestTameFactor = 0x1p127;

void overwrite(Listing& code, Vec accumulator, Vec value) {
  code.append({.mnemonic = Mnemonic::vmovaps, .dst = accumulator, .tied = accumulator, .b = value});
}

Vec repeat_lane(Listing& code, Vec vector, int lane) {
  LaneMap map;
  map.fill(lane);
  return permute(code, {&vector, 1}, kScanLaneBytes, map);
}

// `lanes` has a bit for each lane of `into` that takes its term. The others stay as they are.
Vec fold_some_lanes(const Fold& fold, Vec into, Vec terms, std::uint32_t lanes) {
  using enum Mnemonic;
  Listing& code = fold.vectors.code;
  if (!code.avx512()) {
    std::uint32_t words = 0;
    for (int lane = 0; lane < fold.vectors.lanes; ++lane) words |= (lanes >> lane & 1U) * 3U << (2 * lane);
    return fold(into, blend_words(code, fold.identity(), terms, words));
  }
  const Mnemonic of_floats = fold.op == ir::Op::kAdd ? vaddpd : vmulpd;
  const Mnemonic of_integers = fold.op == ir::Op::kAdd ? vpaddq : vpmullq;
  return code.define(into.bytes, {.mnemonic = ir::is_float(fold.type) ? of_floats : of_integers,
                                  .tied = into,
                                  .a = into,
                                  .b = terms,
                                  .mask = code.mask_constant(lanes)});
}

// Sklansky's order: in ever larger groups of lanes, the upper half takes the last result of the lower half.
// So neighbours differ by a term, and never by their order of rounding, as they do if lanes are shifted.
Vec scan_lanes(const Fold& fold, Vec terms, int count) {
  for (int half = 1; half < count; half *= 2) {
    LaneMap last_of_lower;
    last_of_lower.fill(kAnyLane);
    std::uint32_t upper = 0;
    for (int lane = 0; lane < fold.vectors.lanes; ++lane) {
      if ((lane & half) == 0) continue;
      last_of_lower[lane] = lane - (lane % half) - 1;
      upper |= 1U << lane;
    }
    terms = fold_some_lanes(fold, terms,
                            permute(fold.vectors.code, {&terms, 1}, kScanLaneBytes, last_of_lower), upper);
  }
  return terms;
}

// Positive if a product of some of the first `count` factors may leave the range of f64.
Gpr find_wild_factors(Vectors vectors, Vec factors, int count) {
  using enum ir::Op;
  const auto number = [&](double value) {
    return vectors.constant(ir::Type::kF64, std::bit_cast<std::uint64_t>(value));
  };
  const auto less = [&](Vec a, Vec b) { return compare(vectors, kLess, ir::Type::kF64, a, b); };
  const Vec size = binary(vectors, kAndNot, ir::Type::kF64, factors, number(-0.0));
  const Vec is_nonzero = less(number(0), size);
  const Vec is_tiny =
      binary(vectors, kAnd, ir::Type::kMask, is_nonzero, less(size, number(1 / kLargestTameFactor)));
  const Vec is_wild = binary(vectors, kOr, ir::Type::kMask, is_tiny, less(number(kLargestTameFactor), size));
  const Gpr found = vectors.code.local();
  vectors.code.clear(found);
  vectors.code.note_lanes(found, is_wild, vectors.code.avx512() ? count : 2 * count);
  return found;
}

// One lane after another, through memory, since constants for this rare path would take the usual one's
// registers. Gives the results, and the last of them in every lane.
std::pair<Vec, Vec> scan_lanes_in_turn(const Fold& fold, Vec carry, Vec terms, int count) {
  Listing& code = fold.vectors.code;
  code.store(Mnemonic::vmovups_store, code.exchange(), terms);
  for (std::int64_t lane = 0; lane < count; ++lane) {
    const Address place = code.exchange() + (lane * kScanLaneBytes);
    carry = fold(carry, code.load(terms.bytes, Mnemonic::vbroadcastsd, place));
    code.store(Mnemonic::vmovsd_store, place, carry.as(kChunkBytes));
  }
  return {code.load(terms.bytes, Mnemonic::vmovups, code.exchange()), carry};
}

}  // namespace

Scan::Scan(Vectors vectors, const ir::Program& program, ir::ValueId scan, Vec carry)
    : fold_{vectors, ir::fold_of_scan(program.instructions[scan].op), program.instructions[scan].type},
      term_type_(program.instructions[program.instructions[scan].args[0]].type),
      carry_(carry.valid() ? vectors.code.accumulator(vectors.code.op(Mnemonic::vmovups, carry))
                           : fold_.accumulator()) {}

Vec Scan::widened(Vec terms) const {
  return term_type_ == fold_.type ? terms : convert(fold_.vectors, term_type_, fold_.type, terms);
}

Vec Scan::across(Vec terms) const {
  const Vec results = fold_(carry_, widened(terms));
  overwrite(fold_.vectors.code, carry_, results);
  return results;
}

// The next vector waits for just one operation, which gives the carry the bits of the last result.
Vec Scan::along(Vec terms, int count) const {
  Listing& code = fold_.vectors.code;
  const Vec own = scan_lanes(fold_, widened(terms), count);
  const Vec results = fold_(carry_, own);
  const Vec next = fold_(carry_, repeat_lane(code, own, count - 1));
  // A vector of f32 factors cannot overflow in f64, and underflows only where any f32 result is 0.
  if (fold_.op == ir::Op::kMul && term_type_ == ir::Type::kF64 && count > 1) {
    code.accumulator(results);
    code.accumulator(next);
    code.if_positive(find_wild_factors(fold_.vectors, terms, count), [&] {
      const auto [in_turn, last] = scan_lanes_in_turn(fold_, carry_, terms, count);
      overwrite(code, results, in_turn);
      overwrite(code, next, last);
    });
  }
  overwrite(code, carry_, next);
  return results;
}

}  // namespace shapejit::x86
