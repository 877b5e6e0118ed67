#include "x86/liveness.hpp"

#include <algorithm>

namespace shapejit::x86 {
namespace {

bool is_plain_load(const Instruction& instruction) {
  const Mnemonic mnemonic = instruction.mnemonic;
  return instruction.address.valid() && !instruction.mask.valid() &&
         (mnemonic == Mnemonic::vmovups || mnemonic == Mnemonic::vbroadcastss ||
          mnemonic == Mnemonic::vbroadcastsd);
}

// Whether memory or a pointer may differ after it.
bool is_barrier(Mnemonic mnemonic) { return traits_of(mnemonic).stores() || mnemonic > Mnemonic::kClear; }

void list_uses(const Listing& listing, Liveness& liveness) {
  liveness.uses.reserve(3 * listing.instructions().size());
  liveness.first_use.reserve(listing.instructions().size() + 1);
  int depth = 0;
  for (const Instruction& each : listing.instructions()) {
    liveness.first_use.push_back(static_cast<int>(liveness.uses.size()));
    if (each.mnemonic == Mnemonic::kLoopBegin) ++depth;
    if (each.mnemonic == Mnemonic::kLoopEnd) --depth;
    for (const int id : {each.tied.id, each.a.id, each.b.id, each.c.id, each.mask.id}) {
      if (id >= 0) liveness.uses.push_back({id, kNever, depth});
    }
  }
  liveness.first_use.push_back(static_cast<int>(liveness.uses.size()));
}

void link_uses(const Listing& listing, Liveness& liveness) {
  const auto instructions = listing.instructions();
  int next_barrier = kNever;
  for (int position = static_cast<int>(instructions.size()) - 1; position >= 0; --position) {
    const Instruction& instruction = instructions[position];
    if (instruction.dst.valid()) {
      Liveness::Value& value = liveness.values[instruction.dst.id];
      value.defined = position;
      value.deferrable =
          is_plain_load(instruction) && value.first_use == value.last_use && value.last_use <= next_barrier;
    }
    const auto uses =
        std::span(liveness.uses).subspan(liveness.first_use[position], liveness.uses_at(position).size());
    for (Liveness::Use& use : uses) use.next = liveness.values[use.id].first_use;
    for (const Liveness::Use& use : uses) {
      Liveness::Value& value = liveness.values[use.id];
      value.first_use = position;
      value.last_use = std::max(value.last_use, position);
    }
    if (is_barrier(instruction.mnemonic)) next_barrier = position;
  }
}

// A value that is used in a loop and defined outside it lives to the loop's end. Loops are ordered by their
// beginnings, so the first that starts after the definition and holds the last use is the outermost.
int end_of_life(const Liveness::Value& value, std::span<const Loop> loops) {
  auto loop = std::ranges::upper_bound(loops, value.defined, {}, &Loop::begin);
  for (; loop != loops.end() && loop->begin < value.last_use; ++loop) {
    if (loop->end > value.last_use) return loop->end;
  }
  return value.last_use;
}

void find_pressure(const Listing& listing, Liveness& liveness) {
  std::vector<std::array<int, 2>> live(listing.instructions().size() + 1);
  for (std::size_t id = 0; id < liveness.values.size(); ++id) {
    const Liveness::Value& value = liveness.values[id];
    if (value.defined < 0 || value.last_use < 0 || value.deferrable) continue;
    const int kind = class_of(listing.vecs()[id].bytes);
    ++live[value.defined][kind];
    --live[end_of_life(value, listing.loops())][kind];
  }
  for (std::size_t position = 1; position < live.size(); ++position) {
    live[position] = {live[position][0] + live[position - 1][0], live[position][1] + live[position - 1][1]};
  }
  for (const Loop& loop : listing.loops()) {
    std::array<int, 2> peak{};
    for (int position = loop.begin; position < loop.end; ++position) {
      for (const int kind : {0, 1})
        peak[kind] = std::max(peak[kind], live[position][kind] - live[loop.begin][kind]);
    }
    liveness.pressure.push_back(peak);
  }
}

}  // namespace

Liveness::Liveness(const Listing& listing) : values(listing.vecs().size()) {
  list_uses(listing, *this);
  link_uses(listing, *this);
  find_pressure(listing, *this);
}

}  // namespace shapejit::x86
