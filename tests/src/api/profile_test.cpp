#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

#include "code/profiler.hpp"
#include "fixture.hpp"
#include "support/process.hpp"
#include "support/temporary_folder.hpp"

namespace shapejit::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::IsEmpty;
using testing::MatchesRegex;

class Profile : public FreshLibrary {
 protected:
  void SetUp() override {
    if (instruction_set() == "none") GTEST_SKIP() << "needs generated code";
  }

  static std::string map_path() { return "/tmp/perf-" + std::to_string(getpid()) + ".map"; }

  // The lines of this process's perf map, which is then removed.
  static std::vector<std::string> take_map() {
    std::vector<std::string> lines;
    std::ifstream file(map_path());
    for (std::string line; std::getline(file, line);) lines.push_back(line);
    std::filesystem::remove(map_path());
    return lines;
  }

  static Kernel compile(const std::string& text) {
    return Function::parse(text).specialize({View(nullptr, DType::kF32, {3, 5})});
  }
};

TEST_F(Profile, AMapNamesEachKernelAndNoAddressTwice) {
  take_map();
  set_option("profile", "perfmap");
  set_option("cache_mb", 0);
  for (int i = 0; i < 300; ++i) compile("(x) -> relu(x + " + std::to_string(i) + ")");
  std::set<std::uint64_t> pages;
  for (const std::string& line : take_map()) {
    EXPECT_THAT(line, MatchesRegex("[0-9a-f]+ [0-9a-f]+ add\\+relu \\[3, 5] elementwise_f32_15"));
    pages.insert(std::stoull(line, nullptr, 16) / 4096);
  }
  EXPECT_EQ(pages.size(), 300U);
}

TEST_F(Profile, AForkedChildsMapNamesWhatItInherited) {
  set_option("profile", "perfmap");
  compile("(x) -> -x");
  take_map();
  EXPECT_TRUE(passes_in_child([] {
    compile("(x) -> abs(x)");
    EXPECT_THAT(take_map(), ElementsAre(testing::HasSubstr(" neg "), testing::HasSubstr(" abs ")));
  }));
  EXPECT_THAT(take_map(), IsEmpty());
}

TEST_F(Profile, NoNameBreaksARecord) {
  take_map();
  const std::vector<std::uint8_t> code{0xc3};
  code::Profiler().record(code::ProfileFormat::kPerfMap, std::string_view("a\n1 1 b\0\xff", 9), code);
  EXPECT_THAT(take_map(), ElementsAre(EndsWith(" 1 a_1 1 b__")));
}

TEST_F(Profile, AFileThatCannotBeWrittenGetsOneWarning) {
  const TemporaryFolder folder;
  for (const char* format : {"perfmap", "jitdump"}) {
    EXPECT_TRUE(passes_in_child([&] {
      setenv("TMPDIR", (folder.path() + "/missing").c_str(), 1);
      std::filesystem::create_symlink(folder.path() + "/elsewhere", map_path());
      set_option("profile", format);
      testing::internal::CaptureStderr();
      compile("(x) -> -x");
      compile("(x) -> abs(x)");
      EXPECT_THAT(testing::internal::GetCapturedStderr(),
                  MatchesRegex("shapejit: SHAPEJIT_PROFILE: [^\n]*\n"));
      take_map();
    }));
  }
  EXPECT_THAT(folder.files(), IsEmpty());
}

}  // namespace
}  // namespace shapejit::test
