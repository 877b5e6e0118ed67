#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>

// Where a model's bytes come from, and where they go. Errors leave it to the caller to name the file.
namespace shapejit::model {

struct Bytes {
  std::uint64_t size = 0;
  std::function<void(std::uint64_t offset, std::span<std::byte> to)> read;  // within `size`
};

// The file is read and not mapped, so another process that shortens it causes an error and no signal.
Bytes bytes_of_file(const std::filesystem::path& path);
// It borrows the memory.
Bytes bytes_in(std::span<const std::byte> memory);

using Append = std::function<void(std::span<const std::byte>)>;

// The path has its old contents or all the new ones, whatever fails.
void replace_file(const std::filesystem::path& path, const std::function<void(const Append&)>& write);

}  // namespace shapejit::model
