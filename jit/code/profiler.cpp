#include "code/profiler.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace shapejit::code {
namespace {

// The layouts are those of tools/perf/Documentation/jitdump-specification.txt in Linux.
struct JitDumpHeader {
  std::uint32_t magic = 0x4A695444;
  std::uint32_t version = 1;
  std::uint32_t bytes = sizeof(JitDumpHeader);
  std::uint32_t machine = EM_X86_64;
  std::uint32_t padding = 0;
  std::uint32_t process;
  std::uint64_t time;
  std::uint64_t flags = 0;
};

// The name, a null character and the code follow.
struct JitCodeLoad {
  std::uint32_t kind = 0;
  std::uint32_t bytes;
  std::uint64_t time;
  std::uint32_t process;
  std::uint32_t thread;
  std::uint64_t virtual_address;
  std::uint64_t code_address;
  std::uint64_t code_bytes;
  std::uint64_t index;
};

// On the clock of `perf record -k mono`.
std::uint64_t perf_time() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <class Record>
std::string bytes_of(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof(record)};
}

// It appends, since other JITs in the process write to the same perf map. That has a predictable name in a
// shared folder, so a link or another user's file is refused.
class ProfileFile {
 public:
  explicit ProfileFile(const std::string& path)
      : path_(path),
        descriptor_(open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) {
    if (descriptor_ < 0) fail(errno);
  }
  ~ProfileFile() { close(descriptor_); }
  ProfileFile(const ProfileFile&) = delete;
  ProfileFile& operator=(const ProfileFile&) = delete;

  void append(std::string_view bytes) const {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0) fail(errno);
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid()) fail(EPERM);
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written != std::ssize(bytes)) fail(written < 0 ? errno : ENOSPC);
  }

  // perf finds a jitdump by an executable mapping of it.
  void map_for_good() const {
    if (mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, descriptor_, 0) == MAP_FAILED) fail(errno);
  }

 private:
  [[noreturn]] void fail(int error) const { throw std::system_error(error, std::generic_category(), path_); }

  const std::string& path_;
  int descriptor_;
};

std::string start_jitdump(pid_t process) {
  std::string folder = std::filesystem::temp_directory_path() / "shapejit-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::system_error(errno, std::generic_category(), folder);
  std::string path = fmt::format("{}/jit-{}.dump", folder, process);
  const ProfileFile file(path);
  file.append(bytes_of(JitDumpHeader{.process = static_cast<std::uint32_t>(process), .time = perf_time()}));
  file.map_for_good();
  return path;
}

}  // namespace

void Profiler::record(ProfileFormat format, std::string_view name,
                      std::span<const std::uint8_t> instructions) {
  if (process_ != getpid() || format_ != format) {
    process_ = getpid();
    format_ = format;
    path_.clear();  // so that a start that fails is not tried for every kernel
    path_ = format == ProfileFormat::kPerfMap ? fmt::format("/tmp/perf-{}.map", process_)
                                              : start_jitdump(process_);
    for (auto& [address, earlier] : symbols_) write(earlier);
  }
  if (path_.empty()) return;
  Symbol& symbol = symbols_[instructions.data()] = {std::string(name), instructions};
  std::ranges::replace_if(symbol.name, [](unsigned char c) { return c < ' ' || c > '~'; }, '_');
  write(symbol);
}

bool Profiler::forget(std::span<const std::uint8_t> instructions) {
  const auto found = symbols_.extract(instructions.data());
  return !found.empty() && found.mapped().is_in_perf_map;
}

void Profiler::write(Symbol& symbol) {
  const auto address = std::bit_cast<std::uintptr_t>(symbol.instructions.data());
  const std::size_t size = symbol.instructions.size();
  if (format_ == ProfileFormat::kPerfMap) {
    ProfileFile(path_).append(fmt::format("{:x} {:x} {}\n", address, size, symbol.name));
    symbol.is_in_perf_map = true;
    return;
  }
  std::string tail = symbol.name + '\0';
  tail.append(reinterpret_cast<const char*>(symbol.instructions.data()), size);
  const JitCodeLoad load{.bytes = static_cast<std::uint32_t>(sizeof(JitCodeLoad) + tail.size()),
                         .time = perf_time(),
                         .process = static_cast<std::uint32_t>(process_),
                         .thread = static_cast<std::uint32_t>(gettid()),
                         .virtual_address = address,
                         .code_address = address,
                         .code_bytes = size,
                         .index = next_index_++};
  ProfileFile(path_).append(bytes_of(load) + tail);
}

}  // namespace shapejit::code
