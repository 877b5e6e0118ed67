#include "runtime/threads/parallel.hpp"

#include <gmock/gmock.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <xmmintrin.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <thread>
#include <vector>

#include "plan/launch.hpp"
#include "runtime/host.hpp"
#include "runtime/options.hpp"
#include "runtime/scratch.hpp"
#include "runtime/threads/wake_policy.hpp"
#include "support/process.hpp"

namespace shapejit::runtime {
namespace {

// Gives the body this many threads, however many cores there are.
template <class Body>
void in_arena(int threads, const Body& body) {
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(threads).execute(body);
}

// A job of two units in which each waits for the other to start, so that two threads must take part.
template <class Body>
void on_two_threads(const Body& body, Crew* crew = nullptr) {
  std::atomic<int> started = 0;
  parallel_for({2, crew}, 2, [&](Share share) {
    started += static_cast<int>(share.end - share.begin);
    while (started < 2) std::this_thread::yield();
    body(share);
  });
}

void expect_each_unit_once(int threads, std::int64_t units, Crew* crew = nullptr) {
  std::vector<int> visits(units);
  std::vector<std::atomic<int>> holders(threads);
  parallel_for({threads, crew}, units, [&](Share share) {
    EXPECT_LT(share.begin, share.end);
    EXPECT_EQ(holders.at(share.worker)++, 0);
    for (std::int64_t unit = share.begin; unit < share.end; ++unit) ++visits.at(unit);
    --holders[share.worker];
  });
  EXPECT_EQ(std::ranges::count(visits, 1), units) << threads << " threads";
}

TEST(ParallelFor, CoversEachUnitOnceWithDistinctWorkers) {
  in_arena(4, [] {
    for (const int threads : {1, 2, 3, 4, 7, 64, 1000}) {
      for (const int units : {0, 1, 2, 5, 63, 1000, 10'007}) expect_each_unit_once(threads, units);
    }
  });
}

void expect_phases_in_order(int threads, Crew* crew = nullptr) {
  const Phases phases{37, 5, 1000};
  std::array<std::atomic<std::int64_t>, 3> done{};
  parallel_phases({threads, crew}, phases, [&](Share share) {
    for (int earlier = 0; earlier < share.phase; ++earlier) EXPECT_EQ(done.at(earlier), phases.at(earlier));
    std::this_thread::yield();
    done.at(share.phase) += share.end - share.begin;
  });
  EXPECT_EQ((Phases{done[0], done[1], done[2]}), phases);
}

TEST(ParallelPhases, StartEachWhenTheOneBeforeItIsDone) {
  in_arena(4, [] {
    for (const int threads : {1, 2, 4, 64}) expect_phases_in_order(threads);
    parallel_for({2}, 2, [](Share) { expect_phases_in_order(4); });
  });
}

TEST(ParallelPhases, NeedNoTaskToStartWhileAnotherRuns) {
  const auto last_first = [](void* /*pool*/, int tasks, void (*task)(void*, int), void* job) {
    while (tasks-- > 0) task(job, tasks);
  };
  set_callers_threads({.count = 8, .parallel_for = last_first});
  expect_phases_in_order(8);
  set_callers_threads({});
}

TEST(ParallelPhases, EndIfAThreadThatOthersWaitForThrows) {
  std::atomic<int> started = 0;
  const auto body = [&](Share share) {
    EXPECT_EQ(share.phase, 0);
    ++started;
    while (started < 2) std::this_thread::yield();
    if (share.worker == 1) throw std::runtime_error("failed");
  };
  in_arena(2, [&] { EXPECT_THROW(parallel_phases({2}, {2, 2}, body), std::runtime_error); });
}

TEST(ParallelFor, GivesTheCallerTheFirstSliceAndRunsInnerJobsWhole) {
  const std::thread::id caller = std::this_thread::get_id();
  in_arena(2, [&] {
    on_two_threads([&](Share outer) {
      EXPECT_EQ(outer.begin, outer.worker);
      EXPECT_EQ(std::this_thread::get_id() == caller, outer.worker == 0);
      EXPECT_EQ(JobThreads(1e9).size(), 1);
      parallel_for({2}, 100, [](Share inner) { EXPECT_EQ(inner.end - inner.begin, 100); });
    });
  });
}

TEST(ParallelFor, TakesTheCallersFloatingPointModesOnEachCall) {
  constexpr unsigned kModeBits = 0xffc0;
  in_arena(2, [] {
    const unsigned initial = _mm_getcsr();
    for (const unsigned mode : {initial, initial | _MM_FLUSH_ZERO_ON, initial | _MM_ROUND_UP, initial}) {
      _mm_setcsr(mode);
      on_two_threads([&](Share) { EXPECT_EQ(_mm_getcsr() & kModeBits, mode & kModeBits); });
    }
  });
}

TEST(ParallelFor, FinishesInsideACancelledGroup) {
  tbb::task_group group;
  bool has_run = false;
  group.run_and_wait([&] {
    group.cancel();
    expect_each_unit_once(2, 1000);
    has_run = true;
  });
  EXPECT_TRUE(has_run);
}

TEST(ParallelFor, RunsNoForeignTaskWhileItWaits) {
  const std::thread::id caller = std::this_thread::get_id();
  in_arena(2, [&] {
    tbb::task_group group;
    std::atomic<bool> is_in_call = true;
    std::atomic<int> intrusions = 0;
    on_two_threads([&](Share share) {
      // Tasks of the host's appear, from a thread outside the call, while the caller has nothing left to do.
      if (share.worker == 0) return;
      tbb::task_arena arena{tbb::task_arena::attach()};
      std::thread([&] {
        arena.enqueue(
            group.defer([&] { intrusions += is_in_call && std::this_thread::get_id() == caller ? 1 : 0; }));
      }).join();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    });
    is_in_call = false;
    group.wait();
    EXPECT_EQ(intrusions, 0);
  });
}

TEST(ParallelFor, RunsAloneInTheChildOfAProcessThatUsedThePool) {
  in_arena(2, [] {
    on_two_threads([](Share) {});
    EXPECT_TRUE(test::passes_in_child([] {
      EXPECT_EQ(JobThreads(1e9).size(), 1);
      expect_each_unit_once(2, 1000);
    }));
    EXPECT_EQ(JobThreads(1e9).size(), std::min(2, host_cpu_quota()));
  });
}

// A host's pool, for as long as it lives.
template <class Run>
class OwnPool {
 public:
  explicit OwnPool(Run run) : run_(run) {
    const auto parallel_for = [](void* pool, int tasks, void (*task)(void*, int), void* job) {
      static_cast<OwnPool*>(pool)->run_(tasks, [&](int index) { task(job, index); });
    };
    set_callers_threads({kMaxThreads, parallel_for, this});
  }
  ~OwnPool() { set_callers_threads({}); }
  OwnPool(const OwnPool&) = delete;
  OwnPool& operator=(const OwnPool&) = delete;

 private:
  Run run_;
};

void on_new_threads(int tasks, const std::function<void(int)>& task) {
  std::vector<std::jthread> threads;
  while (tasks-- > 0) threads.emplace_back(task, tasks);
}

void expect_a_crew_to_do_many_jobs(int size) {
  int leaders = 0;
  run_with_crew(size, {}, [&](Crew& crew) {
    ++leaders;
    for (int job = 0; job < 300; ++job) expect_each_unit_once(1 + job % size, job % 41, &crew);
    expect_phases_in_order(size, &crew);
  });
  EXPECT_EQ(leaders, 1);
}

TEST(Crews, DoEveryJobHoweverThePoolRunsTheirTasks) {
  in_arena(4, [] { expect_a_crew_to_do_many_jobs(4); });
  const auto last_first = [](int tasks, const auto& task) {
    while (tasks-- > 0) task(tasks);
  };
  for (const auto& run : std::vector<std::function<void(int, const std::function<void(int)>&)>>{
           on_new_threads, last_first, [](int, const auto&) {}}) {
    const OwnPool pool(run);
    expect_a_crew_to_do_many_jobs(5);
  }
}

TEST(Crews, TakeInALatecomerWithTheCallersModes) {
  const unsigned usual = _mm_getcsr();
  std::atomic<bool> has_begun = false;
  const OwnPool pool([&](int, const auto& task) {
    const std::jthread late([&] {
      _mm_setcsr(usual);
      while (!has_begun) std::this_thread::yield();
      task(0);
    });
    task(1);
  });
  _mm_setcsr(usual | _MM_ROUND_UP);
  run_with_crew(2, {}, [&](Crew& crew) {
    expect_each_unit_once(2, 100, &crew);
    has_begun = true;
    std::array<int, 2> shares{};
    const auto count_share = [&](Share share) {
      EXPECT_EQ(_MM_GET_ROUNDING_MODE(), _MM_ROUND_UP);
      ++shares.at(share.worker);
    };
    for (int job = 0; job < 3; ++job) on_two_threads(count_share, &crew);
    EXPECT_THAT(shares, testing::ElementsAre(3, 3));
  });
  _mm_setcsr(usual);
}

TEST(Crews, EndWithTheExceptionOfAnyWorker) {
  const OwnPool pool(on_new_threads);
  for (const int thrower : {0, 1}) {
    const auto fail = [&](Share share) {
      if (share.worker == thrower) throw std::runtime_error("failed");
    };
    EXPECT_THROW(run_with_crew(3, {}, [&](Crew& crew) { on_two_threads(fail, &crew); }), std::runtime_error);
  }
}

TEST(Fetching, KeepsToAWorkersPartsOfTheNextWeightsAndToItsCache) {
  std::vector<std::byte> memory(40'000);
  const std::array<void*, 1> buffers{memory.data()};
  constexpr double kLong = 1e6;
  const std::array<Reading, 4> readings{{{nullptr, 0, 0, 4096, kLong},
                                         {nullptr, 0, 8000, 1000, 1},  // too short to share
                                         {nullptr, 0, 10'000, 6000, kLong},
                                         {nullptr, 0, 30'000, 2000, kLong}}};
  const Forecast forecast{readings, buffers.data(), 3072};
  Fetcher fetcher(forecast, 1, 2);
  const auto fetch_all = [&] {
    std::vector<std::ptrdiff_t> starts;
    while (const std::byte* const start = fetcher.fetch_some()) starts.push_back(start - memory.data());
    return starts;
  };
  EXPECT_THAT(fetch_all(), testing::ElementsAre(2048, 3072, 13'000));
  fetcher.skip_to(1);
  EXPECT_THAT(fetch_all(), testing::ElementsAre(14'024, 15'048, 31'000));
  fetcher.skip_to(4);
  EXPECT_THAT(fetch_all(), testing::IsEmpty());
}

TEST(ChooseThreads, GivesACrewShorterJobs) {
  const Crew crew(64);
  EXPECT_EQ(JobThreads(plan::kMinHandOverNanoseconds - 1, {}, &crew).size(), 1);
  EXPECT_EQ(JobThreads(plan::kMinHandOverNanoseconds, {}, &crew).size(), 2);
  EXPECT_EQ(JobThreads(4 * plan::kMinHandOverNanoseconds, {}, &crew).size(), 4);
  EXPECT_EQ(JobThreads(1e9, {}, &crew).size(), 64);
}

TEST(ChooseThreads, KeepsToTheArenaAndTheOption) {
  in_arena(6, [] {
    EXPECT_EQ(JobThreads(plan::kMinParallelNanoseconds - 1).size(), 1);
    for (const auto& [option, threads] : {std::pair{"1", 1}, {"4", 4}, {"100", 6}, {"0", 6}}) {
      set_option("num_threads", option);
      EXPECT_EQ(JobThreads(1e9).size(), std::min(threads, host_cpu_quota()));
    }
  });
}

class WakePolicyTest : public testing::Test {
 protected:
  // Times are in microseconds. It returns how many of the jobs used the pool.
  int run_jobs(int count, std::int64_t pause, double estimate, std::int64_t duration) {
    int shared = 0;
    for (int job = 0; job < count; ++job) {
      const bool shares = policy_.start(now_ += 1000 * pause, 1000 * estimate);
      policy_.finish(now_ += 1000 * duration, shares);
      shared += shares ? 1 : 0;
    }
    return shared;
  }

 private:
  WakePolicy policy_;
  std::int64_t now_ = 1'000'000'000;
};

TEST_F(WakePolicyTest, LeavesThePoolAsleepForLoneShortJobs) {
  EXPECT_EQ(run_jobs(100, 150, 60, 60), 0);
  EXPECT_EQ(run_jobs(100, 20'000, 100, 900), 0);
  EXPECT_EQ(run_jobs(1, 20'000, 1000, 1000), 1);
}

TEST_F(WakePolicyTest, WakesItForARunOfShortJobsUntilTheRunEnds) {
  EXPECT_EQ(run_jobs(7, 10, 50, 50), 0);
  EXPECT_EQ(run_jobs(1, 10, 50, 30), 1);
  EXPECT_EQ(run_jobs(100, 10, 10, 6), 100);
  EXPECT_EQ(run_jobs(1, 1000, 50, 50), 0);
}

TEST_F(WakePolicyTest, SeesARunWhoseEstimatesAreFarTooLow) { EXPECT_EQ(run_jobs(10, 1, 10, 500), 9); }

TEST_F(WakePolicyTest, KeepsALongRunThroughAShortPause) {
  run_jobs(50, 1, 50, 50);
  EXPECT_EQ(run_jobs(3, 200, 30, 50), 3);
}

TEST(Scratch, NestsWithoutMovingAndIsReused) {
  const Scratch outer(100);
  std::memset(outer.data(), 7, 100);
  const std::byte* largest = nullptr;
  for (const std::size_t bytes : {0, 5000, 300'000, 5'000'000}) {
    const Scratch inner(bytes);
    EXPECT_EQ(std::bit_cast<std::uintptr_t>(inner.data()) % 4096, 0U);
    std::memset(inner.data(), 9, bytes);
    largest = inner.data();
  }
  EXPECT_EQ(Scratch(100'000).data(), largest);
  EXPECT_EQ(std::count(outer.data(), outer.data() + 100, std::byte{7}), 100);
}

TEST(Scratch, GoesBackWhenItIsHugeOrItsThreadEnds) {
  constexpr std::size_t kBytes = std::size_t{32} << 20U;
  const std::byte* middle = Scratch(8 * kBytes).data() + (4 * kBytes);
  EXPECT_EQ(test::access_of(middle), "");
  std::thread([&] { middle = Scratch(kBytes).data() + (kBytes / 2); }).join();
  EXPECT_EQ(test::access_of(middle), "");
}

TEST(Scratch, RefusesWhatCannotBeHadAndStaysUsable) {
  EXPECT_THROW(Scratch(std::size_t{1} << 60U), Error);
  const Scratch scratch(64);
  EXPECT_EQ(test::access_of(scratch.data()), "rw-p");
}

}  // namespace
}  // namespace shapejit::runtime
