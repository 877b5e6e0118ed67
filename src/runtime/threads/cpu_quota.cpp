#include "runtime/threads/cpu_quota.hpp"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace shapejit::runtime {
namespace {

namespace fs = std::filesystem;

enum class CgroupVersion : std::uint8_t { k1, k2 };

// A hierarchy of groups that may hold the cpu controller, from `top_group` down.
struct CgroupMount {
  CgroupVersion version;
  fs::path top_group;
  fs::path folder;
};

bool lists_cpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

// mountinfo writes a space or a backslash as a backslash and three octal digits.
std::string without_octal_escapes(std::string text) {
  for (std::size_t at = 0; (at = text.find('\\', at)) != std::string::npos; ++at)
    text.replace(at, 4, 1, static_cast<char>(std::strtol(text.substr(at + 1, 3).c_str(), nullptr, 8)));
  return text;
}

// A line is "ID PARENT DEVICE TOP FOLDER OPTIONS [TAGS...] - TYPE SOURCE CONTROLLERS".
std::vector<CgroupMount> read_cgroup_mounts(const fs::path& root) {
  std::vector<CgroupMount> mounts;
  std::ifstream file(root / "proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    const std::size_t dash = line.find(" - cgroup");
    if (dash == std::string::npos) continue;
    std::string skipped;
    std::string top;
    std::string folder;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> folder;
    const bool is_unified = line.substr(dash).starts_with(" - cgroup2 ");
    if (!is_unified && !lists_cpu(line.substr(line.rfind(' ') + 1))) continue;
    mounts.push_back({is_unified ? CgroupVersion::k2 : CgroupVersion::k1, without_octal_escapes(top),
                      root / fs::path(without_octal_escapes(folder)).relative_path()});
  }
  return mounts;
}

// A line is "ID:CONTROLLERS:GROUP". Version 2 names no controllers.
fs::path read_own_group(const fs::path& root, CgroupVersion version) {
  std::ifstream file(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, group)) {
    if (version == CgroupVersion::k2 ? controllers.empty() : lists_cpu(controllers)) return group;
  }
  return {};
}

// The folders of `group` and of the groups above it, as far as the mount shows them.
std::vector<fs::path> folders_down_to(const fs::path& group, const CgroupMount& mount) {
  const fs::path descent = group.lexically_relative(mount.top_group);
  if (descent.empty() || *descent.begin() == "..") return {};
  std::vector<fs::path> folders{mount.folder};
  for (const fs::path& name : descent) folders.push_back(folders.back() / name);
  return folders;
}

// No limit is spelled -1 in version 1, and "max" in version 2.
std::optional<int> read_group_quota(const fs::path& folder, CgroupVersion version) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (version == CgroupVersion::k2) {
    std::ifstream(folder / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::clamp<std::int64_t>(quota / period, 1, INT_MAX));
}

}  // namespace

std::optional<int> read_cpu_quota(const fs::path& root) {
  std::optional<int> tightest;
  for (const CgroupMount& mount : read_cgroup_mounts(root)) {
    for (const fs::path& folder : folders_down_to(read_own_group(root, mount.version), mount)) {
      if (const std::optional<int> quota = read_group_quota(folder, mount.version))
        tightest = std::min(*quota, tightest.value_or(INT_MAX));
    }
  }
  return tightest;
}

}  // namespace shapejit::runtime
