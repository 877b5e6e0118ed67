#include "jit/x86/model.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <stdexcept>

#include "code/code_heap.hpp"
#include "x86/allocator.hpp"

namespace shapejit::x86 {
namespace {

constexpr std::size_t kStateWords = 4096;

// A mask register has 0 or 1 in each lane.
using ModelLanes = std::array<std::uint32_t, 16>;

std::uint32_t fused_bits(std::uint32_t a, std::uint32_t b, std::uint32_t addend, float sign) {
  const auto real = [](std::uint32_t bits) { return std::bit_cast<float>(bits); };
  return std::bit_cast<std::uint32_t>(std::fma(sign * real(a), real(b), real(addend)));
}

std::uint32_t lane_result(const Instruction& instruction, std::uint32_t tied, std::uint32_t a,
                          std::uint32_t b) {
  using enum Mnemonic;
  // clang-format off
  switch (instruction.mnemonic) {
    case kClear: return 0;
    case vmovups: case vbroadcastss: return b;
    case vpaddd: return a + b;
    case vpsubd: return a - b;
    case vandps: return a & b;
    case vorps: return a | b;
    case vxorps: case kxorw: return a ^ b;
    case kandnw: return ~a & b;
    case vpsrld: return b >> instruction.immediate;
    case vptestmd: return (a & b) != 0 ? 1 : 0;
    case vfmadd231ps: return fused_bits(a, b, tied, 1);
    case vfnmadd231ps: return fused_bits(a, b, tied, -1);
    default: throw std::logic_error("the model lacks this instruction");
  }
  // clang-format on
}

class ListingModel {
 public:
  ListingModel(const Listing& listing, ListingState& state) : listing_(listing), state_(state) {
    for (const VecInfo& info : listing.vecs())
      vecs_.push_back(info.constant() ? constant(info) : ModelLanes{});
    for (const GprInfo& info : listing.gprs()) gprs_.push_back(info.size.value(&state.count));
  }

  void run(int begin, int end) {
    for (int position = begin; position < end; ++position) {
      const Instruction& instruction = listing_.instructions()[position];
      if (instruction.mnemonic == Mnemonic::kReturn || instruction.mnemonic == Mnemonic::kPathEnd) return;
      if (instruction.mnemonic == Mnemonic::kLoopBegin) {
        const Loop& loop = listing_.loops()[instruction.immediate];
        run_loop(loop);
        position = loop.end;
      } else {
        step(instruction);
      }
    }
  }

 private:
  ModelLanes constant(const VecInfo& info) const {
    ModelLanes lanes{};
    const std::uint8_t* data = &listing_.pool_bytes()[info.pool_offset];
    for (int lane = 0; lane < lanes_; ++lane) {
      if (info.bytes == Vec::kMaskRegister) {
        lanes[lane] = data[lane / 8] >> (lane % 8) & 1;
      } else {
        std::memcpy(&lanes[lane], data + (info.splat_bytes == 0 ? 4 * lane : 0), 4);
      }
    }
    return lanes;
  }

  void run_loop(const Loop& loop) {
    std::int64_t& counter = gprs_[loop.counter.id];
    const auto body = [&] { run(loop.begin + 1, loop.end); };
    switch (loop.kind) {
      case Loop::Kind::kCounted:
        for (std::int64_t pass = 0; pass < loop.amount; ++pass) body();
        break;
      case Loop::Kind::kWhileAtLeast:
        for (; counter >= loop.amount; counter -= loop.amount) body();
        break;
      case Loop::Kind::kIfPositive:
      case Loop::Kind::kIfZero:
        if (loop.kind == Loop::Kind::kIfZero ? counter == 0 : counter > 0) body();
        break;
    }
  }

  // A pointer's register holds its distance from where it began.
  std::uint32_t& word(Address address, int lane) {
    if (address.base == Address::kFrame) return frame_.at(address.offset / 4 + lane);
    const bool is_float = listing_.gprs()[address.base].slot == ListingState::kFloatsArgument;
    return (is_float ? state_.floats : state_.words).at((gprs_[address.base] + address.offset) / 4 + lane);
  }

  // The path finds A and B in the exchange, and leaves its result after them.
  void call_first_path(const Instruction& call) {
    for (int lane = 0; lane < lanes_; ++lane) {
      word(call.address, lane) = vecs_[call.a.id][lane];
      word(call.address + Listing::kExchangeStride, lane) = vecs_[call.b.id][lane];
    }
    const auto all = listing_.instructions();
    const auto begin = std::ranges::find(all, Mnemonic::kPathBegin, &Instruction::mnemonic) - all.begin();
    run(static_cast<int>(begin) + 1, static_cast<int>(all.size()));
    for (int lane = 0; lane < lanes_; ++lane) {
      const std::uint32_t rare = word(call.address + 2L * Listing::kExchangeStride, lane);
      vecs_[call.dst.id][lane] = vecs_[call.mask.id][lane] != 0 ? rare : vecs_[call.tied.id][lane];
    }
  }

  void step(const Instruction& instruction) {
    const Address address = instruction.address;
    switch (instruction.mnemonic) {
      case Mnemonic::kCallPath:
        call_first_path(instruction);
        break;
      case Mnemonic::kAddOffset:
        gprs_[address.base] += address.offset;
        break;
      case Mnemonic::kCopyGpr:
        gprs_[instruction.immediate] = gprs_[address.base] + address.offset;
        break;
      case Mnemonic::vmovups_store:
        for (int lane = 0; lane < lanes_; ++lane) word(address, lane) = vecs_[instruction.a.id][lane];
        break;
      default:
        for (int lane = 0; lane < lanes_; ++lane) vecs_[instruction.dst.id][lane] = result(instruction, lane);
    }
  }

  std::uint32_t result(const Instruction& instruction, int lane) {
    const auto read = [&](Vec vec) { return vec.valid() ? vecs_[vec.id][lane] : 0; };
    if (instruction.mask.valid() && read(instruction.mask) == 0) return read(instruction.tied);
    const int source_lane = instruction.mnemonic == Mnemonic::vbroadcastss ? 0 : lane;
    const std::uint32_t b =
        instruction.address.valid() ? word(instruction.address, source_lane) : read(instruction.b);
    return lane_result(instruction, read(instruction.tied), read(instruction.a), b);
  }

  const Listing& listing_;
  ListingState& state_;
  int lanes_ = listing_.target().vector_bytes() / 4;
  std::vector<ModelLanes> vecs_;
  std::vector<std::int64_t> gprs_;
  std::vector<std::uint32_t> frame_ = std::vector<std::uint32_t>(listing_.frame_bytes() / 4);
};

}  // namespace

ListingState random_state(std::uint64_t seed, std::int64_t count) {
  std::mt19937 random(seed);
  ListingState state{.count = count};
  for (std::size_t i = 0; i < kStateWords; ++i) {
    state.floats.push_back(std::bit_cast<std::uint32_t>(1.0F) | random() >> 9);
    state.words.push_back(random());
  }
  return state;
}

std::vector<std::uint32_t> run_on_model(const Listing& listing, ListingState state) {
  ListingModel(listing, state).run(0, static_cast<int>(listing.instructions().size()));
  return state.words;
}

std::vector<std::uint32_t> run_on_processor(const Listing& listing, ListingState state) {
  const MachineCode code = assemble(listing);
  code::CodeHeap heap;
  const std::span<const std::uint8_t> placed = heap.place(code.bytes);
  if (placed.empty()) throw std::runtime_error("executable memory is denied");
  std::vector<void*> data(listing.gprs().size() + 1, state.words.data());
  data[ListingState::kFloatsArgument] = state.floats.data();
  using Entry = int (*)(void* const*, const std::int64_t*);
  std::bit_cast<Entry> (&placed[code.entry])(data.data(), &state.count);
  return state.words;
}

}  // namespace shapejit::x86
