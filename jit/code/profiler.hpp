#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace shapejit::code {

enum class ProfileFormat : std::uint8_t {
  kNone,
  kPerfMap,  // names, as lines of /tmp/perf-<process>.map
  kJitDump,  // names and code, in jit-<process>.dump in a new temporary folder
};

// Tells Linux perf about generated code. It holds no file open. One thread at a time may use it.
class Profiler {
 public:
  // A forked child's first record also repeats those of the code that it inherited.
  // Throws std::system_error if the file cannot be written.
  void record(ProfileFormat format, std::string_view name, std::span<const std::uint8_t> instructions);

  // For code that is about to be freed. True if its addresses must never hold other code: a perf map has no
  // times, so it cannot say which of two kernels a sample fell in.
  bool forget(std::span<const std::uint8_t> instructions);

 private:
  struct Symbol {
    std::string name;
    std::span<const std::uint8_t> instructions;
    bool is_in_perf_map = false;
  };

  void write(Symbol& symbol);

  std::map<const std::uint8_t*, Symbol> symbols_;
  pid_t process_ = 0;
  ProfileFormat format_ = ProfileFormat::kNone;
  std::string path_;
  std::uint64_t next_index_ = 0;
};

}  // namespace shapejit::code
