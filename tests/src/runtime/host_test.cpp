#include "runtime/host.hpp"

#include <gmock/gmock.h>
#include <sched.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <string>
#include <vector>

#include "runtime/cache_sizes.hpp"
#include "runtime/threads/cpu_quota.hpp"
#include "support/temporary_folder.hpp"

namespace shapejit::runtime {
namespace {

// A folder that stands for the system's files.
class MockSystem : public testing::Test {
 protected:
  void write(const std::string& name, const std::string& line) const {
    const std::filesystem::path path = root() / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << line << '\n';
  }

  std::filesystem::path root() const { return folder_.path(); }

 private:
  test::TemporaryFolder folder_;
};

class CpuQuota : public MockSystem {
 protected:
  std::optional<int> quota() const { return read_cpu_quota(root()); }
};

TEST_F(CpuQuota, IsAbsentWithoutGroups) { EXPECT_EQ(quota(), std::nullopt); }

TEST_F(CpuQuota, RoundsDownToAtLeastOne) {
  write("proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate");
  write("proc/self/cgroup", "0::/");
  using Case = std::pair<const char*, std::optional<int>>;
  for (const auto& [limit, cpus] : {Case{"400000 100000", 4},
                                    {"250000 100000", 2},
                                    {"1000 100000", 1},
                                    {"max 100000", {}},
                                    {"100000 0", {}},
                                    {"", {}}}) {
    write("sys/fs/cgroup/cpu.max", limit);
    EXPECT_EQ(quota(), cpus) << limit;
  }
}

TEST_F(CpuQuota, IsTheTightestOfNestedGroups) {
  write("proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw - cgroup2 none rw");
  write("proc/self/cgroup", "0::/pods/pod:1/app");
  write("sys/fs/cgroup/pods/cpu.max", "800000 100000");
  write("sys/fs/cgroup/pods/pod:1/cpu.max", "150000 50000");
  write("sys/fs/cgroup/pods/pod:1/app/cpu.max", "max 100000");
  write("sys/fs/cgroup/pods/neighbour/cpu.max", "100000 100000");
  EXPECT_EQ(quota(), 3);
  write("sys/fs/cgroup/pods/pod:1/app/cpu.max", "200000 100000");
  EXPECT_EQ(quota(), 2);
}

TEST_F(CpuQuota, FindsTheCpuControllerAmongThoseOfVersion1) {
  write("proc/self/mountinfo",
        "37 36 0:33 / /groups/cpuset rw - cgroup cgroup rw,cpuset\n"
        "38 36 0:34 / /groups/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
        "39 36 0:35 / /groups/unified rw - cgroup2 cgroup2 rw");
  write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/jobs/7\n0::/");
  for (const auto& [group, microseconds] :
       {std::pair{"", "-1"}, {"jobs", "600000"}, {"jobs/7", "-1"}, {"other", "1"}}) {
    write("groups/cpu,cpuacct/" + std::string(group) + "/cpu.cfs_quota_us", microseconds);
    write("groups/cpu,cpuacct/" + std::string(group) + "/cpu.cfs_period_us", "100000");
  }
  EXPECT_EQ(quota(), 6);
}

TEST_F(CpuQuota, FollowsAMountThatShowsPartOfTheHierarchy) {
  write("proc/self/mountinfo", R"(30 24 0:26 /box\134x2d1 /my\040groups ro - cgroup2 cgroup2 rw)");
  write("my groups/cpu.max", "500000 100000");
  write("my groups/inner/cpu.max", "300000 100000");
  using Case = std::pair<std::string, std::optional<int>>;
  for (const auto& [group, cpus] : {Case{R"(/box\x2d1)", 5}, {R"(/box\x2d1/inner)", 3}, {"/elsewhere", {}}}) {
    write("proc/self/cgroup", "0::" + group);
    EXPECT_EQ(quota(), cpus) << group;
  }
}

class HostCaches : public MockSystem {
 protected:
  struct Core {
    int l1;  // in KB
    int l2;
    int l3;
    std::string threads;
    std::string l2_sharers;
  };

  void add_cpu(int cpu, const Core& core) const {
    const std::string folder = "cpu" + std::to_string(cpu);
    int index = 0;
    const auto add_cache = [&](int level, const char* type, int kilobytes, const std::string& sharers) {
      const std::string cache = folder + "/cache/index" + std::to_string(index++);
      write(cache + "/level", std::to_string(level));
      write(cache + "/type", type);
      write(cache + "/size", std::to_string(kilobytes) + "K");
      write(cache + "/shared_cpu_list", sharers);
    };
    write(folder + "/topology/thread_siblings_list", core.threads);
    add_cache(1, "Data", core.l1, core.threads);
    add_cache(1, "Instruction", 16, core.threads);
    add_cache(2, "Unified", core.l2, core.l2_sharers);
    if (core.l3 != 0) add_cache(3, "Unified", core.l3, "0-63");
  }

  CacheSizes kilobytes_of(const std::vector<int>& cpus) const {
    CacheSizes sizes = read_cache_sizes(root(), cpus);
    for (std::int64_t& size : sizes) size /= 1024;
    return sizes;
  }
};

TEST_F(HostCaches, AreThoseOfTheHybridCoresInUse) {
  for (const int cpu : {0, 1}) add_cpu(cpu, {48, 2048, 24576, "0-1", "0-1"});
  for (const int cpu : {2, 3, 4, 5}) add_cpu(cpu, {32, 4096, 24576, std::to_string(cpu), "2-5"});
  add_cpu(6, {32, 2048, 0, "6", "6,7"});
  EXPECT_EQ(kilobytes_of({0, 1}), (CacheSizes{48, 2048, 24576}));
  EXPECT_EQ(kilobytes_of({3}), (CacheSizes{32, 1024, 24576}));
  EXPECT_EQ(kilobytes_of({0, 1, 2, 3, 4, 5, 6}), (CacheSizes{32, 1024, 24576}));
  EXPECT_EQ(kilobytes_of({6}), (CacheSizes{32, 1024, 0}));
}

TEST_F(HostCaches, DoNotDependOnHowManyLikeProcessorsAreInUse) {
  std::vector<int> all(32);
  std::iota(all.begin(), all.end(), 0);
  for (const int cpu : all) {
    const std::string threads = std::to_string(cpu % 16) + "," + std::to_string(16 + (cpu % 16));
    add_cpu(cpu, {32, 1024, cpu % 16 < 8 ? 98304 : 32768, threads, threads});
  }
  for (const std::vector<int>& cpus : {std::vector{0}, {0, 16}, {0, 1, 2, 3}})
    EXPECT_EQ(kilobytes_of(cpus), (CacheSizes{32, 1024, 98304}));
  EXPECT_EQ(kilobytes_of(all), (CacheSizes{32, 1024, 32768}));
}

TEST_F(HostCaches, DoubtAnL2ThatEveryCoreShares) {
  add_cpu(0, {32, 1024, 32768, "0", "0-63"});
  EXPECT_EQ(kilobytes_of({0}), (CacheSizes{32, 256, 32768}));
}

TEST_F(HostCaches, AreUnknownWithoutSysfs) {
  EXPECT_EQ(kilobytes_of({0, 1}), CacheSizes{});
  EXPECT_EQ(kilobytes_of({}), CacheSizes{});
}

TEST_F(HostCaches, FromCpuidAreTheKernels) {
  const int cpu = sched_getcpu();
  const CacheSizes asked = cache_sizes_from_cpuid();
  if (cpu != sched_getcpu()) GTEST_SKIP() << "the thread moved";
  const CacheSizes listed = read_cache_sizes("/sys/devices/system/cpu", std::array{cpu});
  if (listed == CacheSizes{} || asked == CacheSizes{}) GTEST_SKIP() << "the caches are not listed twice";
  EXPECT_EQ(asked[0], listed[0]);
  EXPECT_GE(asked[1], listed[1]);
  EXPECT_EQ(asked[2], listed[2]);
  EXPECT_THAT(describe_host_caches(), testing::MatchesRegex("L1 [0-9]+ KB, L2 [0-9]+ KB, L3 .*"));
}

}  // namespace
}  // namespace shapejit::runtime
