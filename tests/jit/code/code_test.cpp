#include <gmock/gmock.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <random>
#include <system_error>
#include <thread>
#include <vector>

#include "code/code_heap.hpp"
#include "code/disassembly.hpp"
#include "code/dump.hpp"
#include "support/process.hpp"
#include "support/temporary_folder.hpp"

namespace shapejit::code {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::Pair;
using testing::StartsWith;

using Code = std::span<const std::uint8_t>;

// No-ops, then `mov eax, value` and `ret`, so that every page of it runs.
std::vector<std::uint8_t> returning(int value, std::size_t size = 6) {
  std::vector<std::uint8_t> bytes(size, 0x90);
  bytes[size - 6] = 0xb8;
  std::memcpy(&bytes[size - 5], &value, 4);
  bytes[size - 1] = 0xc3;
  return bytes;
}

int run(Code code) { return std::bit_cast<int (*)()>(code.data())(); }

TEST(CodeHeap, RunsCodeOfAnySizeFromAlignedPrivateReadOnlyPages) {
  CodeHeap heap;
  for (const int size : {6, 64, 4000, 4096, 4097, 70'000, 6, 3'000'000, 100}) {
    const Code code = heap.place(returning(size, size));
    EXPECT_EQ(run(code), size);
    EXPECT_EQ(std::bit_cast<std::uintptr_t>(code.data()) % 64, 0U);
    EXPECT_EQ(test::access_of(&code.front()), "r-xp");
    EXPECT_EQ(test::access_of(&code.back()), "r-xp");
    for (const test::Mapping& mapping : test::mappings())
      EXPECT_THAT(mapping.access, testing::Not(StartsWith("rwx")));
  }
}

TEST(CodeHeap, ChurnKeepsLiveCodeRightAndMappingsFew) {
  CodeHeap heap;
  std::mt19937 random(1);
  std::vector<std::pair<Code, int>> live;
  for (int i = 0; i < 1000; ++i) live.emplace_back(heap.place(returning(i)), i);
  for (int i = 0; i < 6000; ++i) {
    auto& [code, value] = live[random() % live.size()];
    ASSERT_EQ(run(code), value);
    heap.release(code);
    code = heap.place(returning(i, 6 + (random() % 9000)));
    value = i;
  }

  std::size_t count = 0;
  std::size_t bytes = 0;
  for (const test::Mapping& mapping : test::mappings()) {
    const auto is_inside = [&](const auto& entry) {
      return std::bit_cast<std::uintptr_t>(entry.first.data()) - mapping.begin < mapping.end - mapping.begin;
    };
    if (std::ranges::none_of(live, is_inside)) continue;
    ++count;
    bytes += mapping.end - mapping.begin;
  }
  EXPECT_LE(count, 12U);
  EXPECT_LE(bytes, 10U << 20U);  // the live code takes about 6.5 MB, and all that was placed 44 MB
}

TEST(CodeHeap, GivesEmptySlabsBack) {
  CodeHeap heap;
  std::vector<Code> codes;
  for (int i = 0; i < 600; ++i) codes.push_back(heap.place(returning(i)));
  for (const Code code : codes) heap.release(code);
  EXPECT_NE(test::access_of(codes.front().data()), "r-xp");
}

TEST(CodeHeap, AChildThatReusesPagesLeavesItsParentsCodeAlone) {
  CodeHeap heap;
  const Code parents = heap.place(returning(1));
  EXPECT_TRUE(test::passes_in_child([&] {
    heap.release(parents);
    for (int i = 0; i < 100; ++i) EXPECT_EQ(run(heap.place(returning(2, 4096))), 2);
  }));
  EXPECT_EQ(run(parents), 1);
}

TEST(CodeHeap, SaysWhenItIsDeniedAndKeepsEarlierCode) {
  if (!test::can_deny_executable_memory()) GTEST_SKIP() << "needs PR_SET_MDWE";
  EXPECT_TRUE(test::passes_in_child([] {
    CodeHeap heap;
    const Code earlier = heap.place(returning(7));
    ASSERT_TRUE(test::deny_executable_memory());
    EXPECT_TRUE(heap.place(returning(8)).empty());
    EXPECT_EQ(run(earlier), 7);
  }));
}

TEST(Disassembly, StartsAtTheEntry) {
  const std::vector<std::uint8_t> bytes{0xff, 0xff, 0xc5, 0xf8, 0x77, 0xc3};
#ifdef SHAPEJIT_HAS_ZYDIS
  EXPECT_EQ(disassemble(bytes, 2), "0x0002  vzeroupper\n0x0005  ret\n");
#else
  EXPECT_THAT(disassemble(bytes, 2), testing::HasSubstr("--start-address=2"));
#endif
}

void dump_one(const std::string& folder, const std::string& name, const std::vector<std::uint8_t>& bytes) {
  write_dump(folder, "page", std::array{DumpedKernel{name, bytes}});
}

TEST(Dump, MakesItsFolderAndWritesAPair) {
  const test::TemporaryFolder folder;
  dump_one(folder.path() + "/a/b", "mul_f32", std::vector<std::uint8_t>{'x', 0, 'y'});
  EXPECT_THAT(folder.files(),
              ElementsAre(Pair(AllOf(StartsWith("a/b/mul_f32."), EndsWith(".bin")), std::string("x\0y", 3)),
                          Pair(AllOf(StartsWith("a/b/mul_f32."), EndsWith(".txt")), "page")));
}

TEST(Dump, KeepsAnyNameInsideItsFolder) {
  const test::TemporaryFolder folder;
  dump_one(folder.path() + "/dumps", "../up", {});
  dump_one(folder.path() + "/dumps", std::string(1000, '/') + "\n", {});
  EXPECT_THAT(folder.files(), AllOf(testing::SizeIs(2),
                                    Each(testing::Key(testing::MatchesRegex("dumps/[_a-z]+[.0-9]+txt")))));
}

TEST(Dump, NeverReplacesAFile) {
  const test::TemporaryFolder folder;
  // What an earlier process with the same id would have left.
  const std::string stem = folder.path() + "/k." + std::to_string(getpid()) + ".";
  for (int number = 0; number < 50; ++number) {
    std::fclose(
        std::fopen((stem + std::to_string(number) + (number % 2 == 0 ? ".bin" : ".txt")).c_str(), "w"));
  }
  auto expected = folder.files();
  expected["k." + std::to_string(getpid()) + ".50.bin"] = "c";
  expected["k." + std::to_string(getpid()) + ".50.txt"] = "page";
  dump_one(folder.path(), "k", std::vector<std::uint8_t>{'c'});
  EXPECT_EQ(folder.files(), expected);
}

TEST(Dump, ThreadsAndProcessesKeepEveryFile) {
  const test::TemporaryFolder folder;
  const auto write_from_threads = [&] {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&] {
        for (int n = 0; n < 20; ++n) dump_one(folder.path(), "k", {});
      });
    }
  };
  EXPECT_TRUE(test::passes_in_child(write_from_threads));  // with the numbers that this process uses next
  write_from_threads();
  EXPECT_EQ(folder.files().size(), 160U);
}

TEST(Dump, ThrowsWhenItsFolderIsAFile) {
  const test::TemporaryFolder folder;
  dump_one(folder.path(), "k", {});
  EXPECT_THROW(dump_one(folder.path() + "/" + folder.files().begin()->first, "k", {}), std::system_error);
}

}  // namespace
}  // namespace shapejit::code
