#pragma once

#include <filesystem>
#include <optional>

namespace shapejit::runtime {

// How many processors the process's control groups let it keep busy, if they set a limit: the tightest quota
// of its own group and those above it, rounded down to at least 1. `root` holds proc and the groups' mounts.
std::optional<int> read_cpu_quota(const std::filesystem::path& root);

}  // namespace shapejit::runtime
