#include "x86/assembler.hpp"

#include <xbyak/xbyak.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "ir/dtypes.hpp"
#include "ir/lasting.hpp"
#include "x86/frame_marker.hpp"

namespace shapejit::x86 {
namespace {

// rax, rcx and rdx are scratch, and rbp holds the frame for debuggers. Those from rbx on must be saved.
constexpr std::array kGeneralRegisters{Xbyak::Operand::RSI, Xbyak::Operand::RDI, Xbyak::Operand::R8,
                                       Xbyak::Operand::R9,  Xbyak::Operand::R10, Xbyak::Operand::R11,
                                       Xbyak::Operand::RBX, Xbyak::Operand::R12, Xbyak::Operand::R13,
                                       Xbyak::Operand::R14, Xbyak::Operand::R15};
constexpr int kFirstSavedRegister = 6;

// The prologue is written last, when the frame's size is known, into this gap before the body.
constexpr std::size_t kPrologueGapBytes = 64;
constexpr std::uint8_t kBreakpoint = 0xCC;  // int3, which fills what the prologue leaves
constexpr int kStackPageBytes = 4096;
// The frame starts one line above the stack pointer, which points at its frame_marker.
constexpr int kMarkerLineBytes = 64;
constexpr int kMarkerBytes = 8;  // the last constant, just before the gap

std::size_t round_up_to_line(std::size_t bytes) { return (bytes + 63) / 64 * 64; }

// Far more than is ever written, since untouched memory costs nothing.
std::size_t capacity_for(const Listing& listing) {
  std::size_t bytes = listing.pool_bytes().size() + 32 * listing.gprs().size() + 512;
  for (const Instruction& instruction : listing.instructions()) {
    bytes += instruction.mnemonic >= Mnemonic::kLoopBegin ? 1024 : 128;
  }
  return bytes;
}

// xbyak truncates wider immediates and displacements in silence.
bool fits_32_bits(std::int64_t value) { return std::in_range<std::int32_t>(value); }

// xbyak's signatures ask for Xmm, Ymm or Zmm, but encode the width that the object holds. Zmm fits them all.
using VectorRegisters = std::array<std::array<Xbyak::Zmm, 32>, 3>;

const VectorRegisters& all_vector_registers() {
  return lasting([] {
    VectorRegisters registers;
    for (int width = 0; width < 3; ++width) {
      for (int index = 0; index < 32; ++index) {
        registers[width][index] = Xbyak::Zmm(index);
        registers[width][index].setBit(128 << width);
      }
    }
    return registers;
  });
}

struct Buffer {
  std::size_t capacity;
  std::unique_ptr<std::uint8_t[]> bytes = std::make_unique_for_overwrite<std::uint8_t[]>(capacity);
};

}  // namespace

class Assembler::Generator : Buffer, Xbyak::CodeGenerator {
 public:
  explicit Generator(const Listing& listing)
      : Buffer{capacity_for(listing)},
        CodeGenerator(capacity, bytes.get()),
        listing_(listing),
        frame_bytes_(listing.frame_bytes()),
        loop_starts_(listing.loops().size()),
        loop_exits_(listing.loops().size()) {
    const auto pool = listing.pool_bytes();
    body_start_ = round_up_to_line(pool.size() + kMarkerBytes) + kPrologueGapBytes;
    std::fill(std::ranges::copy(pool, bytes.get()).out, bytes.get() + body_start_, kBreakpoint);
    setSize(body_start_);
    place_general_registers();
    load_arguments();
  }

  void emit(const Encoding& encoding) {
    if (traits_of(encoding.mnemonic).form == Form::kControl) return emit_control(encoding);
    if (encoding.address.valid() && traits_of(encoding.mnemonic).form != Form::kGather) {
      const Xbyak::Address operand = memory(encoding.address, encoding.broadcast);
      return emit_vector(encoding, operand, &operand);
    }
    emit_vector(encoding, vector_register(encoding.b), nullptr);
  }

  Address reserve(int size) { return {Address::kFrame, std::exchange(frame_bytes_, frame_bytes_ + size)}; }

  MachineCode finish() {
    for (const auto& [path, call] : path_calls_) patch(call, path_starts_[path]);
    const std::size_t end = getSize();
    const std::size_t gap = body_start_ - kPrologueGapBytes;
    setSize(gap);
    emit_prologue();
    const std::size_t length = getSize() - gap;
    std::rotate(bytes.get() + gap, bytes.get() + gap + length, bytes.get() + body_start_);
    if (has_frame()) {
      const std::uintptr_t marker = frame_marker(std::max(0, registers_used_ - kFirstSavedRegister));
      std::memcpy(bytes.get() + gap - kMarkerBytes, &marker, kMarkerBytes);
    }
    return {{bytes.get(), bytes.get() + end}, body_start_ - length, frame_bytes_};
  }

 private:
  const Xbyak::Zmm& vector_register(Reg reg) const {
    return vector_registers_[reg.bytes / 32][reg.index & 31];
  }

  // The most used get registers, and the rest live on the stack.
  void place_general_registers() {
    const auto gprs = listing_.gprs();
    std::vector<int> order(gprs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int id) { return std::pair(-gprs[id].weight, id); });
    homes_.resize(gprs.size());
    registers_used_ = static_cast<int>(std::min(order.size(), kGeneralRegisters.size()));
    for (int rank = 0; rank < std::ssize(order); ++rank) {
      homes_[order[rank]] = rank < registers_used_ ? Home{.reg = kGeneralRegisters[rank]}
                                                   : Home{.slot = static_cast<int>(reserve(8).offset)};
    }
    frame_bytes_ = static_cast<int>(round_up_to_line(frame_bytes_));
  }

  void load_arguments() {
    const auto gprs = listing_.gprs();
    mov(rcx, rdi);
    if (!std::ranges::all_of(gprs, &Size::is_known, &GprInfo::size)) mov(rdx, rsi);
    for (int id = 0; id < std::ssize(gprs); ++id) {
      if (!gprs[id].size.is_known()) load_size(id, gprs[id].size);
      if (gprs[id].slot == GprInfo::kNoSlot) continue;
      mov(register_or_scratch(id), ptr[rcx + 8UL * gprs[id].slot]);
      assign(id, register_or_scratch(id));
    }
  }

  // From the block of sizes, which rdx points at.
  void load_size(int id, const Size& size) {
    for (const Size::Term& term : size.terms()) {
      const Xbyak::Address symbol = qword[rdx + 8UL * term.symbol];
      if (term.multiple == 1) {
        mov(rax, symbol);
      } else {
        mov(rax, std::int64_t{term.multiple});
        imul(rax, symbol);
      }
      with_gpr(id, [&](const Xbyak::Operand& gpr) {
        &term == size.terms().data() ? mov(gpr, rax) : add(gpr, rax);
      });
    }
    if (size.constant() != 0) add_immediate(id, size.constant());
  }

  template <class Action>
  void with_gpr(int id, const Action& action) {
    if (homes_[id].reg >= 0) return action(Xbyak::Reg64(homes_[id].reg));
    action(qword[in_frame(homes_[id].slot)]);
  }

  Xbyak::Reg64 register_or_scratch(int id) const {
    return homes_[id].reg >= 0 ? Xbyak::Reg64(homes_[id].reg) : rax;
  }

  void assign(int id, const Xbyak::Reg64& value) {
    if (homes_[id].reg != value.getIdx()) with_gpr(id, [&](const Xbyak::Operand& gpr) { mov(gpr, value); });
  }

  // Every displacement goes through here, and every 64-bit immediate through add_immediate.
  [[gnu::flatten]] Xbyak::Address memory(Address address, bool broadcast = false) {
    const Xbyak::AddressFrame& frame = broadcast ? ptr_b : ptr;
    if (address.base == Address::kPool)
      return frame[rip + static_cast<const void*>(bytes.get() + address.offset)];
    if (address.base == Address::kFrame) return frame[in_frame(address.offset)];
    const int reg = homes_[address.base].reg;
    if (address.index == 0 && reg >= 0 && fits_32_bits(address.offset))
      return frame[Xbyak::Reg64(reg) + address.offset];
    return frame[in_several_steps(address)];
  }

  // An address with an index, a long offset or a pointer on the stack. It may use rax and rdx.
  [[gnu::noinline]] Xbyak::RegExp in_several_steps(Address address) {
    const auto in_register = [&](int id, const Xbyak::Reg64& scratch) {
      if (homes_[id].reg >= 0) return Xbyak::Reg64(homes_[id].reg);
      mov(scratch, qword[in_frame(homes_[id].slot)]);
      return scratch;
    };
    Xbyak::RegExp sum;
    if (fits_32_bits(address.offset)) {
      sum = in_register(address.base, rax) + address.offset;
    } else {
      mov(rax, address.offset);
      with_gpr(address.base, [&](const Xbyak::Operand& gpr) { add(rax, gpr); });
      sum = rax;
    }
    if (address.index == 0) return sum;
    const Index& index = listing_.index(address);
    return sum + in_register(index.gpr.id, rdx) * index.scale;
  }

  void add_immediate(int id, std::int64_t value) {
    if (fits_32_bits(value))
      return with_gpr(id, [&](const Xbyak::Operand& gpr) { add(gpr, static_cast<std::uint32_t>(value)); });
    mov(rax, value);
    with_gpr(id, [&](const Xbyak::Operand& gpr) { add(gpr, rax); });
  }

  // AVX-VNNI has the instruction of AVX-512 under another encoding.
  void vpdpbusd_vex(const Xbyak::Xmm& sums, const Xbyak::Xmm& a, const Xbyak::Operand& b) {
    vpdpbusd(sums, a, b, Xbyak::VexEncoding);
  }

  void emit_vector(const Encoding& e, const Xbyak::Operand& b, const Xbyak::Address* address) {
    Xbyak::Zmm d = vector_register(e.dst);
    Xbyak::Zmm a = vector_register(e.a);
    if (e.mask.index > 0) (traits_of(e.mnemonic).stores() ? a : d).setOpmaskIdx(e.mask.index);
    if (e.zeroing) d.setZero();
    const auto i = static_cast<std::uint8_t>(e.immediate);
    const auto k = [](Reg reg) { return Xbyak::Opmask(reg.index); };
    // clang-format off
#define SHAPEJIT_DB(name) name(d, b)
#define SHAPEJIT_DR(name) name(d, vector_register(e.b))
#define SHAPEJIT_DM(name) name(d, *address)
#define SHAPEJIT_DBI(name) name(d, b, i)
#define SHAPEJIT_DRI(name) name(d, vector_register(e.b), i)
#define SHAPEJIT_DAB(name) name(d, a, b)
#define SHAPEJIT_DAM(name) name(d, a, *address)
#define SHAPEJIT_DABI(name) name(d, a, b, i)
#define SHAPEJIT_DABC(name) name(d, a, b, vector_register(e.c))
#define SHAPEJIT_KAB(name) name(k(e.dst), a, b)
#define SHAPEJIT_KABI(name) name(k(e.dst), a, b, i)
#define SHAPEJIT_KKK(name) name(k(e.dst), k(e.a), k(e.b))
#define SHAPEJIT_KM(name) name(k(e.dst), *address)
#define SHAPEJIT_MA(name) name(*address, a)
#define SHAPEJIT_MAI(name) name(*address, a, i)
#define SHAPEJIT_MK(name) name(*address, k(e.a))
#define SHAPEJIT_M(name) name(*address)
#define SHAPEJIT_Gather(name) \
    lea(rax, memory(e.address)); \
    e.mask.index > 0 ? name(d, ptr[rax + a * i]) : name(d, ptr[rax + a * i], vector_register(e.c))
#define SHAPEJIT_CASE(name, xbyak_name, form, ...) case Mnemonic::name: SHAPEJIT_##form(xbyak_name); return;
    // clang-format on
    switch (e.mnemonic) {
      SHAPEJIT_MNEMONICS(SHAPEJIT_CASE)
      default:
        throw std::logic_error("x86: not a vector instruction");
    }
  }

  void spread_address(const Encoding& e) {
    const bool wide = e.immediate == 8;
    const Xbyak::Zmm& lanes = vector_register(e.dst);
    lea(rax, memory(e.address));
    shr(rax, wide ? 3 : 2);
    if (listing_.avx512()) return wide ? vpbroadcastq(lanes, rax) : vpbroadcastd(lanes, eax);
    const Xbyak::Xmm low(e.dst.index);
    vmovq(low, rax);
    wide ? vpbroadcastq(lanes, low) : vpbroadcastd(lanes, low);
  }

  void emit_control(const Encoding& e) {
    switch (e.mnemonic) {
      case Mnemonic::kClear: {
        const Xbyak::Xmm low(e.dst.index);
        return vxorps(low, low, low);
      }
      case Mnemonic::kAddOffset:
        return add_immediate(e.address.base, e.address.offset);
      case Mnemonic::kCopyGpr:
        lea(register_or_scratch(e.immediate), memory(e.address));
        return assign(e.immediate, register_or_scratch(e.immediate));
      case Mnemonic::kLoadInteger:
      case Mnemonic::kTakeLowHalf:
        return load_integer(std::bit_cast<IntegerMove>(e.immediate), e);
      case Mnemonic::kStoreInteger:
        return store_integer(std::bit_cast<IntegerMove>(e.immediate), e.address);
      case Mnemonic::kClearGpr:
        return with_gpr(e.address.base, [&](const Xbyak::Operand& gpr) { mov(gpr, 0); });
      case Mnemonic::kNoteLanes:
        listing_.avx512() ? kmovw(eax, Xbyak::Opmask(e.a.index)) : vmovmskps(eax, vector_register(e.a));
        and_(eax, (1U << e.immediate) - 1);
        return with_gpr(e.address.base, [&](const Xbyak::Operand& gpr) { or_(gpr, rax); });
      case Mnemonic::kMaskOfCount:
        with_gpr(e.address.base, [&](const Xbyak::Operand& gpr) { imul(rdx, gpr, e.immediate); });
        mov(rax, -1);
        bzhi(rax, rax, rdx);
        return kmovq(Xbyak::Opmask(e.dst.index), rax);
      case Mnemonic::kSpreadAddress:
        return spread_address(e);
      case Mnemonic::kLoopBegin:
        return begin_loop(e.immediate);
      case Mnemonic::kLoopEnd:
        return end_loop(e.immediate);
      case Mnemonic::kPerLane:
        return emit_per_lane(static_cast<LaneOp>(e.immediate & 0xFF), e.immediate >> 8, e.address);
      case Mnemonic::kFence:
        return sfence();
      case Mnemonic::kCallPath:
        return call_path(e);
      case Mnemonic::kReturn:
        return emit_epilogue();
      case Mnemonic::kPathBegin:
        path_starts_.push_back(getSize());
        pop(rcx);  // so that the path sees the kernel's own frame
        move_every_register(true);
        return mov(memory(saved_registers_), rcx);
      default:  // kPathEnd
        move_every_register(false);
        mov(rcx, memory(saved_registers_));
        push(rcx);
        return ret();
    }
  }

  void load_integer(IntegerMove move, const Encoding& e) {
    const int id = listing_.gpr_of(move).id;
    const Xbyak::Reg64 gpr = register_or_scratch(id);
    const int size = size_of(move.dtype);
    if (e.mnemonic == Mnemonic::kTakeLowHalf) {
      const Home pair = homes_[e.address.base];
      pair.reg >= 0 ? movsxd(gpr, Xbyak::Reg32(pair.reg)) : movsxd(gpr, dword[in_frame(pair.slot)]);
      with_gpr(e.address.base, [&](const Xbyak::Operand& halves) { sar(halves, 32); });
    } else if (e.address.valid()) {
      extend(gpr, Xbyak::AddressFrame(8 * size)[memory(e.address).getRegExp()], is_signed(move.dtype));
    } else if (size == 8) {
      vmovq(gpr, Xbyak::Xmm(e.a.index));
    } else {
      vmovd(eax, Xbyak::Xmm(e.a.index));
      extend(gpr, eax, is_signed(move.dtype));
    }
    assign(id, gpr);
  }

  void extend(const Xbyak::Reg64& to, const Xbyak::Operand& from, bool by_sign) {
    if (from.isBit(64)) return mov(to, from);
    if (from.isBit(32)) return by_sign ? movsxd(to, from) : mov(to.cvt32(), from);
    by_sign ? movsx(to, from) : movzx(to.cvt32(), from);
  }

  void store_integer(IntegerMove move, Address address) {
    const Home home = homes_[listing_.gpr_of(move).id];
    if (home.reg < 0) mov(rcx, qword[in_frame(home.slot)]);
    const Xbyak::Reg integer =
        (home.reg < 0 ? rcx : Xbyak::Reg64(home.reg)).changeBit(8 * size_of(move.dtype));
    const Xbyak::Address element = memory(address);
    if (move.store == IntegerStore::kReplace) return mov(element, integer);
    move.store == IntegerStore::kAdd ? add(element, integer) : or_(element, integer);
  }

  // Jumps are patched by hand, as xbyak's labels cost hash-map work.
  enum Condition : std::uint8_t {
    kZero = 0x4,
    kNotZero = 0x5,
    kBelowOrEqual = 0x6,
    kLess = 0xC,
    kLessOrEqual = 0xE
  };

  std::size_t jump_forward(Condition condition) {
    db(0x0F);
    db(0x80 | condition);
    dd(0);
    return getSize();
  }

  void patch(std::size_t after_jump, std::size_t target) { rewrite(after_jump - 4, target - after_jump, 4); }

  void begin_loop(int index) {
    const Loop& loop = listing_.loops()[index];
    switch (loop.kind) {
      case Loop::Kind::kCounted:
        mov(register_or_scratch(loop.counter.id), loop.amount);
        assign(loop.counter.id, register_or_scratch(loop.counter.id));
        break;
      case Loop::Kind::kWhileAtLeast:
        add_immediate(loop.counter.id, -loop.amount);
        loop_exits_[index] = jump_forward(kLess);
        break;
      case Loop::Kind::kIfPositive:
      case Loop::Kind::kIfZero:
        with_gpr(loop.counter.id, [&](const Xbyak::Operand& gpr) { cmp(gpr, 0); });
        loop_exits_[index] = jump_forward(loop.kind == Loop::Kind::kIfZero ? kNotZero : kLessOrEqual);
        break;
    }
    loop_starts_[index] = getSize();
  }

  void end_loop(int index) {
    const Loop& loop = listing_.loops()[index];
    if (loop.kind == Loop::Kind::kIfPositive || loop.kind == Loop::Kind::kIfZero)
      return patch(loop_exits_[index], getSize());
    // Skylake does not cache the decoding of a 32-byte block whose end a jump touches.
    constexpr std::size_t kLongestBranchBytes = 13;
    if (getSize() % 32 + kLongestBranchBytes >= 32) nop(32 - getSize() % 32);
    const bool counted = loop.kind == Loop::Kind::kCounted;
    add_immediate(loop.counter.id, counted ? -1 : -loop.amount);
    const void* start = bytes.get() + loop_starts_[index];
    if (counted) return jnz(start);
    jge(start);
    patch(loop_exits_[index], getSize());
    add_immediate(loop.counter.id, loop.amount);
  }

  void emit_per_lane(LaneOp operation, int lanes, Address exchange) {
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      const Address x = exchange + 8 * lane;
      const Address y = x + Listing::kExchangeStride;
      operation == LaneOp::kDivideI64 ? emit_quotient(x, y) : emit_scaled_reciprocal(x);
      mov(memory(y + Listing::kExchangeStride), rax);
    }
  }

  // These two leave their result in rax. Multiplying by 0 or -1 gives the quotient that is promised, where
  // idiv would trap.
  void emit_quotient(Address x, Address y) {
    mov(rax, memory(x));
    mov(rcx, memory(y));
    lea(rdx, ptr[rcx + 1]);
    cmp(rdx, 1);
    const std::size_t trivial = jump_forward(kBelowOrEqual);
    cqo();
    idiv(rcx);
    mov(ecx, 1);
    patch(trivial, getSize());
    imul(rax, rcx);
  }

  void emit_scaled_reciprocal(Address x) {
    mov(rcx, memory(x));
    xor_(eax, eax);
    bsr(rdx, rcx);
    const std::size_t zero = jump_forward(kZero);
    not_(rax);
    bzhi(rdx, rax, rdx);
    div(rcx);
    patch(zero, getSize());
  }

  // dst holds the usual result, A and B the path's arguments, and the mask or C says which lanes need it.
  void call_path(const Encoding& e) {
    const bool wide = (e.immediate & 1) != 0;
    const bool masked = e.mask.index > 0;
    masked ? kortestw(Xbyak::Opmask(e.mask.index), Xbyak::Opmask(e.mask.index))
           : vtestps(vector_register(e.c), vector_register(e.c));
    const std::size_t skip = jump_forward(kZero);
    vmovups(memory(e.address), vector_register(e.a));
    vmovups(memory(e.address + Listing::kExchangeStride), vector_register(e.b));
    db(0xE8);  // call
    dd(0);
    path_calls_.emplace_back(e.immediate / 2, getSize());
    emit({.mnemonic = sized(masked ? Mnemonic::vblendmps : Mnemonic::vblendvps, wide),
          .dst = e.dst,
          .a = e.dst,
          .c = e.c,
          .mask = e.mask,
          .address = e.address + 2L * Listing::kExchangeStride});
    patch(skip, getSize());
  }

  // A path saves every register, so that calling it costs the usual case nothing. The first 8 bytes hold its
  // return address.
  void move_every_register(bool save) {
    const Target& target = listing_.target();
    if (!saved_registers_.valid()) saved_registers_ = reserve(64 * (target.vector_registers() + 1));
    for (int index = 0; index < target.vector_registers(); ++index) {
      const Xbyak::Zmm& reg = vector_register(
          {static_cast<std::int8_t>(index), static_cast<std::uint8_t>(target.vector_bytes())});
      const auto slot = memory(saved_registers_ + 64L * (index + 1));
      save ? vmovups(slot, reg) : vmovups(reg, slot);
    }
    for (int index = 1; target.avx512() && index < 8; ++index) {
      const auto slot = memory(saved_registers_ + 8L * index);
      save ? kmovq(slot, Xbyak::Opmask(index)) : kmovq(Xbyak::Opmask(index), slot);
    }
  }

  bool has_frame() const { return frame_bytes_ > 0 || registers_used_ > kFirstSavedRegister; }

  Xbyak::RegExp in_frame(std::int64_t offset) const { return rsp + (kMarkerLineBytes + offset); }

  void emit_prologue() {
    if (!has_frame()) return;
    push(rbp);
    mov(rbp, rsp);
    for (int i = kFirstSavedRegister; i < registers_used_; ++i) push(Xbyak::Reg64(kGeneralRegisters[i]));
    if (frame_bytes_ >= kStackPageBytes) {
      // Touching each page in turn keeps a large frame from stepping over the stack's guard.
      mov(eax, frame_bytes_ / kStackPageBytes);
      const void* next_page = getCurr();
      sub(rsp, kStackPageBytes);
      mov(ptr[rsp], eax);
      dec(eax);
      jnz(next_page);
    }
    sub(rsp, frame_bytes_ % kStackPageBytes);
    and_(rsp, static_cast<std::uint32_t>(-64));
    sub(rsp, kMarkerLineBytes - kMarkerBytes);
    push(qword[rip - static_cast<int>(kPrologueGapBytes + kMarkerBytes)]);  // this will end the gap
  }

  void emit_epilogue() {
    vzeroupper();
    if (has_frame()) {
      lea(rsp, ptr[rbp - 8UL * std::max(0, registers_used_ - kFirstSavedRegister)]);
      for (int i = registers_used_ - 1; i >= kFirstSavedRegister; --i)
        pop(Xbyak::Reg64(kGeneralRegisters[i]));
      pop(rbp);
    }
    xor_(eax, eax);
    ret();
  }

  struct Home {
    int reg = -1;
    int slot = 0;
  };

  const Listing& listing_;
  const VectorRegisters& vector_registers_ = all_vector_registers();
  std::size_t body_start_ = 0;
  int frame_bytes_;
  int registers_used_ = 0;
  std::vector<Home> homes_;
  std::vector<std::size_t> loop_starts_;
  std::vector<std::size_t> loop_exits_;
  std::vector<std::size_t> path_starts_;
  std::vector<std::pair<int, std::size_t>> path_calls_;
  x86::Address saved_registers_;
};

Assembler::Assembler(const Listing& listing) : generator_(std::make_unique<Generator>(listing)) {}
Assembler::~Assembler() = default;
void Assembler::emit(const Encoding& encoding) { generator_->emit(encoding); }
Address Assembler::new_spill_slot() { return generator_->reserve(64); }
MachineCode Assembler::finish() { return generator_->finish(); }

}  // namespace shapejit::x86
