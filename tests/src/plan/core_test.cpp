#include "plan/core.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace shapejit::test {
namespace {

using enum x86::CoreId::Vendor;

TEST(Core, AFittedModelHasItsOwnCosts) {
  EXPECT_EQ(plan::core_of({kIntel, 6, 207}).name, "Intel family 6, model 207");
  EXPECT_EQ(plan::core_of({kAmd, 26, 2}).name, "AMD family 26, model 2");
}

TEST(Core, AnotherModelBorrowsTheCostsOfItsKind) {
  const plan::Core& sapphire_rapids = plan::core_of({kIntel, 6, 0x8F});
  EXPECT_THAT(sapphire_rapids.name, testing::StartsWith("Intel family 6"));
  EXPECT_TRUE(sapphire_rapids.streaming.follows_panels);
  EXPECT_THAT(plan::core_of({kAmd, 27, 0}).name, testing::StartsWith("AMD family 26"));
}

TEST(Core, AnUnknownProcessorIsGeneric) {
  for (const x86::CoreId id : {x86::CoreId{kOther, 7, 1}, {kIntel, 6, 1}, {kIntel, 99, 1}, {kAmd, 0x15, 1}})
    EXPECT_EQ(plan::core_of(id).name, "generic") << id.family;
}

}  // namespace
}  // namespace shapejit::test
