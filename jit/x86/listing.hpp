#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "x86/mnemonics.hpp"
#include "x86/size.hpp"
#include "x86/target.hpp"

namespace shapejit::x86 {

// A virtual vector register, seen at some width, or a virtual mask register.
struct Vec {
  static constexpr int kMaskRegister = 0;

  std::int32_t id = -1;
  std::int32_t bytes = 0;

  bool valid() const { return id >= 0; }
  Vec as(int width) const { return {id, width}; }
};

// A virtual general register: a pointer or a count.
struct Gpr {
  std::int32_t id = -1;

  bool operator==(const Gpr&) const = default;
};

// Valid until the next loop begins or ends.
struct Address {
  static constexpr std::int32_t kNone = -1;
  static constexpr std::int32_t kFrame = -2;
  static constexpr std::int32_t kPool = -3;

  Address() = default;
  Address(std::int32_t base, std::int64_t offset, std::int32_t index = 0, bool is_position = false)
      : base(base), index(index), is_position(is_position), offset(offset) {}

  std::int32_t base = kNone;     // or a Gpr's id
  std::int32_t index : 31 = 0;   // from Listing::index_of()
  bool is_position : 1 = false;  // no memory is there, and only Loader can read it; see ir/positions.hpp
  std::int64_t offset = 0;

  bool valid() const { return base != kNone; }
  Address operator+(std::int64_t bytes) const { return {base, offset + bytes, index, is_position}; }
  bool operator==(const Address&) const = default;
};

// The operands carry the letters of mnemonics.hpp. B is `address` if that is valid.
struct Instruction {
  Mnemonic mnemonic;
  std::int32_t immediate = 0;
  Vec dst;
  Vec tied;  // what the destination holds beforehand; `dst` itself for an accumulator
  Vec a;
  Vec b;
  Vec c;
  Vec mask;  // other lanes keep `tied`, or else become zero
  Address address;
};

struct VecInfo {
  std::int32_t bytes = 0;
  std::int32_t splat_bytes = 0;  // the pool holds one element of this size, and not the whole vector
  std::int32_t pool_offset = -1;
  bool zero = false;
  bool accumulator = false;
  bool uniform = false;  // known to have one value in all lanes

  bool constant() const { return pool_offset >= 0; }
};

// How much a use inside so many loops counts in the contest for registers: each is taken to run 8 times.
inline std::int64_t weight_at_depth(int depth) {
  constexpr int kDeepestCounted = 12;  // which keeps sums from overflowing
  return std::int64_t{1} << (3 * std::min(depth, kDeepestCounted));
}

struct GprInfo {
  static constexpr int kNoSlot = -1;

  int slot = kNoSlot;        // it starts as this entry of the kernel's data,
  Size size;                 // or else as this, if that has symbols
  std::int64_t pending = 0;  // bytes that the pointer has advanced, but its register not yet
  std::int64_t weight = 0;   // its uses, weighted by loop depth
};

// The part of an address that only symbols give.
struct Index {
  Gpr gpr;
  int scale = 1;

  bool operator==(const Index&) const = default;
};

struct Loop {
  enum class Kind : std::uint8_t { kCounted, kWhileAtLeast, kIfPositive, kIfZero };

  Kind kind;
  Gpr counter;
  std::int64_t amount;  // the trip count, or the step
  int begin = 0;
  int end = 0;
};

// What has no vector instruction, and runs lane by lane on general registers.
enum class LaneOp : std::uint8_t { kDivideI64, kScaledReciprocal };

// What an integer does to the one in memory.
enum class IntegerStore : std::uint8_t { kReplace, kAdd, kOr };

// General registers for what is needed only a moment.
enum class Scratch : std::uint16_t { kDisplacement, kPointer, kPair, kElement };

// An instruction's immediate, where it moves an element to or from one of those.
struct IntegerMove {
  Scratch gpr;
  DType dtype;
  IntegerStore store = IntegerStore::kReplace;
};

// A kernel over unlimited virtual registers. Generators write it, and assemble() gives it real ones.
// A value that is defined outside a loop may be used inside; only accumulators carry values out.
class Listing {
 public:
  explicit Listing(const Target& target);

  const Target& target() const { return target_; }
  bool avx512() const { return target_.avx512(); }

  // Appends an instruction whose destination is a new register of `bytes`.
  [[gnu::always_inline]] Vec define(int bytes, const Instruction& instruction) {
    const Vec dst{static_cast<std::int32_t>(vecs_.size()), bytes};
    vecs_.emplace_back().bytes = bytes;
    append(instruction);
    return instructions_.back().dst = dst;
  }
  Vec op(Mnemonic mnemonic, Vec b, int immediate = 0) {
    return define(b.bytes, {mnemonic, immediate, {}, {}, {}, b});
  }
  Vec op(Mnemonic mnemonic, Vec a, Vec b, int immediate = 0) {
    return define(a.bytes, {mnemonic, immediate, {}, {}, a, b});
  }
  Vec resize(int bytes, Mnemonic mnemonic, Vec b, int immediate = 0) {
    return define(bytes, {mnemonic, immediate, {}, {}, {}, b});
  }
  Vec load(int bytes, Mnemonic mnemonic, Address address) {
    return define(bytes, {.mnemonic = mnemonic, .address = address});
  }
  void store(Mnemonic mnemonic, Address address, Vec a, int immediate = 0) {
    append({.mnemonic = mnemonic, .immediate = immediate, .a = a, .address = address});
  }
  // Inline, so that the caller writes the instruction straight into its place.
  [[gnu::always_inline]] void append(const Instruction& instruction) {
    if (instruction.address.base >= 0) weigh(instruction.address.base);
    if (instruction.address.index != 0) weigh(index(instruction.address).gpr.id);
    if (traits_of(instruction.mnemonic).stores()) ++epoch_;
    instructions_.emplace_back() = instruction;
  }

  void prefetch(Address address, bool to_l1 = true) {
    append({.mnemonic = to_l1 ? Mnemonic::prefetcht0 : Mnemonic::prefetcht1, .address = address});
  }
  // A zero in a register of its own, which later instructions may add to.
  Vec cleared(int bytes) { return define(bytes, {Mnemonic::kClear}); }

  // Constants live in the pool, and take a register only where one is to spare.
  Vec splat(int bytes, int element_bytes, std::uint64_t bits);
  Vec zero(int bytes) { return splat(bytes, 4, 0); }
  Vec constant(int bytes, const void* data);
  Vec mask_constant(std::uint64_t bits);
  // Static data, which is copied into the pool once.
  Address table(const void* data, int bytes);

  // Lets instructions update a new value in place, loops included.
  Vec accumulator(Vec initial) {
    vecs_[initial.id].accumulator = true;
    vecs_[initial.id].uniform = false;
    return initial;
  }

  Vec as_uniform(Vec value) {
    vecs_[value.id].uniform = true;
    return value;
  }
  bool is_uniform(Vec value) const { return vecs_[value.id].uniform; }

  Gpr argument(int slot) { return new_gpr({.slot = slot}); }
  Gpr counter(const Size& start) { return new_gpr({.size = start}); }
  Gpr number(std::int64_t start);
  // Shared by all who ask for the same size, so it must not be changed.
  Gpr value_of(const Size& size);
  Gpr local() { return new_gpr({}); }
  void assign(Gpr to, Gpr from) { assign(to, at(from)); }
  void assign(Gpr to, Address address);
  void clear(Gpr gpr) { append({.mnemonic = Mnemonic::kClearGpr, .address = at(gpr)}); }
  Gpr scratch(Scratch which);
  // These move the bits of an element of any dtype. They extend those of a signed integer by its sign.
  void load_integer(Scratch to, DType dtype, Address address);
  void take_first_lane(Scratch to, DType dtype, Vec vector);
  void store_integer(IntegerStore how, Address address, DType dtype, Scratch from);
  // Of two i32, the second of which then comes first.
  void take_low_half(Scratch to, Scratch pair);
  // Makes `flag` positive if any of the first `count` bits of a mask register is set, or the sign of any of
  // the first `count` words of a vector.
  void note_lanes(Gpr flag, Vec mask, int count) {
    append({.mnemonic = Mnemonic::kNoteLanes, .immediate = count, .a = mask, .address = at(flag)});
  }
  // A mask register with `bits_each` low bits set for each of `count`, and fewer than 64 in all.
  Vec mask_of_count(Gpr count, int bits_each) {
    return define(Vec::kMaskRegister,
                  {.mnemonic = Mnemonic::kMaskOfCount, .immediate = bits_each, .address = at(count)});
  }
  // The address over `element_bytes`, in each lane of that size.
  Vec spread_address(int bytes, int element_bytes, Address address) {
    return define(bytes,
                  {.mnemonic = Mnemonic::kSpreadAddress, .immediate = element_bytes, .address = address});
  }
  Address at(Gpr pointer) const { return {pointer.id, gprs_[pointer.id].pending}; }
  Address at(Gpr pointer, const Size& bytes) {
    return {pointer.id, gprs_[pointer.id].pending + bytes.constant(), index_of(bytes)};
  }
  // Names the multiples of symbols in `bytes`, which the kernel computes as it starts. 0 if there are none.
  std::int32_t index_of(const Size& bytes) { return bytes.is_known() ? 0 : find_index(bytes); }
  // `address` has no index yet.
  Address indexed(Address address, Scratch index, int scale) {
    return {address.base, address.offset, number_of({scratch(index), scale})};
  }
  // A known distance costs nothing until a loop begins or ends.
  void advance(Gpr pointer, const Size& bytes);
  // Stack memory, aligned for any vector.
  Address frame(int bytes);

  template <class Body>
  void repeat(std::int64_t count, const Body& body) {
    if (count == 1) body();
    if (count > 1) loop({Loop::Kind::kCounted, counter_for_depth(), count}, body);
  }
  // Takes `step` from the counter for each run of the body.
  template <class Body>
  void while_at_least(Gpr counter, std::int64_t step, const Body& body) {
    loop({Loop::Kind::kWhileAtLeast, counter, step}, body);
  }
  template <class Body>
  void if_positive(Gpr counter, const Body& body) {
    loop({Loop::Kind::kIfPositive, counter, 0}, body);
  }
  template <class Body>
  void if_zero(Gpr counter, const Body& body) {
    loop({Loop::Kind::kIfZero, counter, 0}, body);
  }

  // Three vectors of stack through which per-lane operations and rare paths pass x, y and their result.
  static constexpr int kExchangeStride = 64;
  Address exchange();
  Vec per_lane(LaneOp operation, int lanes, Vec x, Vec y = {});

  // Changes whenever a value loaded earlier may no longer be used in place of a new load.
  int epoch() const { return epoch_; }

  std::span<const Instruction> instructions() const { return instructions_; }
  std::span<const VecInfo> vecs() const { return vecs_; }
  std::span<const GprInfo> gprs() const { return gprs_; }
  std::span<const Loop> loops() const { return loops_; }
  std::span<const std::uint8_t> pool_bytes() const { return pool_; }
  Gpr gpr_of(IntegerMove move) const { return scratch_[static_cast<std::size_t>(move.gpr)]; }
  int frame_bytes() const { return frame_bytes_; }
  const Index& index(const Address& address) const { return indices_[address.index - 1]; }

 private:
  template <class Body>
  void loop(const Loop& loop, const Body& body) {
    const int index = begin_loop(loop);
    body();
    end_loop(index);
  }
  Gpr new_gpr(const GprInfo& info);
  std::int32_t find_index(const Size& bytes);
  std::int32_t number_of(Index index);
  void move_integer(IntegerMove move, Instruction instruction);
  int begin_loop(Loop loop);
  void end_loop(int index);
  void apply_pending_advances();
  Gpr counter_for_depth();
  void weigh(std::int32_t gpr);
  Address pool(const void* data, int bytes);
  Vec pooled(VecInfo info, const void* data, int size);

  Target target_;
  std::vector<Instruction> instructions_;
  std::vector<VecInfo> vecs_;
  std::vector<GprInfo> gprs_;
  std::vector<Gpr> values_;  // that value_of() has given
  std::vector<Index> indices_;
  std::vector<Loop> loops_;
  std::vector<Gpr> counters_;  // one for each depth
  std::vector<std::uint8_t> pool_;
  std::vector<std::pair<std::uint64_t, Vec>> constants_;  // open addressing, by a hash of the contents
  std::vector<std::pair<const void*, Address>> tables_;
  int constant_count_ = 0;
  Address exchange_;
  std::array<Gpr, 4> scratch_;

  int frame_bytes_ = 0;
  int depth_ = 0;
  int epoch_ = 0;
};

}  // namespace shapejit::x86
