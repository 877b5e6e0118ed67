#include "x86/allocator.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>
#include <utility>
#include <vector>

#include "x86/assembler.hpp"
#include "x86/liveness.hpp"

namespace shapejit::x86 {
namespace {

// An instruction holds at most four vectors, and a copy of one for its result.
static_assert(Target::kMinRegisters >= 5);

class Allocator {
 public:
  explicit Allocator(const Listing& listing)
      : listing_(listing), liveness_(listing), assembler_(listing), values_(listing.vecs().size()) {
    files_[0].all = static_cast<std::uint32_t>((std::uint64_t{1} << listing.target().vector_registers()) - 1);
    files_[1].all = 0xFE;  // k0 cannot mask
    for (std::size_t id = 0; id < values_.size(); ++id) {
      const VecInfo& info = listing.vecs()[id];
      values_[id].next_use = liveness_.values[id].first_use;
      values_[id].bytes = static_cast<std::uint8_t>(info.bytes);
      if (!info.constant()) continue;
      values_[id].home = {Address::kPool, info.pool_offset};
      values_[id].splat_bytes = static_cast<std::uint8_t>(info.splat_bytes);
    }
  }

  MachineCode run() {
    for (const Instruction& instruction : listing_.instructions()) {
      if (instruction.mnemonic == Mnemonic::kLoopBegin) enter_loop(instruction.immediate);
      if (instruction.mnemonic == Mnemonic::kLoopEnd) leave_loop();
      if (instruction.mnemonic == Mnemonic::kPathBegin) enter_path();
      place(instruction);
      ++position_;
    }
    return assembler_.finish();
  }

 private:
  struct Value {
    Address home;  // memory that holds it, if any does
    int next_use = kNever;
    std::int64_t weight = 0;
    std::int8_t reg = -1;
    std::uint8_t bytes = 0;
    std::uint8_t splat_bytes = 0;  // its home holds one element
    bool owns_slot = false;        // its home may be reused once it is dead
    bool writes_through = false;   // an accumulator that a loop had no register for: each update goes home
  };

  struct File {
    std::uint32_t all = 0;
    std::uint32_t occupied = 0;
    std::uint32_t locked = 0;  // for the length of a loop
    std::array<int, 32> holders{};

    std::uint32_t free() const { return all & ~occupied; }
  };

  int bytes_of(int id) const { return values_[id].bytes; }
  File& file_of(int id) { return files_[class_of(bytes_of(id))]; }
  bool in_register(Vec vec) const { return values_[vec.id].reg >= 0; }
  bool is_locked(int id) { return values_[id].reg >= 0 && (file_of(id).locked >> values_[id].reg & 1U) != 0; }
  bool dies_in_register(Vec vec) {
    return in_register(vec) && values_[vec.id].next_use == kNever && !is_locked(vec.id);
  }
  Reg reg_of(Vec vec) const { return {values_[vec.id].reg, static_cast<std::uint8_t>(vec.bytes)}; }

  void bind(int id, int reg) {
    File& file = file_of(id);
    file.occupied |= 1U << reg;
    file.holders[reg] = id;
    values_[id].reg = static_cast<std::int8_t>(reg);
  }

  void unbind(int id) { file_of(id).occupied &= ~(1U << std::exchange(values_[id].reg, -1)); }

  void evict(int id) {
    Value& value = values_[id];
    if (!value.home.valid() && value.next_use != kNever) {
      value.home = free_slots_.empty() ? assembler_.new_spill_slot() : free_slots_.back();
      if (!free_slots_.empty()) free_slots_.pop_back();
      value.owns_slot = true;
      store_at_home(id);
    }
    unbind(id);
  }

  void store_at_home(int id) {
    const Mnemonic store =
        bytes_of(id) == Vec::kMaskRegister ? Mnemonic::kmovq_store : Mnemonic::vmovups_store;
    assembler_.emit({.mnemonic = store, .a = reg_of({id, bytes_of(id)}), .address = values_[id].home});
  }

  void forget_home(Value& value) {
    if (value.writes_through) return;
    if (value.owns_slot) free_slots_.push_back(value.home);
    value.home = {};
    value.splat_bytes = 0;
    value.owns_slot = false;
  }

  int take_register(File& file, std::span<const Liveness::Use> spared) {
    if (file.free() == 0) evict(choose_victim(file, spared));
    return std::countr_zero(file.free());
  }

  // There is always one, as no loop locks the registers that its instructions need.
  [[gnu::noinline]] int choose_victim(const File& file, std::span<const Liveness::Use> spared) const {
    int victim = -1;
    std::int64_t best = -1;
    for (std::uint32_t rest = file.occupied & ~file.locked; rest != 0; rest &= rest - 1) {
      const int id = file.holders[std::countr_zero(rest)];
      // One that memory holds already costs no store, so it goes sooner.
      const std::int64_t distance =
          (std::int64_t{values_[id].next_use} - position_) * (values_[id].home.valid() ? 4 : 1);
      if (distance > best && std::ranges::count(spared, id, &Liveness::Use::id) == 0)
        std::tie(best, victim) = std::pair(distance, id);
    }
    if (victim < 0) throw std::logic_error("x86: a loop has locked more than choose_locks allows");
    return victim;
  }

  void load_from_home(int id, int reg) {
    const Value& value = values_[id];
    const int bytes = bytes_of(id);
    const Reg dst{static_cast<std::int8_t>(reg), static_cast<std::uint8_t>(bytes)};
    if (listing_.vecs()[id].zero) return assembler_.emit({.mnemonic = Mnemonic::kClear, .dst = dst});
    Mnemonic load = bytes == Vec::kMaskRegister ? Mnemonic::kmovq : Mnemonic::vmovups;
    if (value.splat_bytes == 4) load = Mnemonic::vbroadcastss;
    if (value.splat_bytes == 8) load = bytes == 16 ? Mnemonic::vmovddup : Mnemonic::vbroadcastsd;
    assembler_.emit({.mnemonic = load, .dst = dst, .address = value.home});
  }

  [[gnu::noinline]] void reload(int id) {
    const int reg = take_register(file_of(id), liveness_.uses_at(position_));
    load_from_home(id, reg);
    bind(id, reg);
  }

  Reg fetch(Vec vec) {
    if (!vec.valid()) return {};
    if (!in_register(vec)) reload(vec.id);
    return reg_of(vec);
  }

  // Whether to read it straight from its home. One that is needed again takes a register if any is free.
  bool folds(Vec vec, const Traits& traits) {
    const Value& value = values_[vec.id];
    if (value.reg >= 0 || !traits.reads_memory() || vec.bytes > bytes_of(vec.id)) return false;
    if (value.splat_bytes != 0 && (value.splat_bytes != traits.broadcast_bytes || !listing_.avx512()))
      return false;
    return value.next_use == kNever || file_of(vec.id).free() == 0;
  }

  // The three forms of an FMA differ in which operand they overwrite and which may be memory.
  void choose_fma_form(Instruction& fma) {
    if (fma.dst.id == fma.tied.id || dies_in_register(fma.tied)) return;
    if (dies_in_register(fma.b)) std::swap(fma.a, fma.b);
    if (!dies_in_register(fma.a)) return;
    std::swap(fma.tied, fma.a);
    if (in_register(fma.a)) {
      fma.mnemonic = fma_132(fma.mnemonic);
    } else {
      std::swap(fma.a, fma.b);
      fma.mnemonic = fma_213(fma.mnemonic);
    }
  }

  void place(Instruction instruction) {
    if (instruction.dst.valid() && liveness_.values[instruction.dst.id].deferrable)
      return defer_load(instruction);
    const auto uses = liveness_.uses_at(position_);
    for (const Liveness::Use& use : uses) values_[use.id].next_use = use.next;
    if (is_fma(instruction.mnemonic)) choose_fma_form(instruction);
    const Traits& traits = traits_of(instruction.mnemonic);
    if (traits.commutes && instruction.b.valid() && !in_register(instruction.a) &&
        (in_register(instruction.b) || values_[instruction.a.id].next_use == kNever)) {
      std::swap(instruction.a, instruction.b);
    }

    Encoding encoding{
        .mnemonic = instruction.mnemonic, .immediate = instruction.immediate, .address = instruction.address};
    encoding.a = fetch(instruction.a);
    encoding.c = fetch(instruction.c);
    encoding.mask = fetch(instruction.mask);
    if (instruction.b.valid() && instruction.b.id != instruction.tied.id && folds(instruction.b, traits)) {
      encoding.address = values_[instruction.b.id].home;
      encoding.broadcast = values_[instruction.b.id].splat_bytes != 0;
    } else {
      encoding.b = fetch(instruction.b);
    }
    encoding.zeroing = instruction.mask.valid() && !instruction.tied.valid() && traits.form == Form::kDB;
    if (instruction.tied.valid()) place_tied(instruction);
    // The sources are read before the destination is written, so it may take the place of one.
    const auto is_last = [&](const Liveness::Use& use) {
      return use.next == kNever && use.id != instruction.dst.id;
    };
    for (const Liveness::Use& use : uses) {
      if (is_last(use) && dies_in_register({use.id})) unbind(use.id);
    }
    if (instruction.dst.valid()) {
      if (!in_register(instruction.dst))
        bind(instruction.dst.id, take_register(file_of(instruction.dst.id), {}));
      encoding.dst = reg_of(instruction.dst);
    }
    assembler_.emit(encoding);
    if (instruction.dst.valid() && values_[instruction.dst.id].writes_through)
      store_at_home(instruction.dst.id);
    for (const Liveness::Use& use : uses) {
      if (is_last(use) && values_[use.id].owns_slot) forget_home(values_[use.id]);
    }
    if (instruction.dst.valid() && dies_in_register(instruction.dst)) unbind(instruction.dst.id);
  }

  void defer_load(const Instruction& load) {
    Value& value = values_[load.dst.id];
    value.home = load.address;
    if (load.mnemonic != Mnemonic::vmovups)
      value.splat_bytes = load.mnemonic == Mnemonic::vbroadcastss ? 4 : 8;
  }

  // Leaves the destination in a register that holds the tied value.
  void place_tied(const Instruction& instruction) {
    const Vec tied = instruction.tied;
    if (tied.id == instruction.dst.id) {
      fetch(tied);
      return forget_home(values_[tied.id]);
    }
    if (dies_in_register(tied)) {
      const int reg = reg_of(tied).index;
      unbind(tied.id);
      return bind(instruction.dst.id, reg);
    }
    const int reg = take_register(file_of(tied.id), liveness_.uses_at(position_));
    bind(instruction.dst.id, reg);
    if (!in_register(tied)) return load_from_home(tied.id, reg);
    assembler_.emit({.mnemonic = Mnemonic::vmovaps,
                     .dst = reg_of(instruction.dst),
                     .b = reg_of(tied.as(instruction.dst.bytes))});
  }

  // The values from outside a loop that it uses, the most used first.
  std::vector<int> outside_values(const Loop& loop) {
    constexpr std::size_t kTypicalValues = 64;
    std::vector<int> ids;
    ids.reserve(kTypicalValues);
    for (const auto& [id, next, depth] : liveness_.uses_between(loop.begin, loop.end)) {
      if (liveness_.values[id].defined > loop.begin) continue;
      if (values_[id].weight == 0) ids.push_back(id);
      values_[id].weight += weight_at_depth(depth);
    }
    std::ranges::sort(ids, {}, [&](int id) {
      return std::tuple(!listing_.vecs()[id].accumulator, -values_[id].weight, id);
    });
    for (const int id : ids) values_[id].weight = 0;
    return ids;
  }

  // Accumulators may take all registers but the least that the loop needs. Others take only what it can
  // spare.
  std::vector<int> choose_locks(std::span<const int> used, const Liveness::Needs& needs) {
    std::array<int, 2> unlocked{};
    for (const int kind : {0, 1}) unlocked[kind] = std::popcount(files_[kind].all & ~files_[kind].locked);
    std::vector<int> chosen;
    chosen.reserve(used.size());
    for (const int id : used) {
      if (is_locked(id)) continue;
      const int kind = class_of(bytes_of(id));
      const bool accumulates = listing_.vecs()[id].accumulator;
      if (unlocked[kind] > (accumulates ? needs.least : needs.ample)[kind]) {
        --unlocked[kind];
        chosen.push_back(id);
      } else if (accumulates) {
        values_[id].writes_through = true;
      }
    }
    return chosen;
  }

  // Every pass through a loop must start alike: the locked values in registers, and all others in memory.
  void enter_loop(int index) {
    const std::vector<int> used = outside_values(listing_.loops()[index]);
    const std::vector<int> chosen = choose_locks(used, liveness_.needs[index]);
    outer_locks_.push_back({files_[0].locked, files_[1].locked});
    const auto lock = [&](int id) { file_of(id).locked |= 1U << fetch({id, bytes_of(id)}).index; };
    for (const int id : chosen) {
      if (values_[id].reg >= 0) lock(id);
    }
    evict_unlocked();
    for (const int id : chosen) {
      lock(id);
      if (listing_.vecs()[id].accumulator) forget_home(values_[id]);
    }
    for (const int id : used) values_[id].owns_slot = false;  // the next pass needs it again
  }

  void leave_loop() {
    evict_unlocked();
    for (const int kind : {0, 1}) {
      File& file = files_[kind];
      file.locked = outer_locks_.back()[kind];
      for (std::uint32_t rest = file.occupied & ~file.locked; rest != 0; rest &= rest - 1) {
        const int id = file.holders[std::countr_zero(rest)];
        if (values_[id].next_use == kNever) unbind(id);
      }
    }
    outer_locks_.pop_back();
  }

  // A path is called from anywhere: it can count on no register, and may reuse no slot.
  void enter_path() {
    evict_unlocked();
    free_slots_.clear();
  }

  void evict_unlocked() {
    for (File& file : files_) {
      for (std::uint32_t rest = file.occupied & ~file.locked; rest != 0; rest &= rest - 1) {
        evict(file.holders[std::countr_zero(rest)]);
      }
    }
  }

  const Listing& listing_;
  Liveness liveness_;
  Assembler assembler_;
  std::vector<Value> values_;
  std::array<File, 2> files_;
  std::vector<std::array<std::uint32_t, 2>> outer_locks_;
  std::vector<Address> free_slots_;
  int position_ = 0;
};

}  // namespace

MachineCode assemble(const Listing& listing) { return Allocator(listing).run(); }

}  // namespace shapejit::x86
