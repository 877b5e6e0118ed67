#include <gmock/gmock.h>

#include "support/process.hpp"

namespace shapejit::test {
namespace {

// The linker keeps one of all the inline functions with the same name, whatever their version or visibility.
TEST(StaticLink, SharesNoNameWithAnotherXbyak) {
  const std::string symbols = "nm --extern-only --demangle '" SHAPEJIT_ARCHIVE "'";
  EXPECT_EQ(shell(symbols + " | grep -F 'Xbyak::'").text, "");
  EXPECT_EQ(shell(symbols + " | grep -qF 'xbyak::CodeGenerator'").status, 0);
}

}  // namespace
}  // namespace shapejit::test
