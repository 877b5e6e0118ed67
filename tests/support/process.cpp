#include "support/process.hpp"

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <cstdio>
#include <fstream>
#include <limits>

namespace shapejit::test {
namespace {

constexpr unsigned kChildSeconds = 60;          // turns a deadlock into a failure
constexpr int kSetMemoryDenyWriteExecute = 65;  // PR_SET_MDWE, which older headers do not name

}  // namespace

bool passes_in_child(const std::function<void()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(kChildSeconds);
    try {
      body();
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

bool deny_executable_memory() { return prctl(kSetMemoryDenyWriteExecute, 1L, 0L, 0L, 0L) == 0; }

bool can_deny_executable_memory() {
  return passes_in_child([] { _exit(deny_executable_memory() ? 0 : 1); });
}

std::vector<Mapping> mappings() {
  std::vector<Mapping> all;
  std::ifstream file("/proc/self/maps");
  Mapping mapping;
  char dash = 0;
  while (file >> std::hex >> mapping.begin >> dash >> mapping.end >> mapping.access) {
    all.push_back(mapping);
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return all;
}

std::string access_of(const void* address) {
  const auto place = std::bit_cast<std::uintptr_t>(address);
  for (const Mapping& mapping : mappings()) {
    if (mapping.begin <= place && place < mapping.end) return mapping.access;
  }
  return "";
}

}  // namespace shapejit::test
