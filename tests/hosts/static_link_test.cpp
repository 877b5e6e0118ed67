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

// A fork copies the guard of a static variable that another thread is making, and the child waits on it for
// ever.
TEST(StaticLink, NeedsNoGuardOfAStaticVariable) {
  const std::string needed = "nm --undefined-only --print-file-name '" SHAPEJIT_ARCHIVE "'";
  EXPECT_EQ(shell(needed + " | grep -F __cxa_guard_acquire").text, "") << "use lasting()";
  EXPECT_EQ(shell(needed + " | grep -qF __cxa_throw").status, 0);
}

}  // namespace
}  // namespace shapejit::test
