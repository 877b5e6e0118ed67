#include "x86/narrow_shifts.hpp"

#include <array>

#include "x86/shuffles.hpp"

namespace shapejit::x86 {
namespace {

using enum Mnemonic;

// Each in the order of the IR's shifts.
constexpr std::array kWordShiftsByConstant{vpsllw, vpsrlw, vpsraw};
constexpr std::array kWordShiftsByOneCount{vpsllw_by_one_count, vpsrlw_by_one_count, vpsraw_by_one_count};
constexpr std::array kWordShiftsByLane{vpsllvw, vpsrlvw, vpsravw};
constexpr std::array kDoubleWordShiftsByLane{vpsllvd, vpsrlvd, vpsravd};

Vec shift_lanes(Listing& code, ir::Op op, int lane_bytes, Vec x, ShiftCount count);

// Lanes that no instruction shifts go as the halves of wider ones. Each half is first put where the other
// half's bits cannot enter it.
Vec shift_as_halves(Listing& code, ir::Op op, int lane_bytes, Vec x, ShiftCount count) {
  const bool has_bytes = lane_bytes == 1;
  const Vec low_bits = code.splat(x.bytes, 4, has_bytes ? 0x00FF00FF : 0x0000FFFF);
  const auto low_of = [&](Vec pairs) { return code.op(vandps, low_bits, pairs); };
  const auto high_of = [&](Vec pairs) { return code.op(vandnps, low_bits, pairs); };
  const auto up = [&](Vec pairs) { return code.op(has_bytes ? vpsllw : vpslld, pairs, 8 * lane_bytes); };
  const auto down = [&](Vec pairs) { return code.op(has_bytes ? vpsrlw : vpsrld, pairs, 8 * lane_bytes); };
  const auto shift = [&](Vec pairs, bool is_high) {
    if (count.is_uniform) return shift_lanes(code, op, 2 * lane_bytes, pairs, count);
    return shift_lanes(code, op, 2 * lane_bytes, pairs,
                       {is_high ? down(count.lanes) : low_of(count.lanes), false});
  };
  if (op == ir::Op::kShiftLeft) {
    const Vec low = low_of(shift(x, false));
    return code.op(vorps, low, shift(high_of(x), true));
  }
  const Vec low = op == ir::Op::kShiftRight ? shift(low_of(x), false) : down(shift(up(x), false));
  return code.op(vorps, low, high_of(shift(x, true)));
}

// A uniform count fills the first 64 bits here.
Vec shift_lanes(Listing& code, ir::Op op, int lane_bytes, Vec x, ShiftCount count) {
  const int kind = static_cast<int>(op) - static_cast<int>(ir::Op::kShiftLeft);
  if (lane_bytes == 4) return code.op(kDoubleWordShiftsByLane[kind], x, count.lanes);
  if (lane_bytes == 1 || (!count.is_uniform && !code.avx512()))
    return shift_as_halves(code, op, lane_bytes, x, count);
  if (!count.lanes.valid()) return code.op(kWordShiftsByConstant[kind], x, count.constant);
  return code.op((count.is_uniform ? kWordShiftsByOneCount : kWordShiftsByLane)[kind], x, count.lanes);
}

}  // namespace

Vec shift_narrow_lanes(Listing& code, ir::Op op, int lane_bytes, Vec x, ShiftCount count) {
  if (count.is_uniform && count.lanes.valid())
    count.lanes = code.op(vpsrlq, count.lanes.as(kChunkBytes), 64 - (8 * lane_bytes));
  return shift_lanes(code, op, lane_bytes, x, count);
}

}  // namespace shapejit::x86
