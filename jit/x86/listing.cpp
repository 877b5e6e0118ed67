#include "x86/listing.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include <numeric>
#include <utility>

#include "ir/hash.hpp"

namespace shapejit::x86 {

Listing::Listing(const Target& target) : target_(target) {
  constexpr std::size_t kTypicalInstructions = 512;
  constexpr std::size_t kTypicalLoopsOrGprs = 16;

  instructions_.reserve(kTypicalInstructions);
  vecs_.reserve(kTypicalInstructions);
  gprs_.reserve(kTypicalLoopsOrGprs);
  loops_.reserve(kTypicalLoopsOrGprs);
}

void Listing::weigh(std::int32_t gpr) { gprs_[gpr].weight += weight_at_depth(depth_); }

Address Listing::pool(const void* data, int bytes) {
  const std::size_t alignment = std::min(bytes, 64);
  const std::size_t offset = (pool_.size() + alignment - 1) / alignment * alignment;
  pool_.resize(offset + bytes);
  std::memcpy(&pool_[offset], data, bytes);
  return {Address::kPool, static_cast<std::int64_t>(offset)};
}

Address Listing::table(const void* data, int bytes) {
  const auto known = std::ranges::find(tables_, data, &decltype(tables_)::value_type::first);
  return known != tables_.end() ? known->second : tables_.emplace_back(data, pool(data, bytes)).second;
}

Vec Listing::pooled(VecInfo info, const void* data, int size) {
  const auto slot_for = [&](std::uint64_t hash, const auto& matches) -> auto& {
    for (std::uint64_t i = bucket_of(hash, constants_.size());; ++i) {
      auto& slot = constants_[i & (constants_.size() - 1)];
      if (!slot.second.valid() || (slot.first == hash && matches(vecs_[slot.second.id]))) return slot;
    }
  };
  // Both start empty, since most products have no constants.
  constexpr std::size_t kFirstSlots = 64;
  constexpr std::size_t kTypicalPoolBytes = 1024;
  if (2 * constant_count_ >= std::ssize(constants_)) {
    pool_.reserve(kTypicalPoolBytes);
    for (const auto& old :
         std::exchange(constants_, decltype(constants_)(std::max(kFirstSlots, 4 * constants_.size())))) {
      if (old.second.valid()) slot_for(old.first, [](const VecInfo&) { return false; }) = old;
    }
  }
  std::uint64_t hash = 0;
  bool all_zero = true;
  for (int i = 0; i < size; i += 4) {
    std::uint32_t word = 0;
    std::memcpy(&word, static_cast<const char*>(data) + i, 4);
    hash = mix(hash, word);
    all_zero = all_zero && word == 0;
  }
  auto& slot = slot_for(hash, [&](const VecInfo& other) {
    return other.bytes == info.bytes && other.splat_bytes == info.splat_bytes &&
           std::memcmp(&pool_[other.pool_offset], data, size) == 0;
  });
  if (!slot.second.valid()) {
    info.pool_offset = static_cast<std::int32_t>(pool(data, size).offset);
    info.zero = info.bytes != Vec::kMaskRegister && all_zero;
    slot = {hash, {static_cast<std::int32_t>(vecs_.size()), info.bytes}};
    vecs_.push_back(info);
    ++constant_count_;
  }
  return slot.second;
}

Vec Listing::splat(int bytes, int element_bytes, std::uint64_t bits) {
  if (avx512()) return pooled({.bytes = bytes, .splat_bytes = element_bytes}, &bits, element_bytes);
  // VEX cannot broadcast an operand, so the pool holds the whole vector.
  std::array<std::uint64_t, 4> vector{};
  vector.fill(element_bytes == 8 ? bits : (bits & 0xFFFFFFFF) * 0x100000001);
  return constant(bytes, vector.data());
}

Vec Listing::constant(int bytes, const void* data) { return pooled({.bytes = bytes}, data, bytes); }

Vec Listing::mask_constant(std::uint64_t bits) {
  return pooled({.bytes = Vec::kMaskRegister}, &bits, sizeof bits);
}

Gpr Listing::new_gpr(const GprInfo& info) {
  gprs_.push_back(info);
  return {static_cast<std::int32_t>(gprs_.size()) - 1};
}

Gpr Listing::number(std::int64_t start) {
  const Gpr gpr = local();
  clear(gpr);
  append({.mnemonic = Mnemonic::kAddOffset, .address = {gpr.id, start}});
  return gpr;
}

void Listing::assign(Gpr to, Address address) {
  weigh(to.id);
  append({.mnemonic = Mnemonic::kCopyGpr, .immediate = to.id, .address = address});
  gprs_[to.id].pending = 0;
  ++epoch_;
}

void Listing::advance(Gpr pointer, const Size& bytes) {
  if (!bytes.is_known()) return assign(pointer, at(pointer, bytes));
  gprs_[pointer.id].pending += bytes.constant();
}

Gpr Listing::value_of(const Size& size) {
  const auto known = std::ranges::find(values_, size, [&](Gpr gpr) { return gprs_[gpr.id].size; });
  return known != values_.end() ? *known : values_.emplace_back(counter(size));
}

// An address scales its index by up to 8, so the rows of a tile share a few registers.
std::int32_t Listing::find_index(const Size& bytes) {
  std::int64_t scale = 8;
  for (const Size::Term term : bytes.terms()) scale = std::gcd(scale, std::int64_t{term.multiple});
  Size held;
  for (const Size::Term term : bytes.terms())
    held = held + (term.multiple / scale * Size::symbol(static_cast<int>(term.symbol)));
  return number_of({value_of(held), static_cast<int>(scale)});
}

std::int32_t Listing::number_of(Index index) {
  const auto position = std::ranges::find(indices_, index) - indices_.begin();
  if (position == std::ssize(indices_)) indices_.push_back(index);
  return static_cast<std::int32_t>(position) + 1;
}

Gpr Listing::scratch(Scratch which) {
  Gpr& gpr = scratch_[static_cast<std::size_t>(which)];
  return gpr.id < 0 ? gpr = local() : gpr;
}

void Listing::move_integer(IntegerMove move, Instruction instruction) {
  weigh(scratch(move.gpr).id);
  instruction.immediate = std::bit_cast<std::int32_t>(move);
  append(instruction);
  ++epoch_;
}

void Listing::load_integer(Scratch to, DType dtype, Address address) {
  move_integer({to, dtype}, {.mnemonic = Mnemonic::kLoadInteger, .address = address});
}

// Interleaved copies ask for the same one, each after the last.
void Listing::take_first_lane(Scratch to, DType dtype, Vec vector) {
  const auto touches_it = [&](const Instruction& each) {
    const bool loads = each.mnemonic == Mnemonic::kLoadInteger || each.mnemonic == Mnemonic::kTakeLowHalf;
    return each.mnemonic >= Mnemonic::kLoopBegin ||
           (loads && std::bit_cast<IntegerMove>(each.immediate).gpr == to);
  };
  const auto latest = std::find_if(instructions_.rbegin(), instructions_.rend(), touches_it);
  if (latest != instructions_.rend() && latest->mnemonic == Mnemonic::kLoadInteger &&
      latest->a.id == vector.id)
    return;
  move_integer({to, dtype}, {.mnemonic = Mnemonic::kLoadInteger, .a = vector});
}

void Listing::store_integer(IntegerStore how, Address address, DType dtype, Scratch from) {
  move_integer({from, dtype, how}, {.mnemonic = Mnemonic::kStoreInteger, .address = address});
}

void Listing::take_low_half(Scratch to, Scratch pair) {
  move_integer({to, DType::kI32}, {.mnemonic = Mnemonic::kTakeLowHalf, .address = at(scratch(pair))});
}

Address Listing::frame(int bytes) {
  return {Address::kFrame, std::exchange(frame_bytes_, frame_bytes_ + (bytes + 63) / 64 * 64)};
}

Address Listing::exchange() {
  if (!exchange_.valid()) exchange_ = frame(3 * kExchangeStride);
  return exchange_;
}

Vec Listing::per_lane(LaneOp operation, int lanes, Vec x, Vec y) {
  store(Mnemonic::vmovups_store, exchange(), x);
  if (y.valid()) store(Mnemonic::vmovups_store, exchange() + kExchangeStride, y);
  append({.mnemonic = Mnemonic::kPerLane,
          .immediate = static_cast<int>(operation) | lanes << 8,
          .address = exchange()});
  return load(x.bytes, Mnemonic::vmovups, exchange() + 2L * kExchangeStride);
}

Gpr Listing::counter_for_depth() {
  if (std::ssize(counters_) <= depth_) counters_.resize(depth_ + 1);
  if (counters_[depth_].id < 0) counters_[depth_] = local();
  return counters_[depth_];
}

void Listing::apply_pending_advances() {
  for (std::int32_t id = 0; id < std::ssize(gprs_); ++id) {
    if (gprs_[id].pending != 0)
      append({.mnemonic = Mnemonic::kAddOffset, .address = {id, std::exchange(gprs_[id].pending, 0)}});
  }
  ++epoch_;
}

int Listing::begin_loop(Loop loop) {
  apply_pending_advances();
  loop.begin = static_cast<int>(instructions_.size());
  const int index = static_cast<int>(loops_.size());
  loops_.push_back(loop);
  append({Mnemonic::kLoopBegin, index});
  ++depth_;
  weigh(loop.counter.id);
  return index;
}

void Listing::end_loop(int index) {
  apply_pending_advances();
  --depth_;
  loops_[index].end = static_cast<int>(instructions_.size());
  append({Mnemonic::kLoopEnd, index});
}

}  // namespace shapejit::x86
