#include "runtime/cache/routine_cache.hpp"

#include <gmock/gmock.h>
#include <shapejit/error.hpp>

#include <atomic>
#include <thread>
#include <vector>

#include "runtime/options.hpp"
#include "support/process.hpp"

namespace shapejit::runtime {
namespace {

// A kernel that stores one byte, and is slow enough to generate for other threads to arrive meanwhile.
class StoreByte final : public kernels::Description {
 public:
  explicit StoreByte(std::uint8_t value) : value_(value) {}

  std::string key() const override { return "store " + std::to_string(value_); }
  std::string name() const override { return "store"; }
  std::string explain() const override { return key(); }
  bool can_generate() const override { return true; }
  kernels::MachineCode generate() const override {
    ++generated;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    if (fails) throw Error("cannot generate");
    // A constant, then mov rax, [rdi]; mov byte [rax], value; xor eax, eax; ret.
    return {{0xcc, 0x48, 0x8b, 0x07, 0xc6, 0x00, value_, 0x31, 0xc0, 0xc3}, 1};
  }
  std::unique_ptr<kernels::Interpreted> interpret() const override { return nullptr; }

  mutable std::atomic<int> generated = 0;
  bool fails = false;

 private:
  std::uint8_t value_;
};

int stored_by(const FoundRoutine& found) {
  std::uint8_t byte = 0;
  void* const data = &byte;
  (*found.routine)(&data, 1);
  return byte;
}

TEST(RoutineCache, ConcurrentMissesCompileOnce) {
  const StoreByte description(1);
  std::vector<FoundRoutine> found(8);
  {
    std::vector<std::jthread> threads;
    for (FoundRoutine& slot : found) threads.emplace_back([&] { slot = find_routine(description); });
  }
  EXPECT_EQ(description.generated, 1);
  EXPECT_EQ(std::ranges::count_if(found, &FoundRoutine::is_new), 1);
  for (const FoundRoutine& each : found) EXPECT_EQ(stored_by(each), 1);
}

TEST(RoutineCache, TellsApartKeysWithOneHash) {
  set_overrides({.collide_hashes = true});
  const FoundRoutine two = find_routine(StoreByte(2));
  const FoundRoutine three = find_routine(StoreByte(3));
  EXPECT_EQ(stored_by(two), 2);
  EXPECT_EQ(stored_by(three), 3);
  EXPECT_EQ(find_routine(StoreByte(2)).routine, two.routine);
  set_overrides({});
}

TEST(RoutineCache, KeepsARoutineOnlyWhileItIsUsed) {
  EXPECT_TRUE(find_routine(StoreByte(4)).is_new);
  const FoundRoutine held = find_routine(StoreByte(4));
  EXPECT_TRUE(held.is_new);
  EXPECT_FALSE(find_routine(StoreByte(4)).is_new);
  forget_routines();
  EXPECT_TRUE(find_routine(StoreByte(4)).is_new);
  EXPECT_EQ(stored_by(held), 4);
}

TEST(RoutineCache, TriesAgainAfterAFailure) {
  StoreByte description(5);
  description.fails = true;
  EXPECT_THROW(find_routine(description), Error);
  description.fails = false;
  EXPECT_EQ(stored_by(find_routine(description)), 5);
}

TEST(RoutineCache, WorksInAChildForkedDuringAnotherThreadsCompilation) {
  const StoreByte description(6);
  const std::jthread compiler([&] { find_routine(description); });
  while (description.generated == 0) std::this_thread::yield();
  EXPECT_TRUE(test::passes_in_child([&] { EXPECT_EQ(stored_by(find_routine(description)), 6); }));
}

}  // namespace
}  // namespace shapejit::runtime
