#include "code/dump.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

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

int write_pair(const std::string& stem, std::span<const std::uint8_t> bytes, std::string_view text) {
  const std::string text_path = stem + ".txt";
  int error = write_new_file(text_path, text.data(), text.size());
  if (error != 0 || bytes.empty()) return error;
  error = write_new_file(stem + ".bin", bytes.data(), bytes.size());
  if (error != 0) std::remove(text_path.c_str());
  return error;
}

}  // namespace

void write_dump(const std::string& folder, std::string_view name, std::span<const std::uint8_t> bytes,
                std::string_view text) {
  static constinit std::atomic<std::uint64_t> next_number{0};
  std::filesystem::create_directories(folder);
  int error = EEXIST;
  while (error == EEXIST)
    error =
        write_pair(fmt::format("{}/{}.{}.{}", folder, safe_name(name), getpid(), next_number++), bytes, text);
  if (error != 0) throw std::system_error(error, std::generic_category());
}

}  // namespace shapejit::code
