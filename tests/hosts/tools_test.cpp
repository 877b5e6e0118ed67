// The library under gdb, perf and qemu, and in hardened and privileged programs.
#include <gmock/gmock.h>
#include <shapejit/options.hpp>

#include <string>

#include "support/process.hpp"
#include "support/temporary_folder.hpp"

namespace shapejit::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const std::string kProgram = " '" SHAPEJIT_HOST_PROGRAM "' ";
// floor(64 e) * 64 + 1 is 11073.
const std::string kWorkWithKnownResult = kProgram + "check '(a, b) -> floor(exp(a) @ b) @ b + 1' 2";

class Tools : public testing::Test {
 protected:
  // What a line prints when it runs in this test's folder, with one thread.
  std::string output_of(const std::string& line) const { return run(line).text; }
  bool works(const std::string& line) const { return run(line).status == 0; }

 private:
  Outcome run(const std::string& line) const {
    return shell("cd '" + folder_.path() + "' && export HOME=$PWD TMPDIR=$PWD SHAPEJIT_NUM_THREADS=1 " +
                 "DEBUGINFOD_URLS= && " + line);
  }

  TemporaryFolder folder_;
};

TEST_F(Tools, GdbsBacktraceGetsThroughAKernelToItsCaller) {
  if (instruction_set() == "none" || !works("gdb -nx -batch -ex run true")) GTEST_SKIP() << "needs gdb";
  // With no frame, with saved registers, and with spills and a rare path.
  for (const char* text :
       {"(a) -> -a", "(a, b, c, d, e, f, g, h) -> a * b + c * d + e * f + g * h", "(a) -> sin(a * 1e30)"}) {
    const std::string trace =
        output_of("gdb -nx -batch -ex run -ex backtrace --args" + kProgram + "fault '" + text + "'");
    EXPECT_THAT(trace,
                AllOf(ContainsRegex("\n#0 [^\n]* in \\?\\? "), Not(ContainsRegex("\n#[1-9][^\n]*\\?\\?")),
                      ContainsRegex("\n#[1-9] [^\n]*run_kernel[^\n]*\n#[1-9] [^\n]* main ")));
  }
}

class Perf : public Tools {
 protected:
  void SetUp() override {
    if (instruction_set() == "none" || !works(kRecord + " true"))
      GTEST_SKIP() << "needs perf, and leave to run it";
  }

  const std::string kRecord = "perf record -q -e cpu-clock -k mono --no-bpf-event -N -o perf.data";
  const std::string kWork = kProgram + "check '(a, b) -> relu(a @ b)' 10000";
};

TEST_F(Perf, NamesKernelsFromAPerfMap) {
  EXPECT_THAT(output_of("SHAPEJIT_PROFILE=perfmap " + kRecord + " sh -c 'echo $$ >pid; exec \"$@\"' -" +
                        kWork + " && perf report --stdio -i perf.data; rm /tmp/perf-$(cat pid).map"),
              HasSubstr("matmul+relu [64, 64] matmul_f32_"));
}

TEST_F(Perf, AnnotatesKernelsFromAJitdump) {
  ASSERT_TRUE(
      works("SHAPEJIT_PROFILE=jitdump " + kRecord + kWork + " && perf inject -j -i perf.data -o jit.data"));
  EXPECT_THAT(output_of("perf report --stdio -i jit.data"), HasSubstr("matmul+relu [64, 64] matmul_f32_"));
  EXPECT_THAT(output_of("perf annotate --stdio -i jit.data -d $(basename shapejit-*/jitted-*-0.so)"),
              ContainsRegex("[0-9]\\.[0-9]+ +: +[0-9a-f]+: +vfmadd"));
}

TEST_F(Tools, OlderProcessorsGiveRightResults) {
  if (!works("qemu-x86_64 --version")) GTEST_SKIP() << "needs qemu-user";
  EXPECT_EQ(output_of("qemu-x86_64 -cpu Nehalem" + kWorkWithKnownResult),
            "shapejit: this processor lacks AVX2, so kernels are interpreted, which is far slower\n"
            "none: 11073 11073\n");
  EXPECT_THAT(output_of("qemu-x86_64 -cpu Haswell" + kWorkWithKnownResult),
              AllOf(testing::EndsWith("avx2: 11073 11073\n"), Not(HasSubstr("shapejit:"))));
}

TEST_F(Tools, AProgramThatStartsWithoutExecutableMemoryGivesRightResults) {
  if (instruction_set() == "none" || !can_deny_executable_memory()) GTEST_SKIP() << "needs PR_SET_MDWE";
  EXPECT_TRUE(passes_in_child([&] {
    ASSERT_TRUE(deny_executable_memory());
    EXPECT_EQ(output_of(kWorkWithKnownResult),
              "shapejit: executable memory is denied, so kernels are interpreted, which is far slower\n"
              "none: 11073 11073\n");
  }));
}

TEST_F(Tools, APrivilegedProgramIgnoresTheVariables) {
  // The set-gid bit marks a program as the set-uid bit does, and leaves it able to read the build folder.
  const auto privileged_copy = [](const std::string& path) {
    return "cp " + path + " copy && chgrp 65534 copy && chmod g+s copy && ";
  };
  if (output_of(privileged_copy("$(command -v id)") + "./copy -g") != "65534\n")
    GTEST_SKIP() << "cannot make a set-gid program here";
  const std::string variables = "SHAPEJIT_DUMP=dumps SHAPEJIT_VERBOSE=2 SHAPEJIT_PROFILE=jitdump ";
  EXPECT_EQ(output_of(privileged_copy(kProgram) + variables + "./copy check '(a) -> -a' && ls"),
            std::string(instruction_set()) + ": -1 -1\ncopy\n");
  EXPECT_THAT(output_of("chmod g-s copy && " + variables + "./copy check '(a) -> -a' && ls"),
              HasSubstr("dumps"));
}

}  // namespace
}  // namespace shapejit::test
