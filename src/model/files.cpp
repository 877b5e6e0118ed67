#include "model/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <shapejit/error.hpp>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <random>
#include <system_error>

#include "ir/formatting.hpp"

namespace shapejit::model {
namespace {

// Gives a system call's result, once no signal has interrupted it.
auto checked_system_call(const auto& call) {
  const auto result = TEMP_FAILURE_RETRY(call());
  if (result < 0) throw Error(std::generic_category().message(errno));
  return result;
}

void require_regular(const struct stat& status) {
  if (!S_ISREG(status.st_mode))
    throw Error(S_ISDIR(status.st_mode) ? "it is a folder" : "it is no regular file");
}

class OpenFile {
 public:
  OpenFile(const std::filesystem::path& path, int flags) {
    constexpr mode_t kUnlessMasked = 0666;
    descriptor_ = static_cast<int>(
        checked_system_call([&] { return open(path.c_str(), flags | O_CLOEXEC, kUnlessMasked); }));
  }
  ~OpenFile() { close(descriptor_); }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  std::uint64_t size() const {
    struct stat status{};
    checked_system_call([&] { return fstat(descriptor_, &status); });
    require_regular(status);
    return status.st_size;
  }

  void read_at(std::uint64_t offset, std::span<std::byte> to) const {
    while (!to.empty()) {
      const std::size_t count = checked_system_call(
          [&] { return pread(descriptor_, to.data(), to.size(), static_cast<off_t>(offset)); });
      if (count == 0) throw Error("it became shorter while it was read");
      offset += count;
      to = to.subspan(count);
    }
  }

  void append(std::span<const std::byte> from) const {
    while (!from.empty())
      from = from.subspan(checked_system_call([&] { return write(descriptor_, from.data(), from.size()); }));
  }

  void set_mode(mode_t mode) const {
    checked_system_call([&] { return fchmod(descriptor_, mode); });
  }

  void flush() const {
    checked_system_call([&] { return fsync(descriptor_); });
  }

 private:
  int descriptor_ = -1;
};

void require_no_null(const std::filesystem::path& path) {
  if (path.native().find('\0') != std::string::npos) throw Error("a path cannot hold a null character");
}

}  // namespace

Bytes bytes_of_file(const std::filesystem::path& path) {
  require_no_null(path);
  const auto file = std::make_shared<OpenFile>(path, O_RDONLY | O_NONBLOCK);  // or a pipe would wait
  return {file->size(), [file](std::uint64_t offset, std::span<std::byte> to) { file->read_at(offset, to); }};
}

Bytes bytes_in(std::span<const std::byte> memory) {
  return {memory.size(), [memory](std::uint64_t offset, std::span<std::byte> to) {
            std::ranges::copy(memory.subspan(offset, to.size()), to.begin());
          }};
}

void replace_file(const std::filesystem::path& path, const std::function<void(const Append&)>& write) {
  require_no_null(path);
  std::error_code error;
  std::filesystem::path target = weakly_canonical(path, error);  // so that a link stays a link
  if (error) throw Error(error.message());
  while (is_symlink(target, error))
    target = target.parent_path() / read_symlink(target, error);  // to a new file
  struct stat old{};
  const bool exists = stat(target.c_str(), &old) == 0;
  if (exists) require_regular(old);

  std::random_device random;
  const std::filesystem::path draft =
      target.parent_path() / fmt::format(".shapejit-{:08x}{:08x}", random(), random());
  const OpenFile file(draft, O_WRONLY | O_CREAT | O_EXCL);
  try {
    if (exists) file.set_mode(old.st_mode & ACCESSPERMS);
    write([&](std::span<const std::byte> bytes) { file.append(bytes); });
    file.flush();
    checked_system_call([&] { return ::rename(draft.c_str(), target.c_str()); });
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace shapejit::model
