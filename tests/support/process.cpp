#include "support/process.hpp"

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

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
  if (child < 0 || waitpid(child, &status, 0) != child) return false;
  if (WIFSIGNALED(status)) std::printf("the child ended by signal %d\n", WTERMSIG(status));
  return status == 0;
}

Outcome shell(const std::string& line) {
  FILE* pipe = popen(("exec 2>&1; " + line).c_str(), "r");
  std::string text;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) text += static_cast<char>(c);
  const int status = pclose(pipe);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, text};
}

bool deny_executable_memory() { return prctl(kSetMemoryDenyWriteExecute, 1L, 0L, 0L, 0L) == 0; }

bool can_deny_executable_memory() {
  return passes_in_child([] { _exit(deny_executable_memory() ? 0 : 1); });
}

}  // namespace shapejit::test
