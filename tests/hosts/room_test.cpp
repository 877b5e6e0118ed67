// Processes with little room for threads. Each case runs in a new process, whose pool has not started.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "runtime/host.hpp"
#include "runtime/threads/tbb_pool.hpp"
#include "src/api/fixture.hpp"

namespace shapejit::test {
namespace {

constexpr int kArenaThreads = 8;
constexpr rlim_t kMegabyte = 1 << 20;

int threads_in_process() {
  const std::filesystem::directory_iterator tasks("/proc/self/task");
  return static_cast<int>(std::distance(begin(tasks), end(tasks)));
}

void set_soft_limit(int resource, rlim_t value) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = std::min(value, limit.rlim_max);
  ASSERT_EQ(setrlimit(resource, &limit), 0);
}

void leave_to_spare(int resource, rlim_t bytes) {
  std::array<rlim_t, 6> pages{};
  std::ifstream file("/proc/self/statm");
  for (rlim_t& field : pages) file >> field;
  set_soft_limit(resource, (pages[resource == RLIMIT_AS ? 0 : 5] * getpagesize()) + bytes);
}

// A product that is long enough for every thread, compiled but not yet run.
class LongProduct {
 public:
  LongProduct() { product_.specialize({factor(), factor()}, {result()}); }

  void expect_right() {
    std::ranges::fill(result_, 0);
    product_.call({factor(), factor()}, {result()});
    EXPECT_EQ(std::ranges::count(result_, kSide), kSide * kSide);
  }

 private:
  static constexpr int kSide = 384;

  View factor() { return {ones_.data(), {kSide, kSide}}; }
  View result() { return {result_.data(), {kSide, kSide}}; }

  Function product_ = Function::parse("(a, b) -> a @ b");
  std::vector<float> ones_ = std::vector<float>(kSide * kSide, 1);
  std::vector<float> result_ = ones_;
};

template <class Body>
void in_new_process_and_arena(const Body& body) {
  const auto run_and_exit = [&] {
    constexpr unsigned kSeconds = 60;  // turns spinning into a failure
    alarm(kSeconds);
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, kArenaThreads);
    LongProduct product;
    tbb::task_arena(kArenaThreads).execute([&] { body(product); });
    _exit(testing::Test::HasFailure() ? 1 : 0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // which starts the program anew
  EXPECT_EXIT(run_and_exit(), testing::ExitedWithCode(0), "");
}

class LittleMemory : public testing::TestWithParam<std::tuple<int, int>> {};

TEST_P(LittleMemory, LeavesACallTheThreadsThatFit) {
  in_new_process_and_arena([](LongProduct& product) {
    const auto [resource, megabytes] = GetParam();
    leave_to_spare(resource, megabytes * kMegabyte);
    for (int call = 0; call < 3; ++call) product.expect_right();
    EXPECT_EQ(statistics().parallel_jobs > 0, threads_in_process() > 1);
    if (megabytes >= 300 && runtime::host_cpu_quota() > 1) {
      EXPECT_GT(threads_in_process(), 1);
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Room, LittleMemory,
                         testing::Combine(testing::Values(RLIMIT_AS, RLIMIT_DATA),
                                          testing::Values(1, 3, 6, 13, 20, 70, 140, 300)));

class FewTasks : public testing::TestWithParam<int> {};

TEST_P(FewTasks, LeaveACallTheThreadsThatFit) {
  in_new_process_and_arena([](LongProduct& product) {
    // The limit does not bind root, and counts all of a user's tasks.
    const bool is_only_process = setuid(2'000'000'000 + getpid()) == 0;
    if (geteuid() == 0) return;
    set_soft_limit(RLIMIT_NPROC, GetParam());
    for (int call = 0; call < 3; ++call) product.expect_right();
    if (is_only_process) {
      EXPECT_EQ(threads_in_process(), std::min(GetParam(), runtime::host_cpu_quota()));
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Room, FewTasks, testing::Values(1, 2, 3, 7));

TEST(Room, ThatReturnsIsUsed) {
  in_new_process_and_arena([](LongProduct& product) {
    leave_to_spare(RLIMIT_AS, 10 * kMegabyte);
    product.expect_right();
    EXPECT_EQ(threads_in_process(), 1);
    set_soft_limit(RLIMIT_AS, RLIM_INFINITY);
    while (runtime::start_tbb_threads(2) == 1) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    product.expect_right();
  });
}

TEST(Room, UnderAQuotaStartsNoMoreWorkersThanItAllows) {
  in_new_process_and_arena([](LongProduct&) {
    constexpr int kQuota = 3;
    EXPECT_EQ(runtime::expected_tbb_threads(kQuota), kQuota);
    for (int job = 0; job < 20; ++job) {
      std::atomic<int> started = 0;
      runtime::run_on_tbb(kQuota, kQuota, [&](int) {
        for (++started; started < kQuota;) std::this_thread::yield();
      });
      EXPECT_EQ(started, kQuota);
    }
    EXPECT_EQ(threads_in_process(), kQuota);
  });
}

}  // namespace
}  // namespace shapejit::test
