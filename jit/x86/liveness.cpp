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

// The values that are alive at one position.
struct Alive {
  std::array<int, 2> values{};
  int accumulators = 0;
};

std::vector<Alive> count_alive(const Listing& listing, const Liveness& liveness) {
  std::vector<Alive> alive(listing.instructions().size() + 1);
  for (std::size_t id = 0; id < liveness.values.size(); ++id) {
    const Liveness::Value& value = liveness.values[id];
    if (value.defined < 0 || value.last_use < 0 || value.deferrable) continue;
    const VecInfo& info = listing.vecs()[id];
    const auto change = [&](int position, int by) {
      alive[position].values[class_of(info.bytes)] += by;
      if (info.accumulator) alive[position].accumulators += by;
    };
    change(value.defined, 1);
    change(end_of_life(value, listing.loops()), -1);
  }
  for (std::size_t position = 1; position < alive.size(); ++position) {
    for (const int kind : {0, 1}) alive[position].values[kind] += alive[position - 1].values[kind];
    alive[position].accumulators += alive[position - 1].accumulators;
  }
  return alive;
}

// A result may take the register of a source, unless it starts as a copy of one.
std::array<int, 2> registers_held(const Instruction& instruction) {
  const Vec copy = instruction.tied.id != instruction.dst.id ? instruction.tied : Vec{};
  std::array<int, 2> held{};
  for (const Vec vec :
       {copy, instruction.tied, instruction.a, instruction.b, instruction.c, instruction.mask}) {
    if (vec.valid()) ++held[class_of(vec.bytes)];
  }
  return held;
}

void find_needs(const Listing& listing, Liveness& liveness) {
  const std::span loops = listing.loops();
  const std::vector<Alive> alive = count_alive(listing, liveness);
  liveness.needs.resize(loops.size());
  // The loops inside one come right after it.
  for (std::size_t index = loops.size(); index-- > 0;) {
    const Loop& loop = loops[index];
    const Alive& before = alive[loop.begin];
    auto& [least, ample] = liveness.needs[index];
    for (int position = loop.begin; position < loop.end; ++position) {
      const std::array<int, 2> held = registers_held(listing.instructions()[position]);
      for (const int kind : {0, 1}) {
        least[kind] = std::max(least[kind], held[kind]);
        // One more is for a value that waits in memory until its use.
        const int inside = alive[position].values[kind] - before.values[kind] + 1;
        ample[kind] = std::max({ample[kind], least[kind], inside});
      }
    }
    for (std::size_t inner = index + 1; inner < loops.size() && loops[inner].begin < loop.end; ++inner) {
      const int accumulators = alive[loops[inner].begin].accumulators - before.accumulators;
      ample[0] = std::max(ample[0], accumulators + liveness.needs[inner].least[0]);
    }
  }
}

}  // namespace

Liveness::Liveness(const Listing& listing) : values(listing.vecs().size()) {
  list_uses(listing, *this);
  link_uses(listing, *this);
  find_needs(listing, *this);
}

}  // namespace shapejit::x86
