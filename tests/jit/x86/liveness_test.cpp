#include "x86/liveness.hpp"

#include <gmock/gmock.h>

namespace shapejit::x86 {
namespace {

using testing::ElementsAre;

class Lives : public testing::Test {
 protected:
  using enum Mnemonic;

  Vec cleared() { return code.define(64, {kClear}); }
  void use(Vec value) { code.store(vmovups_store, code.at(pointer), value); }

  Listing code{{.isa = Isa::kAvx512}};
  Gpr pointer = code.argument(0);
};

TEST_F(Lives, EachUseKnowsTheNext) {
  const Vec x = cleared();
  use(code.op(vpaddd, x, x));
  use(x);
  const Liveness liveness(code);
  const auto next_is = [](int position) { return testing::Field(&Liveness::Use::next, position); };
  EXPECT_THAT(liveness.uses_at(1), ElementsAre(next_is(3), next_is(3)));
  EXPECT_THAT(liveness.uses_at(3), ElementsAre(next_is(kNever)));
}

TEST_F(Lives, ALoopNeedsAtLeastWhatOneInstructionHolds) {
  const Vec x = cleared();
  const Vec mask = code.mask_constant(1);
  code.repeat(2,
              [&] { use(code.define(64, {.mnemonic = vpaddd, .tied = x, .a = x, .b = x, .mask = mask})); });
  // Three sources, and a copy of the tied one.
  EXPECT_THAT(Liveness(code).needs[0].least, ElementsAre(4, 1));
}

TEST_F(Lives, AValueLivesToTheEndOfALoopThatUsesIt) {
  code.repeat(2, [&] {
    const Vec outer = cleared();
    code.repeat(2, [&] {
      use(outer);
      for (const Vec inner : {cleared(), cleared()}) use(inner);
    });
  });
  // Each count has one more, for a value that waits in memory.
  const Liveness liveness(code);
  EXPECT_EQ(liveness.needs[0].ample[0], 4);
  EXPECT_EQ(liveness.needs[1].ample[0], 3);
}

}  // namespace

}  // namespace shapejit::x86
