#include <latch>
#include <thread>

#include "api/dispatch.hpp"
#include "api/view_operands.hpp"
#include "fixture.hpp"
#include "runtime/scratch.hpp"
#include "runtime/scratch_shelf.hpp"
#include "support/usage.hpp"

namespace shapejit::test {
namespace {

// Threads that each do something, and then stay until this ends.
class IdleThreads {
 public:
  template <class Action>
  IdleThreads(int count, const Action& action) : done_(count) {
    for (int i = 0; i < count; ++i) {
      threads_.emplace_back([this, &action, i] {
        action(i);
        done_.count_down();
        may_end_.wait();
      });
    }
    done_.wait();
  }
  ~IdleThreads() { may_end_.count_down(); }

 private:
  std::latch done_;
  std::latch may_end_{1};
  std::vector<std::jthread> threads_;
};

using IdleThreadsMemory = FreshLibrary;

TEST_F(IdleThreadsMemory, HoldsScratchWithinOneBudgetUntilTheCacheIsCleared) {
  constexpr int kThreads = 40;
  constexpr std::size_t kBytes = std::size_t{32} << 20U;
  runtime::free_idle_scratch();
  std::vector<const std::byte*> middles(kThreads);
  std::latch all_hold_a_block(kThreads);
  const IdleThreads threads(kThreads, [&](int i) {
    const runtime::Scratch scratch(kBytes);
    middles[i] = scratch.data() + (kBytes / 2);
    all_hold_a_block.arrive_and_wait();
  });
  const auto kept_bytes = [&] {
    return kBytes *
           std::ranges::count_if(middles, [](const std::byte* middle) { return !access_of(middle).empty(); });
  };
  EXPECT_LE(kept_bytes(), runtime::kShelfBudgetBytes);
  {
    const runtime::Scratch scratch(kBytes);
    middles = {scratch.data() + (kBytes / 2)};
  }
  EXPECT_EQ(kept_bytes(), kBytes);
  clear_cache();
  EXPECT_EQ(kept_bytes(), 0U);
}

TEST_F(IdleThreadsMemory, LendsItsScratchToAnotherThread) {
  constexpr std::size_t kBytes = std::size_t{3} << 20U;
  runtime::free_idle_scratch();
  const std::byte* theirs = nullptr;
  const IdleThreads thread(1, [&](int) { theirs = runtime::Scratch(kBytes).data(); });
  EXPECT_EQ(runtime::Scratch(kBytes).data(), theirs);
}

TEST_F(IdleThreadsMemory, IsNeverLentOrFreedWhileInUse) {
  const IdleThreads threads(4, [](int thread) {
    for (int round = 0; round < 200; ++round) {
      const runtime::Scratch outer(100'000 * (1 + (round % 2)));
      const runtime::Scratch inner(70'000);
      outer.data()[0] = inner.data()[0] = std::byte(thread);
      if (round % 16 == thread) runtime::free_idle_scratch();
      std::this_thread::yield();
      EXPECT_TRUE(outer.data()[0] == std::byte(thread) && inner.data()[0] == std::byte(thread));
    }
  });
}

TEST_F(IdleThreadsMemory, HoldsOnlyTheLatestPlanOnceTheCacheIsCleared) {
  constexpr int kFunctions = 20;
  std::vector<std::weak_ptr<const runtime::Plan>> plans;
  const IdleThreads thread(1, [&](int) {
    const std::vector<float> x{1, 2};
    const std::array<Input, 1> inputs{View(x.data(), {2})};
    for (int i = 0; i < kFunctions; ++i) {
      const auto definition = runtime::Definition::parse("(x) -> x * " + std::to_string(i + 2));
      plans.push_back(api::find_entry(runtime::CallTable::current(), *definition,
                                      std::span<const Input>(inputs), std::span<const Output>())
                          .plan);
    }
  });
  const auto alive = [&] {
    return std::ranges::count(plans, false, &std::weak_ptr<const runtime::Plan>::expired);
  };
  EXPECT_EQ(alive(), kFunctions);
  clear_cache();
  EXPECT_EQ(alive(), 1);
  EXPECT_FALSE(plans.back().expired());
}

}  // namespace
}  // namespace shapejit::test
