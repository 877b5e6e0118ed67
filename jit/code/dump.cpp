#include "code/dump.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <vector>

namespace shapejit::code {
namespace {

constexpr std::size_t kMaxNameLength = 128;  // well within a file name's 255 bytes

std::string safe_name(std::string_view name) {
  std::string safe(name.substr(0, kMaxNameLength));
  std::ranges::replace_if(
      safe, [](char c) { return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9'); }, '_');
  return safe;
}

// Gives 0 or an errno, which is EEXIST if the path is taken.
int write_new_file(const std::string& path, const void* data, std::size_t size) {
  std::FILE* const file = std::fopen(path.c_str(), "wxe");
  if (file == nullptr) return errno;
  const bool is_written = std::fwrite(data, 1, size, file) == size;
  if (std::fclose(file) == 0 && is_written) return 0;
  const int error = errno;
  std::remove(path.c_str());
  return error;
}

// Gives an errno in the same way, after removing what it had written.
int write_files(const std::string& folder, std::string_view page, std::span<const DumpedKernel> kernels) {
  static constinit std::atomic<std::uint64_t> next_number{0};
  std::uint64_t number = next_number.fetch_add(kernels.size());
  std::vector<std::string> written;
  int error = 0;
  const auto write = [&](const std::string& path, const auto& contents) {
    if (error != 0 || contents.empty()) return;
    error = write_new_file(path, contents.data(), contents.size());
    if (error == 0) written.push_back(path);
  };
  for (const DumpedKernel& kernel : kernels) {
    const std::string stem = fmt::format("{}/{}.{}.{}", folder, safe_name(kernel.name), getpid(), number++);
    if (&kernel == kernels.data()) write(stem + ".txt", page);
    write(stem + ".bin", kernel.bytes);
  }
  for (; error != 0 && !written.empty(); written.pop_back()) std::remove(written.back().c_str());
  return error;
}

}  // namespace

void write_dump(const std::string& folder, std::string_view page, std::span<const DumpedKernel> kernels) {
  std::filesystem::create_directories(folder);
  int error = EEXIST;
  while (error == EEXIST) error = write_files(folder, page, kernels);
  if (error != 0) throw std::system_error(error, std::generic_category());
}

}  // namespace shapejit::code
