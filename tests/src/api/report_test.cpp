#include "fixture.hpp"
#include "support/process.hpp"
#include "support/temporary_folder.hpp"

namespace shapejit::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Pair;

class Reports : public FreshLibrary {
 protected:
  void SetUp() override {
    if (instruction_set() == "none") GTEST_SKIP() << "needs generated code";
  }

  // What a multiplication of `size` elements prints.
  std::string multiply(std::int64_t size) {
    testing::internal::CaptureStderr();
    EXPECT_EQ(floats_of(multiply_(View(x_.data(), {1, 1, size}), View(x_.data(), {size})))[3], 9);
    return testing::internal::GetCapturedStderr();
  }
  std::string explain(std::int64_t size) {
    return multiply_.explain({View(x_.data(), {1, 1, size}), View(x_.data(), {size})});
  }

 private:
  Function multiply_ = Function::parse("(a, b) -> a * b");
  std::vector<float> x_ = counting(100);
};

TEST_F(Reports, ExplainShowsTheCallAndCompilesNothingMore) {
  multiply(40);
  EXPECT_THAT(explain(40),
              AllOf(HasSubstr("input 'a': f32[1, 1, 40]\n"), HasSubstr("output 0: f32[1, 1, 40]\n"),
                    HasSubstr("target: " + std::string(instruction_set())),
                    HasSubstr("stage 1 of 1: mul over [1, 1, 40]"), HasSubstr("machine code: ")));
#ifdef SHAPEJIT_HAS_ZYDIS
  EXPECT_THAT(explain(40), AllOf(HasSubstr("vmulps"), HasSubstr("ret\n")));
#endif
  EXPECT_EQ(kernels_made(), 1);
}

TEST_F(Reports, MaxIsaHoldsFromTheNextCallOn) {
  multiply(40);
  set_option("max_isa", "none");
  EXPECT_EQ(multiply(40), "");
  EXPECT_EQ(instruction_set(), "none");
  EXPECT_EQ(grown(&Statistics::interpreted), 1);
  EXPECT_THAT(explain(40), HasSubstr("the interpreter runs this kernel, because max_isa is none"));
}

TEST_F(Reports, VerbosePrintsCompilationsAndThenCalls) {
  EXPECT_EQ(multiply(10), "");
  set_option("verbose", 1);
  EXPECT_THAT(multiply(20),
              MatchesRegex("shapejit: compiled [^\n]* bytes\\) in [.0-9]+ us for [^\n]*f32\\[20]\n"));
  EXPECT_EQ(multiply(20), "");
  set_option("verbose", 2);
  EXPECT_THAT(multiply(20),
              MatchesRegex("shapejit: ran [^\n]* on f32\\[1, 1, 20], f32\\[20] in [.0-9]+ us\n"));
}

TEST_F(Reports, ADumpHoldsTheCodeAndTheSamePageAsExplain) {
  const TemporaryFolder folder;
  set_option("dump", folder.path());
  multiply(40);
  multiply(40);
  EXPECT_THAT(folder.files(), ElementsAre(Pair(EndsWith(".bin"), HasSubstr("\xc5\xf8\x77")),  // vzeroupper
                                          Pair(EndsWith(".txt"), explain(40))));
}

TEST_F(Reports, AnUnwritableDumpFolderGetsOneWarning) {
  const TemporaryFolder folder;
  set_option("dump", folder.path());
  multiply(10);
  set_option("dump", folder.path() + "/" + folder.files().begin()->first + "/under-a-file");
  EXPECT_THAT(multiply(20), MatchesRegex("shapejit: SHAPEJIT_DUMP: cannot write to [^\n]*\n"));
  EXPECT_EQ(multiply(30), "");
}

TEST_F(Reports, WithoutExecutableMemoryTheInterpreterRunsAndSaysSoOnce) {
  if (!can_deny_executable_memory()) GTEST_SKIP() << "needs PR_SET_MDWE";
  EXPECT_TRUE(passes_in_child([&] {
    ASSERT_TRUE(deny_executable_memory());
    EXPECT_THAT(multiply(10), MatchesRegex("shapejit: [^\n]*executable memory[^\n]*\n"));
    EXPECT_EQ(multiply(20), "");
    EXPECT_THAT(explain(10), HasSubstr("because executable memory is denied"));
    EXPECT_EQ(instruction_set(), "none");
    EXPECT_EQ(grown(&Statistics::interpreted), 2);

    std::vector<float> ones(70 * 70, 1);
    EXPECT_THAT(floats_of(Function::parse("(a) -> a @ a")(View(ones.data(), {70, 70}))), testing::Each(70));
    EXPECT_EQ(grown(&Statistics::compilations), 0);
  }));
}

}  // namespace
}  // namespace shapejit::test
