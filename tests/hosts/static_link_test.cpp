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

TEST(StaticLink, SharesNoNameWithAnotherFmt) {
  const std::string symbols = "nm --extern-only --demangle '" SHAPEJIT_ARCHIVE "'";
  EXPECT_EQ(shell(symbols + " | grep -E '\\bfmt::'").text, "");
  EXPECT_EQ(shell(symbols + " | grep -qF 'shapejit_fmt::'").status, 0);
}

TEST(StaticLink, SharesNoNameWithAnotherJsonLibrary) {
  const std::string symbols = "nm --extern-only --demangle '" SHAPEJIT_ARCHIVE "'";
  EXPECT_EQ(shell(symbols + " | grep -E '\\bnlohmann::'").text, "");
  EXPECT_EQ(shell(symbols + " | grep -qF 'shapejit_nlohmann::'").status, 0);
}

// A fork copies the guard of a static variable that another thread is making, and the child waits on it for
// ever.
TEST(StaticLink, NeedsNoGuardOfAStaticVariable) {
  const std::string guards = "nm --format=sysv --demangle '" SHAPEJIT_ARCHIVE "' | grep -F 'guard variable'";
  EXPECT_EQ(shell(guards + " | grep -qw TLS").status, 0);  // nobody else waits on a thread's own
  // xbyak asks for the page size only for buffers that it allocates, and ours are given to it.
  // From {fmt} 10 on, format_facet has a static member, which is made when the library is loaded.
  EXPECT_EQ(shell(guards + " | grep -vw -e TLS -e getPageSize -e format_facet").text, "") << "use lasting()";
}

}  // namespace
}  // namespace shapejit::test
