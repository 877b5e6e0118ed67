#include "x86/allocator.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <sstream>
#include <string>
#include <vector>

#include "calls/random.hpp"
#include "code/disassembly.hpp"
#include "jit/x86/model.hpp"
#include "jit/x86/random_listing.hpp"

namespace shapejit::x86 {
namespace {

constexpr int kSlotBytes = 64;
constexpr int kMaskRegisters = 7;

testing::AssertionResult runs_as_written(const Listing& listing, std::uint64_t seed = 0) {
  for (const std::int64_t count : {0, 3}) {
    const ListingState state = random_state(seed, count);
    const std::vector<std::uint32_t> expected = run_on_model(listing, state);
    const std::vector<std::uint32_t> actual = run_on_processor(listing, state);
    if (actual == expected) continue;
    const MachineCode code = assemble(listing);
    return testing::AssertionFailure()
           << "word " << std::ranges::mismatch(actual, expected).in1 - actual.begin()
           << " is wrong for a count of " << count << ":\n"
           << code::disassemble(code.bytes, code.entry);
  }
  return testing::AssertionSuccess();
}

// A listing for six vector registers.
class Allocation : public testing::Test {
 protected:
  using enum Mnemonic;

  static constexpr int kRegisters = Target::kMinRegisters;

  explicit Allocation(Isa isa = Isa::kAvx2) : code({.isa = isa, .register_limit = kRegisters}) {}

  void SetUp() override {
    if (host_target().isa < code.target().isa) GTEST_SKIP() << "this processor lacks the instruction set";
  }

  Vec load() { return code.load(bytes, vmovups, code.at(floats) + 4L * loads++); }
  // Unlike a load or a constant, it has no copy in memory.
  Vec computed() { return code.op(vpsrld, load(), 1); }
  std::vector<Vec> computed(int count) {
    std::vector<Vec> values(count);
    for (Vec& value : values) value = computed();
    return values;
  }
  void store(Vec value) { code.store(vmovups_store, code.at(words) + 64L * stores++, value); }
  void store(const std::vector<Vec>& values) {
    for (const Vec value : values) store(value);
  }
  void add_to(Vec sum, Vec term) {
    code.append({.mnemonic = vpaddd, .dst = sum, .tied = sum, .a = sum, .b = term});
  }

  // Ends the listing, and checks what it computes.
  MachineCode finish() {
    code.append({kReturn});
    EXPECT_TRUE(runs_as_written(code));
    return assemble(code);
  }
  int stack_slots() { return finish().stack_bytes / kSlotBytes; }

  Listing code;
  int bytes = code.target().vector_bytes();
  Gpr floats = code.argument(ListingState::kFloatsArgument);
  Gpr words = code.argument(1);
  int loads = 0;
  int stores = 0;
};

TEST_F(Allocation, NothingSpillsWhileRegistersSuffice) {
  store(computed(kRegisters));
  EXPECT_EQ(stack_slots(), 0);
}

TEST_F(Allocation, EachValueTooManyTakesOneSlot) {
  store(computed(kRegisters + 3));
  EXPECT_EQ(stack_slots(), 3);
}

TEST_F(Allocation, DeadValuesGiveBackTheirRegistersAndSlots) {
  for (int round = 0; round < 5; ++round) store(computed(kRegisters + 3));
  EXPECT_EQ(stack_slots(), 3);
}

TEST_F(Allocation, AValueThatIsNeverUsedHoldsNoRegister) {
  computed(20);
  store(computed(kRegisters));
  EXPECT_EQ(stack_slots(), 0);
}

TEST_F(Allocation, AResultTakesTheRegisterOfASourceThatDies) {
  std::vector<Vec> values = computed(kRegisters);
  values[0] = code.op(vpsubd, values[1], values[0]);
  store(values);
  EXPECT_EQ(stack_slots(), 0);
}

TEST_F(Allocation, TheValueThatIsNeededLatestSpills) {
  std::vector<Vec> values = computed(kRegisters);
  const Vec latest = values[2];
  values[2] = computed();
  for (int round = 0; round < 3; ++round) store(values);
  store(latest);
  EXPECT_EQ(stack_slots(), 1);
}

TEST_F(Allocation, ConstantsNeverGoToTheStack) {
  const Vec x = computed();
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 20; ++i) store(code.op(vpsubd, code.splat(bytes, 4, i), x));
  }
  EXPECT_EQ(stack_slots(), 0);
}

TEST_F(Allocation, ALoadWithOneUseWaitsInMemory) {
  std::vector<Vec> terms(20);
  for (Vec& term : terms) term = load();
  Vec sum = computed();
  for (const Vec term : terms) sum = code.op(vpsubd, sum, term);
  store(sum);
  EXPECT_EQ(stack_slots(), 0);
}

TEST_F(Allocation, ALoadDoesNotWaitPastAStore) {
  const Vec before = code.load(bytes, vmovups, code.at(words));
  store(computed());
  store(before);
  EXPECT_EQ(stack_slots(), 0);
}

TEST_F(Allocation, ALoadDoesNotWaitWhileItsPointerMoves) {
  const Vec first = load();
  code.repeat(3, [&] {
    store(first);
    code.advance(floats, 4);
  });
  EXPECT_EQ(stack_slots(), 0);
}

TEST_F(Allocation, AValueFromOutsideALoopOutlivesItsLastUseInside) {
  const Vec outside = computed();
  code.repeat(3, [&] {
    store(outside);
    store(computed(kRegisters - 2));
  });
  EXPECT_EQ(stack_slots(), 0);
}

TEST_F(Allocation, ASlotThatTheNextPassReadsIsNotReused) {
  const std::vector<Vec> outside = computed(2);
  code.repeat(3, [&] {
    store(outside);
    store(computed(kRegisters + 2));
  });
  EXPECT_EQ(stack_slots(), 4);
}

TEST_F(Allocation, AValueThatALoopDoesNotUseWaitsOnTheStack) {
  const Vec later = computed();
  code.repeat(3, [&] { store(computed(kRegisters)); });
  store(later);
  EXPECT_EQ(stack_slots(), 1);
}

TEST_F(Allocation, ABranchThatIsNotTakenLosesNoValue) {
  const std::vector<Vec> values = computed(kRegisters);
  code.if_positive(code.counter(Size::symbol(0)), [&] { store(computed(kRegisters)); });
  store(values);
  EXPECT_EQ(stack_slots(), kRegisters);
}

TEST_F(Allocation, AccumulatorsStayInRegistersThroughNestedLoops) {
  std::vector<Vec> sums = computed(3);
  for (const Vec sum : sums) code.accumulator(sum);
  code.repeat(2, [&] {
    code.repeat(3, [&] {
      for (const Vec sum : sums) add_to(sum, load());
    });
  });
  store(sums);
  EXPECT_EQ(stack_slots(), 0);
}

TEST_F(Allocation, AccumulatorsThatDoNotFitAreUpdatedOnTheStack) {
  std::vector<Vec> sums = computed(2 * kRegisters);
  for (const Vec sum : sums) code.accumulator(sum);
  code.repeat(3, [&] {
    for (const Vec sum : sums) add_to(sum, load());
  });
  store(sums);
  EXPECT_GE(stack_slots(), kRegisters);
}

TEST_F(Allocation, PointersThatDoNotFitLiveOnTheStack) {
  std::vector<Gpr> pointers(14);
  for (Gpr& pointer : pointers) pointer = code.argument(1);
  code.repeat(3, [&] {
    for (std::int64_t i = 0; const Gpr pointer : pointers) {
      code.store(vmovups_store, code.at(pointer) + 256 * i++, computed());
      code.advance(pointer, 64);
    }
  });
  EXPECT_EQ(stack_slots(), 1);
}

class MaskAllocation : public Allocation {
 protected:
  MaskAllocation() : Allocation(Isa::kAvx512) {}

  void use_masks_at_once(int count) {
    std::vector<Vec> masks(count);
    for (Vec& mask : masks)
      mask =
          code.define(Vec::kMaskRegister, {.mnemonic = vptestmd, .a = load(), .b = code.splat(bytes, 4, 1)});
    for (const Vec mask : masks)
      store(code.define(bytes, {.mnemonic = vmovups, .b = computed(), .mask = mask}));
  }
};

TEST_F(MaskAllocation, SevenMasksFitBesideTheVectors) {
  const std::vector<Vec> values = computed(kRegisters - 2);
  use_masks_at_once(kMaskRegisters);
  store(values);
  EXPECT_EQ(stack_slots(), 0);
}

TEST_F(MaskAllocation, EachMaskTooManyTakesOneSlot) {
  use_masks_at_once(kMaskRegisters + 2);
  EXPECT_EQ(stack_slots(), 2);
}

TEST_F(MaskAllocation, MergingLeavesAValueThatIsStillNeeded) {
  const Vec kept = computed();
  store(code.define(
      bytes,
      {.mnemonic = vpsubd, .tied = kept, .a = computed(), .b = load(), .mask = code.mask_constant(0x0F0F)}));
  store(kept);
  EXPECT_EQ(stack_slots(), 0);
}

TEST_F(MaskAllocation, ARarePathLeavesItsCallersRegistersAndSlotsAlone) {
  const Vec seven = code.splat(bytes, 4, 7);
  const std::vector<Vec> values = computed(2 * kRegisters);
  store(code.define(bytes, {.mnemonic = kCallPath,
                            .tied = values[0],
                            .a = values[1],
                            .b = values[2],
                            .mask = code.mask_constant(0x00FF),
                            .address = code.exchange()}));
  store(values);
  store(seven);  // which is in a register here, but was not at the call
  code.append({kReturn});

  code.append({kPathBegin});
  Vec sum = code.op(vpsubd, seven, code.load(bytes, vmovups, code.exchange()));
  for (const Vec term : computed(2 * kRegisters)) sum = code.op(vpsubd, sum, term);
  code.store(vmovups_store, code.exchange() + 2L * Listing::kExchangeStride, sum);
  code.append({kPathEnd});
  EXPECT_TRUE(runs_as_written(code));
}

class InstructionChoice : public Allocation {
 protected:
  void SetUp() override {
    Allocation::SetUp();
    constexpr std::uint8_t kRet = 0xC3;
    if (code::disassemble({&kRet, 1}, 0).find("0x0000  ret") == std::string::npos)
      GTEST_SKIP() << "this build lacks Zydis";
  }

  // The names of the listing's vector instructions, and of its jumps.
  std::string instructions() {
    const MachineCode machine_code = finish();
    std::istringstream lines(code::disassemble(machine_code.bytes, machine_code.entry));
    std::string names;
    for (std::string address, name, rest; lines >> address >> name && name != "vzeroupper";
         std::getline(lines, rest)) {
      if (name.starts_with('v') || name.starts_with('j')) names += (names.empty() ? "" : " ") + name;
    }
    return names;
  }

  // A float in a register.
  Vec held() {
    const Vec x = load();
    return code.op(vandps, x, x);
  }
  Vec multiply_add(Vec a, Vec b, Vec addend) {
    return code.define(bytes, {.mnemonic = vfmadd231ps, .tied = addend, .a = a, .b = b});
  }
};

TEST_F(InstructionChoice, ALoadBecomesTheOperandOfItsOneUser) {
  const Vec x = held();
  store(code.op(vpaddd, load(), x));
  EXPECT_EQ(instructions(), "vmovups vandps vpaddd vmovups");
}

TEST_F(InstructionChoice, AConstantIsLoadedBeforeTheLoopThatUsesIt) {
  code.repeat(3, [&] { store(code.op(vpsubd, code.splat(bytes, 4, 7), load())); });
  EXPECT_EQ(instructions(), "vmovups vpsubd vmovups jnz");
}

TEST_F(InstructionChoice, AnFmaOverwritesAFactorThatDiesAndNotAnAddendThatLives) {
  const Vec x = held();
  store(multiply_add(x, held(), x));
  store(x);
  EXPECT_EQ(instructions(), "vmovups vandps vmovups vandps vfmadd132ps vmovups vmovups");
}

TEST_F(InstructionChoice, AnFmaCopiesItsAddendOnlyIfAllThreeLive) {
  const Vec x = held();
  store(multiply_add(x, x, x));
  store(x);
  EXPECT_EQ(instructions(), "vmovups vandps vmovaps vfmadd231ps vmovups vmovups");
}

TEST(RandomListings, RunAsWrittenWithAnyNumberOfRegisters) {
  if (host_target().isa == Isa::kNone) GTEST_SKIP() << "this processor lacks AVX2";
  int spilling = 0;
  const int count = test::case_count(1500);
  for (int seed = 0; seed < count; ++seed) {
    test::Random random(seed);
    const Target target{.isa = random.pick({Isa::kAvx2, host_target().isa}),
                        .register_limit = random.pick<std::uint8_t>({Target::kMinRegisters, 7, 10, 16, 32})};
    const Listing listing = random_listing(target, random.bits());
    ASSERT_TRUE(runs_as_written(listing, seed)) << "seed " << seed;
    if (assemble(listing).stack_bytes > 2 * kSlotBytes) ++spilling;
  }
  EXPECT_GT(spilling, count / 2);
}

}  // namespace

}  // namespace shapejit::x86
