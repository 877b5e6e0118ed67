#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <xmmintrin.h>

#include <mutex>
#include <thread>

#include "allocation_count.hpp"
#include "fixture.hpp"
#include "runtime/host.hpp"
#include "support/process.hpp"

namespace shapejit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class HostThreads : public FreshLibrary {
 protected:
  // A call that is long enough for many threads. It says whether every element is `expected`.
  bool squares_to(float expected) {
    std::ranges::fill(y_, -1);
    square_.call({View(x_.data(), {std::ssize(x_)})}, {View(y_.data(), {std::ssize(y_)})});
    return std::ranges::count(y_, expected) == std::ssize(y_);
  }

  // The caller only waits. Each task gets a new thread, with the default floating-point mode.
  ThreadScope::ParallelFor new_threads() {
    return [this](int tasks, const ThreadScope::Task& task) {
      task_counts.push_back(tasks);
      std::vector<std::jthread> threads;
      for (int i = 0; i < tasks; ++i) {
        threads.emplace_back([&task, i] {
          _mm_setcsr(_MM_MASK_MASK);
          task(i);
          EXPECT_EQ(_mm_getcsr(), _MM_MASK_MASK);
        });
      }
    };
  }

  static constexpr float kTiny = 1e-20F;
  static constexpr float kSubnormal = kTiny * kTiny;
  std::vector<int> task_counts;

 private:
  Function square_ = Function::parse("(x) -> square(x)");
  std::vector<float> x_ = std::vector<float>(1'000'000, kTiny);
  std::vector<float> y_ = x_;
};

TEST_F(HostThreads, ACapHoldsForItsScopeAndItsThreadAlone) {
  if (runtime::host_cpu_quota() == 1) GTEST_SKIP() << "the CPU quota allows no second thread";
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, 2);
  const auto is_shared = [&] {
    const std::int64_t before = statistics().parallel_jobs;
    const std::vector<float> ones(400 * 400, 1);
    const View a(ones.data(), {400, 400});
    tbb::task_arena(2).execute([&] { EXPECT_EQ(Function::parse("(a) -> a @ a")(a).data<float>()[7], 400); });
    return statistics().parallel_jobs > before;
  };
  {
    const ThreadScope scope(1);
    EXPECT_FALSE(is_shared());
    std::thread([&] { EXPECT_TRUE(is_shared()); }).join();
  }
  EXPECT_TRUE(is_shared());
}

TEST_F(HostThreads, TbbTasksMayCallWhileTheyHoldAMutex) {
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, 3);
  runtime::set_overrides({.threads = 3});
  std::recursive_mutex mutex;
  int holders = 0;
  tbb::task_arena(3).execute([&] {
    tbb::task_group group;
    for (int i = 0; i < 8; ++i) {
      group.run([&] {
        const std::lock_guard lock(mutex);
        EXPECT_EQ(++holders, 1) << "a task ran inside another's call";
        EXPECT_TRUE(squares_to(kSubnormal));
        --holders;
      });
    }
    group.wait();
  });
  EXPECT_EQ(grown(&Statistics::parallel_jobs), 8);
}

TEST_F(HostThreads, ACancelledGroupGetsTheWholeResult) {
  runtime::set_overrides({.threads = 2});
  tbb::task_group group;
  group.run_and_wait([&] {
    group.cancel();
    EXPECT_TRUE(squares_to(kSubnormal));
  });
  EXPECT_EQ(grown(&Statistics::parallel_jobs), 1);
}

TEST_F(HostThreads, ScopesNestAndTheOptionStillCaps) {
  const ThreadScope pool(4, new_threads());
  EXPECT_TRUE(squares_to(kSubnormal));
  for (const int cap : {3, 8, 1}) {
    const ThreadScope scope(cap);
    EXPECT_TRUE(squares_to(kSubnormal));
  }
  set_option("num_threads", 2);
  EXPECT_TRUE(squares_to(kSubnormal));
  EXPECT_THAT(task_counts, ElementsAre(4, 3, 4, 2));
}

TEST_F(HostThreads, TheCallersFloatingPointModeHoldsInTheHostsWorkers) {
  const ThreadScope pool(3, new_threads());
  const unsigned usual = _mm_getcsr();
  _mm_setcsr(usual | _MM_FLUSH_ZERO_ON);
  EXPECT_TRUE(squares_to(0));
  _mm_setcsr(usual);
  EXPECT_TRUE(squares_to(kSubnormal));
  EXPECT_THAT(task_counts, ElementsAre(3, 3));
}

TEST_F(HostThreads, ACallOfManyStagesEntersThePoolOnce) {
  const Function cube = Function::parse("(a) -> softmax(a @ a @ a, 0) @ a");
  const std::vector<float> ones(256 * 256, 1);
  const ThreadScope pool(3, new_threads());
  EXPECT_THAT(floats_of(cube(View(ones.data(), {256, 256}))), testing::Each(1));
  EXPECT_THAT(task_counts, ElementsAre(3));
  EXPECT_GE(grown(&Statistics::parallel_jobs), 3);
}

TEST_F(HostThreads, APoolThatSkipsItsTasksStillGetsTheWholeResult) {
  const ThreadScope cancelled(3, [](int, const ThreadScope::Task&) {});
  EXPECT_TRUE(squares_to(kSubnormal));
}

TEST_F(HostThreads, APoolMayCallTheLibraryWhileItWaits) {
  const ThreadScope pool(2, [](int, const ThreadScope::Task& task) {
    clear_cache();
    const std::vector<float> x{1, 2};
    EXPECT_THAT(floats_of(Function::parse("(x) -> -x")(View(x.data(), {2}))), ElementsAre(-1, -2));
    task(1);
    task(0);
  });
  EXPECT_TRUE(squares_to(kSubnormal));
  EXPECT_TRUE(squares_to(kSubnormal));
}

TEST_F(HostThreads, ATasksFailureGoesAroundThePool) {
  set_option("max_isa", "none");  // the interpreter allocates as it runs
  const ThreadScope pool(2, [](int, const ThreadScope::Task& task) {
    fail_allocation_after(0);
    EXPECT_NO_THROW(task(0));
    fail_allocation_after(-1);
  });
  EXPECT_THROW(squares_to(kSubnormal), std::bad_alloc);
}

TEST_F(HostThreads, TheHostsPoolServesAForkedChildThatLostTbbs) {
  runtime::set_overrides({.threads = 2});
  ASSERT_TRUE(squares_to(kSubnormal));
  EXPECT_TRUE(passes_in_child([&] {
    int calls = 0;
    const ThreadScope pool(2, [&](int, const ThreadScope::Task& task) { task(calls++); });
    EXPECT_TRUE(squares_to(kSubnormal));
    EXPECT_EQ(calls, 1);
  }));
}

TEST_F(HostThreads, TheCInterfaceSetsAndRestoresThem) {
  const auto in_turn = [](void* pool, int tasks, void (*task)(void*, int), void* job) {
    static_cast<std::vector<int>*>(pool)->push_back(tasks);
    while (tasks > 0) task(job, --tasks);
  };
  const sj_threads five{5, in_turn, &task_counts};
  sj_threads saved{7};
  ASSERT_EQ(sj_set_threads(&five, &saved), 0);
  EXPECT_EQ(saved.count, 0);
  for (const sj_threads bad : {sj_threads{-1}, sj_threads{0, in_turn}}) {
    EXPECT_NE(sj_set_threads(&bad, nullptr), 0);
    EXPECT_THAT(sj_last_error(), HasSubstr("at least 1"));
  }
  EXPECT_TRUE(squares_to(kSubnormal));
  ASSERT_EQ(sj_set_threads(nullptr, &saved), 0);
  EXPECT_EQ(saved.pool, &task_counts);
  EXPECT_TRUE(squares_to(kSubnormal));
  EXPECT_THAT(task_counts, ElementsAre(5));

  EXPECT_THROW(ThreadScope(0), Error);
  EXPECT_THROW(ThreadScope(2, nullptr), Error);
}

}  // namespace
}  // namespace shapejit::test
