#include "runtime/options.hpp"

#include <gmock/gmock.h>
#include <shapejit/error.hpp>

#include <cstdlib>
#include <thread>

#include "runtime/host.hpp"
#include "support/process.hpp"

namespace shapejit::runtime {
namespace {

TEST(Options, TakeTextAsPeopleTypeIt) {
  const struct {
    const char* name;
    const char* typed;
    const char* value;
  } cases[] = {
      {"max_isa", "AVX2", "avx2"},
      {"MAX_ISA", " None\r\n", "none"},
      {"max_isa", "\uFEFFavx2\u00A0", "avx2"},
      {" max_isa ", "", "avx512"},
      {"verbose", "\t1 ", "1"},
      {"verbose", " ", "0"},
      {"num_threads", "007", "7"},
      {"num_threads", "", "0"},
      {"cache_mb", "16\n", "16"},
      {"cache_mb", "", "256"},
      {"Profile", " JitDump\r\n", "jitdump"},
      {"profile", "", "none"},
      {"dump", " My Dumps\n", "My Dumps"},
      {"dump", "0", ""},
      {"dump", "True", "shapejit-dumps"},
      {"dump", "Off\r", ""},
      {"dump", "./off", "./off"},
      {"dump", "FALSE", ""},
      {"dump", "N", ""},
      {"dump", "disabled", ""},
      {"verbose", "y", "1"},
      {"SHAPEJIT_VERBOSE", "true", "1"},
      {"verbose", "No", "0"},
      {"max-isa", "AVX-512", "avx512"},
      {"num_threads", "Auto", "0"},
      {"cache_mb", "16 MiB", "16"},
      {"cache_mb", "2gb", "2048"},
      {"cache_mb", "default", "256"},
      {"profile", "perf_map", "perfmap"},
      {"profile", "off", "none"},
      {"dump", "", ""},
  };
  for (const auto& [name, typed, value] : cases) {
    set_option(name, typed);
    EXPECT_EQ(get_option(name), value) << name << " = '" << typed << "'";
  }
}

TEST(Options, RefuseABadValueByNameAndKeepTheOldOne) {
  const struct {
    const char* name;
    const char* typed;
    const char* message;
  } cases[] = {
      {"max_isa", "sse4", "max_isa must be avx512, avx2 or none, not 'sse4'"},
      {"profile", "perf", "profile must be perfmap, jitdump or none, not 'perf'"},
      {"verbose", "3", "verbose must be a whole number from 0 to 2, not '3'"},
      {"num_threads", "-1", "num_threads must be a whole number"},
      {"num_threads", "2.5", "not '2.5'"},
      {"cache_mb", "16KB", "not '16KB'"},
      {"cache_mb", "99999999999999999999", "cache_mb must be a whole number"},
  };
  for (const auto& bad : cases) {
    const std::string before = get_option(bad.name);
    EXPECT_THAT([&] { set_option(bad.name, bad.typed); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(bad.message)));
    EXPECT_EQ(get_option(bad.name), before);
  }
  EXPECT_THAT([] { set_option("threads", "2"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("num_threads")));
}

TEST(Options, ComeFromTheEnvironmentWithOneWarningForABadValue) {
  EXPECT_TRUE(test::passes_in_child([] {
    setenv("SHAPEJIT_MAX_ISA", " Avx2 ", 1);
    setenv("SHAPEJIT_NUM_THREADS", "3", 1);
    setenv("SHAPEJIT_VERBOSE", "ma\nybe", 1);
    setenv("SHAPEJIT_CACHE_MB", "", 1);
    testing::internal::CaptureStderr();
    const Options read = read_environment();
    EXPECT_EQ(testing::internal::GetCapturedStderr(),
              "shapejit: SHAPEJIT_VERBOSE must be a whole number from 0 to 2, not 'ma ybe'; it is ignored\n");
    EXPECT_EQ(read.max_isa, x86::Isa::kAvx2);
    EXPECT_EQ(read.num_threads, 3);
    EXPECT_EQ(read.verbose, 0);
    EXPECT_EQ(read.cache_mb, 256);
  }));
}

TEST(Options, ChangedOnOneThreadCapTheMachineOnAnother) {
  const plan::Machine server{.target = {x86::Isa::kAvx512, x86::PairDot::kNative}, .l2_bytes = 2 << 20};
  set_overrides({.machine = server});
  set_option("max_isa", "");
  EXPECT_EQ(current_machine(), server);
  std::thread([] { set_option("max_isa", "avx2"); }).join();
  EXPECT_EQ(current_machine(), (plan::Machine{.target = {x86::Isa::kAvx2}, .l2_bytes = 2 << 20}));
  set_overrides({});
  set_option("max_isa", "");
  EXPECT_EQ(current_machine(), host_machine());
}

}  // namespace
}  // namespace shapejit::runtime
