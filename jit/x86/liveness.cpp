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

constexpr std::size_t kMostSources = 5;  // of one instruction

struct Alive {
  std::array<int, 2> values{};
  int accumulators = 0;

  void add(const Alive& other, int sign) {
    values = {values[0] + sign * other.values[0], values[1] + sign * other.values[1]};
    accumulators += sign * other.accumulators;
  }
};

struct Point {
  Alive alive;                // at first only the change from the position before
  std::array<int, 2> held{};  // the registers that the instruction holds at once
};

// A value that is used in a loop and defined outside it lives to the loop's end. Loops are ordered by their
// beginnings, so of those after the definition, the first that holds the last use is the outermost.
int end_of_life(int last_use, std::span<const Loop> later_loops) {
  for (const Loop& loop : later_loops) {
    if (loop.begin >= last_use) break;
    if (loop.end > last_use) return loop.end;
  }
  return last_use;
}

// Puts the instruction's uses before those of the next one, and gives the registers that it holds.
std::array<int, 2> link_uses(const Instruction& instruction, int position, int depth, Liveness& liveness) {
  Liveness::Use* const end = liveness.first_use[position + 1];
  Liveness::Use* first = end;
  int masks = 0;
  const auto add = [&](Vec source) {
    if (!source.valid()) return;
    *--first = {source.id, liveness.values[source.id].first_use, depth};
    masks += class_of(source.bytes);
  };
  // Spelled out, so that each kind of operand has a branch of its own to predict.
  add(instruction.mask);
  add(instruction.c);
  add(instruction.b);
  add(instruction.a);
  add(instruction.tied);
  liveness.first_use[position] = first;
  for (const Liveness::Use& use : std::span(first, end)) {
    Liveness::Value& value = liveness.values[use.id];
    value.first_use = position;
    value.last_use = std::max(value.last_use, position);
  }
  // A result may take the register of a source, unless it starts as a copy of one.
  const int copies = instruction.tied.valid() && instruction.tied.id != instruction.dst.id ? 1 : 0;
  return {static_cast<int>(end - first) - masks + copies, masks};
}

// It goes backwards, and so meets every use of a value before the definition.
std::vector<Point> find_lives(const Listing& listing, Liveness& liveness) {
  std::vector<Point> points(listing.instructions().size());
  std::span<const Loop> later_loops;
  int next_barrier = kNever;
  int depth = 0;
  for (int position = static_cast<int>(points.size()) - 1; position >= 0; --position) {
    const Instruction& instruction = listing.instructions()[position];
    if (const Vec dst = instruction.dst; dst.valid() && dst.id != instruction.tied.id) {
      Liveness::Value& value = liveness.values[dst.id];
      value.defined = position;
      value.deferrable =
          is_plain_load(instruction) && value.first_use == value.last_use && value.last_use <= next_barrier;
      if (value.last_use >= 0 && !value.deferrable) {
        const Alive one{{1 - class_of(dst.bytes), class_of(dst.bytes)},
                        listing.vecs()[dst.id].accumulator ? 1 : 0};
        points[position].alive.add(one, 1);
        points[end_of_life(value.last_use, later_loops)].alive.add(one, -1);
      }
    }
    points[position].held = link_uses(instruction, position, depth, liveness);
    if (is_barrier(instruction.mnemonic)) next_barrier = position;
    if (instruction.mnemonic == Mnemonic::kLoopEnd) ++depth;
    if (instruction.mnemonic == Mnemonic::kLoopBegin) {
      --depth;
      later_loops = listing.loops().subspan(instruction.immediate);
    }
  }
  return points;
}

std::array<int, 2> larger_of_each(std::array<int, 2> a, std::array<int, 2> b) {
  return {std::max(a[0], b[0]), std::max(a[1], b[1])};
}

void find_needs(std::span<const Loop> loops, std::span<Point> points, std::span<Liveness::Needs> needs) {
  for (std::size_t i = 1; i < points.size(); ++i) points[i].alive.add(points[i - 1].alive, 1);
  // The loops inside one come right after it.
  for (std::size_t index = loops.size(); index-- > 0;) {
    const Loop& loop = loops[index];
    const Alive& before = points[loop.begin].alive;
    std::array<int, 2> least{};
    std::array<int, 2> most_alive{};
    for (const Point& point : points.subspan(loop.begin, loop.end - loop.begin)) {
      least = larger_of_each(least, point.held);
      most_alive = larger_of_each(most_alive, point.alive.values);
    }
    // One more is for a value that waits in memory until its use.
    std::array ample =
        larger_of_each(least, {most_alive[0] - before.values[0] + 1, most_alive[1] - before.values[1] + 1});
    for (std::size_t inner = index + 1; inner < loops.size() && loops[inner].begin < loop.end; ++inner) {
      const int accumulators = points[loops[inner].begin].alive.accumulators - before.accumulators;
      ample[0] = std::max(ample[0], accumulators + needs[inner].least[0]);
    }
    needs[index] = {least, ample};
  }
}

}  // namespace

Liveness::Liveness(const Listing& listing)
    : values(listing.vecs().size()),
      uses(std::make_unique_for_overwrite<Use[]>(kMostSources * listing.instructions().size())),
      first_use(listing.instructions().size() + 1, uses.get() + kMostSources * listing.instructions().size()),
      needs(listing.loops().size()) {
  std::vector<Point> points = find_lives(listing, *this);
  find_needs(listing.loops(), points, needs);
}

}  // namespace shapejit::x86
