#include "runtime/cache/routine_cache.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>
#include <vector>

#include "ir/builder.hpp"
#include "runtime/options.hpp"
#include "support/process.hpp"

namespace shapejit::runtime {
namespace {

// A kernel that stores one byte. With many additions, it is slow enough to generate for other threads to
// arrive meanwhile.
kernels::SharedDescription store_byte(int value, int additions = 0) {
  const x86::Target target = x86::host_target();
  ir::Builder b(target.features());
  const ir::Value zero = b.input(DType::kU8);
  ir::Value sum = zero + value;
  for (int i = 0; i < additions; ++i) sum = sum + zero;
  b.output(sum, DType::kU8);
  const kernels::Operand byte{0, DType::kU8, {1}};
  return std::make_shared<kernels::Description>(kernels::Elementwise{target, b.finish(), {1}, {byte, byte}});
}

constexpr int kManyAdditions = 50'000;

int stored_by(const FoundRoutine& found) {
  std::uint8_t byte = 0;
  void* const data = &byte;
  (*found.routine)(&data, nullptr);
  return byte;
}

TEST(RoutineCache, ConcurrentMissesCompileOnce) {
  const auto description = store_byte(1, kManyAdditions);
  std::vector<FoundRoutine> found(8);
  {
    std::vector<std::jthread> threads;
    for (FoundRoutine& slot : found) threads.emplace_back([&] { slot = find_routine(description); });
  }

  EXPECT_EQ(std::ranges::count_if(found, &FoundRoutine::is_new), 1);
  for (const FoundRoutine& each : found) {
    EXPECT_EQ(each.routine, found.front().routine);
    EXPECT_EQ(stored_by(each), 1);
  }
}

TEST(RoutineCache, TellsApartKeysWithOneHash) {
  set_overrides({.collide_hashes = true});
  const FoundRoutine two = find_routine(store_byte(2));
  const FoundRoutine three = find_routine(store_byte(3));
  EXPECT_EQ(stored_by(two), 2);
  EXPECT_EQ(stored_by(three), 3);
  EXPECT_EQ(find_routine(store_byte(2)).routine, two.routine);
  set_overrides({});
}

TEST(RoutineCache, KeepsARoutineOnlyWhileItIsUsed) {
  EXPECT_TRUE(find_routine(store_byte(4)).is_new);
  const FoundRoutine held = find_routine(store_byte(4));
  EXPECT_TRUE(held.is_new);
  EXPECT_FALSE(find_routine(store_byte(4)).is_new);
  forget_routines();
  EXPECT_TRUE(find_routine(store_byte(4)).is_new);
  EXPECT_EQ(stored_by(held), 4);
}

TEST(RoutineCache, WorksInAChildForkedDuringAnotherThreadsCompilation) {
  const auto description = store_byte(6, kManyAdditions);
  std::atomic<bool> has_started = false;
  const std::jthread compiler([&] {
    has_started = true;
    find_routine(description);
  });
  while (!has_started) std::this_thread::yield();
  EXPECT_TRUE(test::passes_in_child([&] { EXPECT_EQ(stored_by(find_routine(description)), 6); }));
}

}  // namespace
}  // namespace shapejit::runtime
